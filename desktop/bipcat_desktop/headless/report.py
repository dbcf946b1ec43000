"""A simulation's figures, as lines for the terminal and as one page with plots."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from bipcat.command import one_line
from bipcat_desktop.headless.opening import counted
from bipcat_desktop.headless.plots import Curve, moving_ratio, plot

Report = dict[str, Any]

_TIMES = {"acknowledged": "Acknowledging", "learned": "One update", "next": "Next translation"}
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 sans-serif; color: #1f2328; background: #fff; max-width: 1140px; margin: 2em auto }
h1 { font-size: 1.3em }
h2 { font-size: 1.1em }
th { text-align: left; font-weight: normal; color: #59636e; padding-right: 2em; vertical-align: top }
td, h1 { overflow-wrap: anywhere }
svg { max-width: 100%; height: auto; vertical-align: top; margin-bottom: 1em }
</style>"""


def summary(report: Report) -> str:
    return "\n".join([_heading(report), *(f"{name:<20}{value}".rstrip() for name, value in _figures(report))])


def page(report: Report) -> str:
    """It needs no script and nothing from the network."""
    window = max(report["segments"] // 10, 1)
    plots = _typist_plots if report["user"] == "typist" else _rater_plots
    heading = escape(_heading(report))
    parts = [
        _HEAD,
        f"<title>{heading}</title>\n<h1>{heading}</h1>",
        _table(_figures(report)),
        "<h2>Over the pass</h2>",
        f"<p>A moving mean is over the last {counted(window, 'segment')}.</p>",
        *plots(report["by_segment"], window),
        "<h2>Set-up</h2>",
        _table(_set_up(report)),
        "</html>\n",
    ]
    return "\n".join(parts)


def _heading(report: Report) -> str:
    if report["user"] == "typist":
        manner = "learning" if report["learning"] else "not learning"
    else:
        manner = "logging only" if report["log_only"] else f"{report['mode']} mode"
    work = counted(report["segments"], "segment")
    languages = f"{report['source_language']} to {report['target_language']}"
    return one_line(f"Simulated {report['user']} ({manner}), {work}, {languages}, {report['model']}")


def _figures(report: Report) -> Iterator[tuple[str, str]]:
    if report["user"] == "typist":
        yield "Next-word accuracy", f"{report['next_word_accuracy']:.1f}%"
        yield "Keystrokes saved", f"{report['keystrokes_saved']:.1f}%"
    else:
        yield "Requests a segment", f"{report['requests_per_segment']:.2f}"
        for key, times in report["times"].items():
            median, slow = 1000 * times["median"], 1000 * times["p95"]
            yield _TIMES[key], f"{median:,.0f} ms at the median, {slow:,.0f} ms at the 95th percentile"
    if "after" in report:
        where = "test" if report["test"] else "rated"
        yield f"On the {counted(report['after']['segments'], f'{where} segment')}:", ""
        for name in ("chrF", "BLEU"):
            before, after = report["before"][name.lower()], report["after"][name.lower()]
            yield name, f"{before:.2f} before, {after:.2f} after ({after - before:+.2f})"


def _set_up(report: Report) -> Iterator[tuple[str, str]]:
    names = ("pairs", "test", "profile", "revision", "seed", "scale", "noise", "control")
    signatures = {name: value for name, value in report.get("after", {}).items() if "signature" in name}
    for name, value in ({name: report.get(name) for name in names} | report["settings"] | signatures).items():
        if value is not None:
            yield name.replace("_", " "), one_line(str(value))


def _table(rows: Iterator[tuple[str, str]]) -> str:
    cells = (f"<tr><th>{escape(name)}</th><td>{escape(value)}</td></tr>" for name, value in rows)
    return "\n".join(["<table>", *cells, "</table>"])


def _trend(title: str, unit: str, amounts: Sequence[float], counts: Sequence[float], window: int) -> str:
    curves = {
        "moving mean": moving_ratio(amounts, counts, window),
        "mean so far": moving_ratio(amounts, counts, len(counts)),
    }
    return plot(title, {label: _settled(curve, window) for label, curve in curves.items()}, "Segments", unit)


def _settled(curve: Curve, window: int) -> Curve:
    """A mean of the first few segments swings so widely that it would flatten the rest."""
    return [point for point in curve if point[0] >= window]


def _typist_plots(segments: Sequence[Report], window: int) -> Iterator[str]:
    right, words = [100 * s["right"] for s in segments], [s["words"] for s in segments]
    yield _trend("Next-word accuracy", "%", right, words, window)
    saved = [100 * (s["characters"] - s["keystrokes"]) for s in segments]
    yield _trend("Keystrokes saved", "%", saved, [s["characters"] for s in segments], window)


def _rater_plots(segments: Sequence[Report], window: int) -> Iterator[str]:
    requests = [len(s["rewards"]) for s in segments]
    chrf, entropy = [100 * sum(s["chrf"]) for s in segments], [sum(s["entropy"]) for s in segments]
    yield _trend("Quality of what was rated", "True chrF", chrf, requests, window)
    yield _trend("Requests a segment", "Requests", requests, [1] * len(segments), window)
    yield _trend("Mean entropy of what was rated", "Nats", entropy, requests, window)
    for key, title, unit in (
        ("critic_error", "The critic's error", "Mean squared error"),
        ("trust", "How far ratings are believed", "Trust, from 0 to 1"),
    ):
        yield plot(title, {title: [(n, s[key]) for n, s in enumerate(segments, 1)]}, "Segments", unit)
