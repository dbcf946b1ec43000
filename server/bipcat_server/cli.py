"""`bipcat-server`. Each command imports what it needs, so that help and errors come at once."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

import bipcat
from bipcat import command, local
from bipcat_server.options import DeviceOption
from bipcat_server.pretraining.command import pretrain
from bipcat_server.retraining.command import retrain

app = command.new_app("BipCAT's translation server. The editor and `bipcat` start it by themselves.")


@app.callback()
def set_up() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    # NumPy's products here are tiny, and its idle threads would spin on the cores that the network needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@app.command()
def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 is any. Beyond loopback it needs TLS and tokens.")
    ] = "127.0.0.1:0",
    certificate: Annotated[Path | None, typer.Option(metavar="FILE", help="For TLS, in PEM.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    device: DeviceOption = "auto",
    threads: Annotated[
        int, typer.Option(min=0, envvar="BIPCAT_THREADS", help="For decoding; 0 is one a core.")
    ] = 0,
    idle_exit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Leave after this long with no client.")
    ] = None,
    unload_after: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Unload what has been idle for this long.")
    ] = 1800,
) -> None:
    """Serve the profiles of this user's data folder."""
    from bipcat_server.models.model import Device
    from bipcat_server.service import server

    tls = server.protection(listen, certificate, key)
    server.serve(listen, tls, Device(device), threads, idle_exit, unload_after)


@app.command()
def stop() -> None:
    """Stop this data folder's server, and wait until it has saved and gone. An open editor starts it again."""
    print("Stopped the server." if local.stop() else "No server is running.")


token_app = command.new_app("A team's tokens. A running server follows each change at once.")
app.add_typer(token_app, name="token")
TokenName = Annotated[str, typer.Argument(metavar="NAME", help="Who holds the token.")]


@token_app.command()
def issue(
    name: TokenName,
    profile: Annotated[
        list[str], typer.Option(metavar="NAME", help="A profile that it may use; repeat for more.")
    ],
) -> None:
    """Print a new token, which cannot be shown again."""
    from bipcat_server.store import tokens

    print(tokens.issue(name, profile))


@token_app.command("list")
def list_tokens() -> None:
    """Show each token's name, date and profiles."""
    from bipcat_server.store import tokens

    for token in tokens.read():
        print(token.name, token.issued, ", ".join(token.profiles), sep="\t")


@token_app.command()
def revoke(name: TokenName) -> None:
    """Refuse a token from its next call on."""
    from bipcat_server.store import tokens

    tokens.revoke(name)


@app.command()
def replay(
    profile: Annotated[str, typer.Option(metavar="NAME", help="The profile to rebuild.")],
    model: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FOLDER", help="Move it to this base model.")
    ] = None,
    server: command.ServerOption = None,
) -> None:
    """Rebuild what a profile has learned from its log, which is not changed."""
    with bipcat.connect(server) as connection, command.progress("Replaying", 1000) as advance:
        stored, shown = connection.stored_profile(profile), 0

        def show(done: int, total: int) -> None:
            nonlocal shown
            advance((now := 1000 * done // max(total, 1)) - shown)
            shown = now

        same = stored.replay(model, show)
    outcome = "the same state as before, bit for bit" if same else "a new state"
    print(command.one_line(f"Rebuilt {stored.name} on {stored.model.name}: {outcome}."))


app.command()(retrain)
app.command()(pretrain)


def main() -> None:
    command.run(app)
