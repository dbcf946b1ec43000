"""`bipcat-server retrain`, alone or under torchrun. What is slow to import waits until it is needed."""

import os
import time
from collections.abc import Callable
from typing import Annotated

import typer

import bipcat
from bipcat import InvalidInput, Retraining, command


def retrain(
    profile: Annotated[str, typer.Option(metavar="NAME", help="The profile whose ratings to learn from.")],
    objective: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="dpm, dpm+r, dc or cdc; for sampled entries these are ips, ips+r, dr and cdr.",
        ),
    ] = "cdc",
    server: command.ServerOption = None,
) -> None:
    """Learn from a profile's ratings together, and adopt the result if it passes its checks.

    The profile is as it was until then, and a run that is interrupted goes on where it stopped.
    """
    together, began = "WORLD_SIZE" in os.environ and "RANK" in os.environ, time.monotonic()
    if together:
        if server:
            raise InvalidInput(
                "under torchrun, the first process runs on the server's own machine; leave --server out"
            )
        from bipcat_server.retraining import together as crew

        if os.environ["RANK"] != "0":
            return crew.follow()
    with command.progress("Retraining", 1000) as advance:
        show = _shower(advance)
        if together:
            crew.lead(profile, objective, show)
        with bipcat.connect(server) as connection:
            verdict = connection.stored_profile(profile).retrain(objective, show)
    print(verdict.reason)
    if verdict.entries:
        print(
            f"{verdict.objective} on {verdict.entries:,} entries, with {verdict.held_out:,} held out, in "
            f"{time.monotonic() - began:,.0f} s. The predictor's rank correlation is {verdict.rank_correlation:.2f}."
        )
    if verdict.drift:
        print(
            f"Agreement: {verdict.agreement:.1f} standard errors. Drift: {verdict.drift:.3f} nats a token. "
            f"Loss on confirmed segments: {verdict.confirmed_loss:+.3f}."
        )
    if verdict.adopted:
        print(f"This is event {verdict.event}; bipcat profile undo-retraining takes it back.")
    return None


def _shower(advance: command.Advance) -> Callable[[Retraining], None]:
    shown = Retraining("", 0, 0)

    def show(news: Retraining) -> None:
        nonlocal shown
        if news.stage != shown.stage:
            command.note(news.stage)
        advance(news.done - shown.done)
        shown = news

    return show
