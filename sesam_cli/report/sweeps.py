"""Scores along whatever a study varies: its number of labels, its protocol, or a method's key."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sesam_cli.experiment.records import swept_name
from sesam_cli.render.tables import TextTable
from sesam_cli.report.curves import Curves, is_numeric
from sesam_cli.report.panel import PROTOCOL_KEYS, Condition, entries
from sesam_cli.report.score_tables import mean_and_sd, mean_sd_count
from sesam_cli.report.study import Study

LABEL_AXES = {
    "per_class": "labels per class",
    "count": "labels",
    "percent": "% of rows labelled",
    "given": "labels",
}
STEMS = {"ensemble.size": "fig5-ensemble-size"}


def along_labels(study: Study, stem: str = "fig3-scores") -> Iterator[Curves]:
    families = _families(study.conditions(), lambda c: (c.suffix, c.budget.kind))
    main_kind = min((kind for _, kind in families), key=list(LABEL_AXES).index, default=None)
    for (suffix, kind), conditions in families.items():
        name = stem + (f"-{kind}" if kind != main_kind else "") + suffix
        details = "".join(f", {detail}" for detail in conditions[0].details())
        caption = f"{study.title} against the number of labels{details}."
        ticks = [c.budget.amount or str(c.budget) for c in conditions]
        yield _across(Curves(name, caption, LABEL_AXES[kind], ticks), study, conditions)


def along_swept_keys(study: Study) -> Iterator[Curves]:
    for key in PROTOCOL_KEYS:
        families = _families(study.conditions(), lambda c, k=key: c._replace(**{k: 0}))
        varied = {rest: conditions for rest, conditions in families.items() if len(conditions) > 1}
        for rest, conditions in varied.items():
            ticks = [getattr(condition, key) for condition in conditions]
            yield _across(_empty(study, key, ticks, rest, len(varied)), study, conditions)

    points = {name: e.point for panel in study.panels for name, e in panel.methods.items()}
    for key in {key: None for point in points.values() for key in point.values}:
        swept = [name for name, point in points.items() if key in point.values]
        conditions = sorted({c for panel in study.panels for c in panel.conditions(swept)})
        values = list({str(v := points[name].values[key]): v for name in swept}.values())
        ticks = sorted(set(values)) if is_numeric(values) else values
        for condition in conditions if len(ticks) > 1 else []:
            yield _swept(_empty(study, key, ticks, condition, len(conditions)), study, condition)


def _families(
    conditions: Iterable[Condition], key: Callable[..., Any]
) -> dict[Any, list[Condition]]:
    families: dict[Any, list[Condition]] = {}
    for condition in conditions:
        families.setdefault(key(condition), []).append(condition)
    return families


def _empty(study: Study, key: str, ticks: Sequence[Any], rest: Condition, n_figures: int) -> Curves:
    stem = STEMS.get(key) or "sweep-" + re.sub(r"\W", "-", key)
    caption = f"{study.title} against {key}, at {rest.describe()}."
    return Curves(f"{stem}-{rest.slug}" if n_figures > 1 else stem, caption, key, ticks)


def _across(curves: Curves, study: Study, conditions: Sequence[Condition]) -> Curves:
    for panel in study.panels:
        for tick, condition in enumerate(conditions):
            for method, values in panel.scores(study.methods, condition, study.metric).items():
                curves.lines.setdefault(panel.title, {}).setdefault(method, {})[tick] = values
    return curves


def _swept(curves: Curves, study: Study, condition: Condition) -> Curves:
    """A method that ran in the same experiment but does not take the key is a level."""
    for panel in study.panels:
        title = panel.title_along(curves.axis)
        scores = panel.scores(panel.methods, condition, study.metric)
        for name, values in scores.items():
            point = panel.methods[name].point
            if curves.axis in point.values:
                rest = {key: value for key, value in point.values.items() if key != curves.axis}
                lines = curves.lines.setdefault(title, {})
                tick = curves.ticks.index(point.values[curves.axis])
                lines.setdefault(swept_name(point.method, rest), {})[tick] = values
        for methods in (entries(results).values() for results in panel.experiments):
            others = [entry.name for entry in methods if curves.axis not in entry.point.values]
            if len(others) < len(methods):
                levels = curves.levels.setdefault(title, {})
                levels |= {name: scores[name] for name in others if name in scores}
    return curves


def as_table(curves: Curves, study: Study) -> TextTable:
    rows = []
    data: list[list[object]] = [["dataset", "method", curves.axis, "mean", "sd", "repeats"]]
    for title, lines in curves.lines.items():
        for method, line in lines.items():
            cells = [mean_and_sd(line[i]) if i in line else "" for i in range(len(curves.ticks))]
            rows.append([title, method, *cells])
            for tick, values in sorted(line.items()):
                data.append([title, method, curves.ticks[tick], *mean_sd_count(values)])
    caption = study.captioned(f"{curves.caption} Mean ± sd over the repeats.", curves.axis)
    header = ["dataset", "method", *map(str, curves.ticks)]
    return TextTable(curves.name, caption, header, rows, 2, data)
