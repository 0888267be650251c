"""What a report is about: the chosen datasets, methods and metric."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sesam_cli.errors import InputError, listing, suggest
from sesam_cli.evaluation.metrics import METRICS, Metric
from sesam_cli.report.panel import Condition, Panel, apart_from
from sesam_cli.report.pooling import add_differences_to_titles, load_panels

REPORTED = METRICS | {
    "f_measure_first_class": Metric("F-measure with unreached rows in the first class"),
    "seconds": Metric("Seconds", higher_is_better=False),
}


@dataclass(frozen=True)
class Study:
    panels: Sequence[Panel]
    methods: Sequence[str]  # Those of the tables. Points of a sweep may be in its figure alone.
    metric: str = "f_measure"
    baseline: str | None = None
    shared_settings: Sequence[str] = ()  # Where every run departs from the named methods.
    is_chosen: bool = False  # Whether the user named the methods.

    @classmethod
    def load(
        cls,
        results_dir: Path,
        metric: str = "f_measure",
        methods: Sequence[str] = (),
        datasets: Sequence[str] = (),
        baseline: str | None = None,
    ) -> Study:
        _require("metric", [metric], REPORTED)
        panels = _with_datasets(load_panels(results_dir), datasets)
        origins = {n: e.point.method for panel in panels for n, e in panel.methods.items()}
        _require("method", methods, dict.fromkeys([*origins.values(), *origins]))
        _require("baseline", [baseline] if baseline else [], origins)
        wanted = list(methods or dict.fromkeys(origins.values()))
        if baseline and not {baseline, origins[baseline]} & set(wanted):
            wanted.insert(0, baseline)
        kept = {n: o for want in wanted for n, o in origins.items() if want in (n, o)}
        panels = [part for panel in panels if (part := _with_methods(panel, kept)).trials]
        if not panels:
            raise InputError(f"No trial of {listing(wanted)} is stored yet.")
        # A method that also ran unswept stands for its sweep in the tables.
        compared = [n for n, o in kept.items() if n in (*wanted, baseline) or o not in origins]
        return cls(
            panels, compared, metric, baseline, add_differences_to_titles(panels), bool(methods)
        )

    @property
    def title(self) -> str:
        """The metric's."""
        return REPORTED[self.metric].title

    @property
    def sign(self) -> int:
        return 1 if REPORTED[self.metric].higher_is_better else -1

    def conditions(self) -> list[Condition]:
        return sorted({c for panel in self.panels for c in panel.conditions(self.methods)})

    def at(self, condition: Condition) -> Study:
        """The datasets and methods that have trials there."""
        panels = [p for p in self.panels if any((m, condition) in p.trials for m in self.methods)]
        methods = [m for m in self.methods if any((m, condition) in p.trials for p in panels)]
        return replace(self, panels=panels, methods=methods)

    def captioned(self, text: str, axis: str | None = None) -> str:
        shared = apart_from(self.shared_settings, axis)
        return f"{text} Every run has {listing(shared)}." if shared else text

    def gaps(self) -> Iterator[str]:
        """What the tables lack, and why."""
        lacking = [
            (panel.title, method)
            for panel in self.panels
            for (method, _), cell in panel.trials.items()
            for trial in cell.values()
            if getattr(trial, self.metric) is None
        ]
        if lacking:
            datasets, methods = (listing(dict.fromkeys(n)) for n in zip(*lacking, strict=True))
            yield (
                f"{self.metric} is missing from {len(lacking):,} trials ({methods}; on {datasets})."
                " They were stored before it was measured, or their method gives no probabilities."
            )
        experiments = [results for panel in self.panels for results in panel.experiments]
        yield from dict.fromkeys(note for results in experiments for note in results.skipped)
        for results in experiments:
            stored, planned = len(results.current()), sum(1 for _ in results.plan.trials())
            if stored < planned:
                yield (
                    f"{results.folder.name} is unfinished on {results.plan.dataset.name}: "
                    f"{stored} of its {planned} trials are stored."
                )


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"The results have no {kind} '{name}'. {suggest(name, known)}")


def _with_datasets(panels: list[Panel], names: Sequence[str]) -> list[Panel]:
    if not names:
        return panels
    titles = {panel.title: panel.dataset.name for panel in panels}
    stored = dict.fromkeys(titles.values())
    wanted = dict.fromkeys(name if name in stored else titles.get(name, name) for name in names)
    _require("dataset", wanted, dict.fromkeys(panel.dataset.name for panel in panels))
    return [panel for name in wanted for panel in panels if panel.dataset.name == name]


def _with_methods(panel: Panel, names: Iterable[str]) -> Panel:
    methods = {name: panel.methods[name] for name in names if name in panel.methods}
    trials = {key: cell for key, cell in panel.trials.items() if key[0] in methods}
    return replace(panel, methods=methods, trials=trials)
