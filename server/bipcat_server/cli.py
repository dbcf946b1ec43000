"""`bipcat-server`. Each command imports what it needs, so that help and errors come at once."""

import logging
import os
from typing import Annotated, Literal

import typer

import bipcat
from bipcat import command

app = command.new_app("BipCAT's translation server. The editor and `bipcat` start it by themselves.")

DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")
]


@app.callback()
def set_up() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    # NumPy's products here are tiny, and its idle threads would spin on the cores that the network needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@app.command()
def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="A loopback address; port 0 is any.")
    ] = "127.0.0.1:0",
    device: DeviceOption = "auto",
    threads: Annotated[
        int, typer.Option(min=0, envvar="BIPCAT_THREADS", help="For decoding; 0 is one a core.")
    ] = 0,
    idle_exit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Leave after this long with no client.")
    ] = None,
) -> None:
    """Serve the profiles of this user's data folder."""
    from bipcat_server.models.model import Device
    from bipcat_server.service import server

    server.serve(listen, Device(device), threads, idle_exit)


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


def main() -> None:
    command.run(app)
