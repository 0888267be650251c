"""Joining results folders that were made on different machines."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from sesam_cli.errors import InputError
from sesam_cli.experiment.records import Plan
from sesam_cli.experiment.store import (
    Results,
    Store,
    experiment_folders,
    locked_store,
    read_results,
)


def merge(sources: Sequence[Path], destination: Path) -> dict[str, tuple[int, int]]:
    """Add the sources' experiments to `destination`; after a conflict, nothing has been added.

    Returns each experiment's number of trials, before and after.
    """
    parts: dict[str, list[Results]] = defaultdict(list)
    for source in sources:
        found = list(filter(None, map(read_results, experiment_folders(source) or [source])))
        if not found:
            raise InputError(f"There are no results in {source}.")
        for results in found:
            parts[results.folder.resolve().name].append(results)
    plans = {name: _joint_plan(group) for name, group in parts.items()}
    with ExitStack() as stack:
        stores = {n: stack.enter_context(locked_store(destination / n, plans[n])) for n in plans}
        plans = {name: _joint_plan([stores[name], *parts[name]]) for name in plans}
        return {name: _absorb(stores[name], plans[name], parts[name]) for name in plans}


def _joint_plan(group: Sequence[Results]) -> Plan:
    plans = [results.plan for results in group]
    for index, results in enumerate(group):
        for earlier in group[:index]:
            if conflict := earlier.plan.conflict(results.plan):
                raise InputError(
                    f"{earlier.folder} and {results.folder} differ in {conflict}. "
                    "Nothing was merged."
                )
    union = {
        "methods": {name: method for plan in plans for name, method in plan.methods.items()},
        "labels_per_class": tuple(sorted({n for plan in plans for n in plan.labels_per_class})),
        "repeats": tuple(sorted({repeat for plan in plans for repeat in plan.repeats})),
        "tsne": any(plan.tsne for plan in plans),
    }
    return plans[0].model_copy(update=union)


def _absorb(store: Store, plan: Plan, group: Sequence[Results]) -> tuple[int, int]:
    before, maps = len(store.current()), {}
    for results in group:
        for key, trial in results.trials.items():
            if key.repeat == 0 and (points := results.read_map(key)):
                maps[key] = points
            store.trials.setdefault(key, trial)
        described = results.manifest.settings | store.manifest.settings
        versions = results.manifest.versions | store.manifest.versions
        store.manifest = store.manifest.model_copy(
            update={"settings": described, "versions": versions}
        )
    store.adopt(plan)
    store.add([], maps)
    return before, len(store.current())
