"""`bipcat-server`. Each command imports what it needs, so that help and errors come at once."""

import logging
import os
from typing import Annotated, Literal

import typer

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


def main() -> None:
    command.run(app)
