"""Drawing scores along one axis, with a panel for each dataset and a line for each method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sesam_cli.errors import span
from sesam_cli.render.drawing import (
    PAGE_WIDTH,
    Look,
    inches_of,
    legend_below,
    panel_grid,
    title_panel,
    wrapped,
)
from sesam_cli.render.page import Picture
from sesam_cli.report.statistics import Interval
from sesam_cli.report.study import Study

PANELS_PER_FIGURE, DOTS_PER_FIGURE = 12, 150
LOG_SCALE_RATIO = 20
Line = dict[int, np.ndarray]  # The repeats' scores, by position among the ticks.


@dataclass
class Curves:
    """`lines` are by dataset, then method."""

    name: str
    caption: str
    axis: str
    ticks: Sequence[Any]
    lines: dict[str, dict[str, Line]] = field(default_factory=dict)
    levels: dict[str, dict[str, np.ndarray]] = field(
        default_factory=dict
    )  # The axis is not theirs.

    def methods(self, titles: Sequence[str]) -> list[str]:
        parts = (part.get(title, {}) for part in (self.lines, self.levels) for title in titles)
        return list({method: None for part in parts for method in part})


def pictures(curves: Curves, study: Study, looks: Mapping[str, Look]) -> Iterator[Picture]:
    """As many as it takes for each to fit a page."""
    titles, draw, size = list(curves.lines), _panels, PANELS_PER_FIGURE
    if titles and len(curves.ticks) == 1:
        draw, size = _dots, DOTS_PER_FIGURE // max(5, len(curves.methods(titles))) or 1
    caption = study.captioned(f"{curves.caption} Bars are 95% intervals of the mean.", curves.axis)
    for page, start in enumerate(range(0, len(titles), size), 1):
        shown = titles[start : start + size]
        figure = draw(curves, shown, study, looks)
        methods = [method for method in looks if method in curves.methods(shown)]
        legend_below(figure, [Line2D([], [], markersize=4, **looks[m]) for m in methods], methods)
        yield Picture.of(curves.name + (f"-part{page}" if page > 1 else ""), caption, figure)


def _panels(
    curves: Curves, titles: Sequence[str], study: Study, looks: Mapping[str, Look]
) -> Figure:
    figure, grid = panel_grid(len(titles))
    methods, x = curves.methods(titles), _positions(curves.ticks)
    columns = grid[0].get_gridspec().ncols
    labels = _tick_labels(curves.ticks, x, figure.get_figwidth() / columns - 0.7)
    spacing = np.diff(x).min() * min(0.06, 0.4 / len(methods))  # Keeps the methods' bars apart.
    for index, (axes, title) in enumerate(zip(grid, titles, strict=True)):
        for method, line in curves.lines[title].items():
            at = x[sorted(line)] + spacing * (methods.index(method) - (len(methods) - 1) / 2)
            mean, low, high = _intervals([line[tick] for tick in sorted(line)], study)
            axes.plot(at, mean, markersize=3, linewidth=1, **looks[method])
            axes.vlines(at, low, high, color=looks[method]["color"], linewidth=0.7, alpha=0.7)
        for method, values in curves.levels.get(title, {}).items():
            axes.plot(x[[0, -1]], [values.mean()] * 2, "--", ms=3, linewidth=0.8, **looks[method])
        repeats = [len(values) for line in curves.lines[title].values() for values in line.values()]
        count = span(repeats)
        title_panel(axes, f"{title}, {count}\N{NO-BREAK SPACE}repeat{'s' * (count != '1')}")
        axes.set_xticks(x, labels)
        axes.locator_params("y", nbins=5)
        axes.grid(axis="y", linewidth=0.4, alpha=0.5)
        if index % columns == 0:
            axes.set_ylabel(wrapped(study.title, 22))
        if index + columns >= len(titles):
            axes.set_xlabel(wrapped(curves.axis, 28))
    return figure


def _dots(curves: Curves, titles: Sequence[str], study: Study, looks: Mapping[str, Look]) -> Figure:
    """With one tick there is no curve, so each dataset gets a row of one panel."""
    methods = curves.methods(titles)
    height = 0.7 + len(titles) * max(0.22, 0.045 * len(methods))
    figure = Figure((PAGE_WIDTH, height), layout="constrained")
    axes = figure.add_subplot()
    for place, method in enumerate(methods):
        rows = [row for row, title in enumerate(titles) if method in curves.lines[title]]
        mean, low, high = _intervals([curves.lines[titles[r]][method][0] for r in rows], study)
        y = np.add(rows, 0.7 * ((place + 0.5) / len(methods) - 0.5))
        axes.plot(mean, y, linestyle="", markersize=3, **looks[method])
        axes.hlines(y, low, high, color=looks[method]["color"], linewidth=0.7, alpha=0.7)
    for row in range(0, len(titles), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F3F3F3", zorder=0)
    axes.set_yticks(range(len(titles)), [wrapped(title, 30) for title in titles])
    axes.set(
        xlabel=f"{study.title} ({curves.axis}: {curves.ticks[0]})", ylim=(len(titles) - 0.5, -0.5)
    )
    return figure


def _intervals(samples: Sequence[np.ndarray], study: Study) -> np.ndarray:
    """Means, lows and highs, within what the metric can be."""
    intervals = map(Interval.of, samples)
    bounds = np.array([i[:3] if i.n > 1 else [i.mean] * 3 for i in intervals]).reshape(-1, 3)
    return bounds.clip(0, 1 if study.sign > 0 else None).T


def is_numeric(ticks: Sequence[Any]) -> bool:
    return all(type(tick) in (int, float) for tick in ticks)


def _positions(ticks: Sequence[Any]) -> np.ndarray:
    if not is_numeric(ticks):
        return np.arange(len(ticks), dtype=float)
    x = np.array(ticks, float)
    is_even = np.allclose(np.diff(x), x[1] - x[0], atol=0)
    return np.log(x) if x[0] > 0 and x[-1] >= LOG_SCALE_RATIO * x[0] and not is_even else x


def _tick_labels(ticks: Sequence[Any], x: np.ndarray, inches: float) -> list[str]:
    """Words wrap. A number that would touch the one before it is left out."""
    if not is_numeric(ticks):
        return [wrapped(str(tick), max(3, int(15 * inches / len(ticks)))) for tick in ticks]
    labels, edge = [], -np.inf
    for tick, at in zip(ticks, (x - x[0]) / np.ptp(x) * inches, strict=True):
        half = inches_of(f"{tick:g}") / 2 + 0.02
        labels.append(f"{tick:g}" if at - half >= edge else "")
        edge = at + half if labels[-1] else edge
    return labels
