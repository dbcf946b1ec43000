"""`bipcat bridge`: the adapted model over HTTP, in protocols that other CAT tools' plug-ins already speak."""

from typing import Annotated

import typer

from bipcat.command import FromOption, ModelOption, ServerOption, ToOption, note

PORT = 8500


def bridge(
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="The profile for requests that name none.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = PORT,
    show_key: Annotated[
        bool, typer.Option("--show-key", help="Only print the address for other users' programs.")
    ] = False,
    source_language: FromOption = None,
    target_language: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
) -> None:
    """Serve other CAT tools over HTTP, for your own programs on this machine.

    It speaks the protocols of OPUS-CAT, LibreTranslate and Apertium.
    """
    if show_key:
        from bipcat_desktop.headless.bridge.callers import key

        print(f"http://localhost:{port}/{key()}/")
        return
    from bipcat_desktop.headless.bridge.listener import Bridge

    with Bridge(
        profile=profile,
        source_language=source_language,
        target_language=target_language,
        model=model,
        server=server,
        port=port,
    ) as running:
        note(f"Listening on {running.url} until Ctrl+C")
        running.wait()
