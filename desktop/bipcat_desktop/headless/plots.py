"""Line plots as SVG, which stand alone as files or go inline in a page."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import accumulate, cycle

Curve = Sequence[tuple[float, float]]

_WIDTH, _HEIGHT = 560, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 540, 40, 244
_LEGEND_ROW = 20
_MOST_POINTS = 500
# Okabe and Ito's colours, which colour-blind readers can tell apart; the dashes do the same in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")


def plot(title: str, curves: Mapping[str, Curve], x_label: str, y_label: str) -> str:
    """Labelled curves of (x, y) on one pair of axes. A single curve gets no legend."""
    drawn = {label: points for label, curve in curves.items() if (points := _thinned(curve))}
    height = _HEIGHT + _LEGEND_ROW * len(drawn) * (len(curves) > 1)
    middle = (_LEFT + _RIGHT) / 2, (_TOP + _BOTTOM) / 2
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">',
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="#fff"/>',
        _text(_LEFT, 22, title, "start", 'font-size="14" font-weight="bold"'),
        _text(middle[0], _BOTTOM + 36, x_label),
        _text(-middle[1], 16, y_label, "middle", 'transform="rotate(-90)"'),
        *(_curves(drawn, legend=len(curves) > 1) if drawn else [_text(*middle, "Nothing to plot")]),
        "</svg>",
    ]
    return "\n".join(parts)


def moving_ratio(amounts: Sequence[float], counts: Sequence[float], window: int) -> Curve:
    """At each place from 1, the sum of the last `window` amounts over that of their counts, if it is not 0."""
    above, below = [0, *accumulate(amounts)], [0, *accumulate(counts)]
    spans = ((max(end - window, 0), end) for end in range(1, len(above)))
    return [
        (end, (above[end] - above[start]) / (below[end] - below[start]))
        for start, end in spans
        if below[end] > below[start]
    ]


def _thinned(curve: Curve) -> Curve:
    finite = [point for point in curve if all(map(math.isfinite, point))]
    return finite[:-1][:: len(finite) // _MOST_POINTS + 1] + finite[-1:]


def _curves(curves: Mapping[str, Curve], *, legend: bool) -> Iterator[str]:
    xs, ys = (_ticks([point[axis] for curve in curves.values() for point in curve]) for axis in (0, 1))

    def across(x: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (x - xs[0]) / (xs[-1] - xs[0])

    def down(y: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (y - ys[0]) / (ys[-1] - ys[0])

    for y in ys:
        yield f'<path d="M{_LEFT} {down(y):.1f}H{_RIGHT}" stroke="#d8dee4"/>'
        yield _text(_LEFT - 6, down(y) + 4, f"{y:,g}", "end")
    for x in xs:
        yield _text(across(x), _BOTTOM + 17, f"{x:,g}")
    for row, (label, colour, dashes) in enumerate(zip(curves, cycle(_COLOURS), cycle(_DASHES))):
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        places = [(across(x), down(y)) for x, y in curves[label]]
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        yield f'<polyline points="{points}" stroke-linejoin="round" {pen}/>'
        yield f'<circle cx="{places[-1][0]:.1f}" cy="{places[-1][1]:.1f}" r="3" fill="{colour}"/>'
        if legend:
            top = _HEIGHT + _LEGEND_ROW * row + 8
            yield f'<path d="M{_LEFT} {top}h32" {pen}/>' + _text(_LEFT + 40, top + 4, label, "start")


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers, evenly spaced, from at most the least value to at least the greatest."""
    low, high = round(min(values), 9), round(max(values), 9)
    if low == high:
        low, high = min(low, 0), max(high, 0) or 1
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * 6 >= high - low)
    return [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _text(x: float, y: float, text: str, anchor: str = "middle", attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {attributes}>{escape(text)}</text>'
