"""Pooling the experiments of a results folder by dataset, and titling those that stay apart."""

from collections.abc import Sequence
from pathlib import Path

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.errors import InputError
from sesam_cli.experiment.results import Results, experiment_folders, read_results
from sesam_cli.methods.named import METHODS
from sesam_cli.report.panel import Panel, entries
from sesam_cli.report.variants import departures, named_settings


def load_panels(results_dir: Path) -> list[Panel]:
    """Registered datasets come first, in their usual order. A dataset's fullest panel leads."""
    stored = [r for folder in experiment_folders(results_dir) for r in read_results(folder)]
    groups: dict[str, list[list[Results]]] = {r.plan.dataset.name: [] for r in stored}
    # Fullest first, so that a quick try-out never displaces a dataset's main experiment.
    for results in sorted(stored, key=lambda results: -len(results.current())):
        if not results.current():
            break
        siblings = groups[results.plan.dataset.name]
        if group := next((g for g in siblings if all(_agree(results, r) for r in g)), None):
            group.append(results)
        else:
            siblings.append([results])
    panels = [Panel.of(group) for siblings in groups.values() for group in siblings]
    if not panels:
        raise InputError(f"There are no results in {results_dir}. Make some with `sesam run`.")
    order = [*SOURCES, None]
    return sorted(panels, key=lambda panel: order.index(panel.registered_name))


def _agree(first: Results, second: Results) -> bool:
    """Whether equal repeats have equal draws, and equal names mean equal methods."""
    one, other = first.plan, second.plan
    methods = {entry.name: entry.method.identity() for entry in entries(first).values()}
    return (
        one.dataset.fingerprint == other.dataset.fingerprint
        and one.protocol.seed == other.protocol.seed
        and len({one.protocol.splits, other.protocol.splits} - {""}) < 2
        and all(
            methods.get(e.name) in (None, e.method.identity()) for e in entries(second).values()
        )
    )


def add_differences_to_titles(panels: Sequence[Panel]) -> list[str]:
    """Returns those that all of several panels have, which are better said once."""
    first = {panel.dataset.name: panel for panel in reversed(panels)}
    differences = [_differences(panel, first[panel.dataset.name]) for panel in panels]
    shared = [d for d in differences[0] if len(panels) > 1 and all(d in ds for ds in differences)]
    titles = set()
    for panel, own in zip(panels, differences, strict=True):
        panel.distinctions = [difference for difference in own if difference not in shared]
        panel.is_namesake = panel.title in titles
        titles.add(panel.title)
    return shared


def _differences(panel: Panel, first: Panel) -> list[str]:
    """From the named methods, and from the dataset's first panel."""
    ours, theirs = (p.experiments[0].plan.protocol for p in (panel, first))
    found = [f"seed={ours.seed}"] if ours.seed != theirs.seed else []
    if panel.dataset.fingerprint != first.dataset.fingerprint:
        found.append("other data")
    if ours.splits and theirs.splits and ours.splits != theirs.splits:
        found.append("other splits")
    for name, entry in panel.methods.items():
        twin = first.methods.get(name, entry).method
        if (
            twin.settings() == entry.method.settings()
            and twin.identity() != entry.method.identity()
        ):
            found.append(f"other code for {entry.point.method}")
        is_named = entry.point.method in METHODS
        reference = named_settings(entry.point.method) if is_named else twin.settings()
        found += [f"{key}={value}" for key, value in departures(entry, reference).items()]
    return list(dict.fromkeys(found))
