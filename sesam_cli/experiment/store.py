"""A results folder: manifest.json, trials.csv, other-settings.csv and tsne/.

Each file is replaced whole. The manifest says which trials are current, and readers select those
from both CSV files, so a crash between two writes can neither lose a trial nor mix settings.
"""

import csv
import io
import json
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import JsonValue, ValidationError

import sesam_cli
from sesam_cli.errors import InputError
from sesam_cli.experiment.records import Plan, Trial, TrialKey, TsneMap
from sesam_cli.files import SCRATCH_PATTERN, write_whole
from sesam_cli.schema import Settings

FORMAT = 1
MANIFEST, TRIALS, SIDE_FILE = "manifest.json", "trials.csv", "other-settings.csv"
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "keras", "tensorflow", "jax")


class Manifest(Settings):
    format: int
    plan: Plan
    versions: dict[str, str]
    settings: dict[str, JsonValue]  # What each value of the `settings` column stands for.


@dataclass
class Results:
    """An experiment's folder, as read."""

    folder: Path
    manifest: Manifest
    trials: dict[TrialKey, Trial] = field(default_factory=dict)  # Under any settings.

    @property
    def plan(self) -> Plan:
        return self.manifest.plan

    def current(self) -> list[Trial]:
        return [
            trial if trial.method == name else trial.model_copy(update={"method": name})
            for name, key in self.plan.trials()
            if (trial := self.trials.get(key))
        ]

    def map_path(self, key: TrialKey) -> Path:
        return self.folder / "tsne" / f"{key.settings}-{key.labels_per_class}.json"

    def read_map(self, key: TrialKey) -> TsneMap | None:
        path = self.map_path(key)
        if not path.exists():
            return None
        with _naming_damage(path):
            points = TsneMap.model_validate_json(path.read_bytes())
            if not len(points.x) == len(points.y) == len(points.labels) == self.plan.dataset.rows:
                raise ValueError("it does not have a point for each row")
            return points


class Store(Results):
    """An experiment's folder, held for writing."""

    def add(self, trials: Iterable[Trial], maps: dict[TrialKey, TsneMap]) -> None:
        for key, points in maps.items():
            write_whole(self.map_path(key), points.model_dump_json())
        self.trials.update((trial.key, trial) for trial in trials)
        _write_trials(self.folder / TRIALS, self.current())

    def adopt(self, plan: Plan) -> None:
        """Make `plan` current. Trials outside it move to the side file, and those in it return."""
        planned = {key for _, key in plan.trials()}
        others = [trial for key, trial in self.trials.items() if key not in planned]
        side_file = self.folder / SIDE_FILE
        if others:
            _write_trials(side_file, self.trials.values())
        described = {
            key: {
                "data": plan.dataset.fingerprint,
                "seed": plan.seed,
                "method": json.loads(plan.methods[name].identity()),
            }
            for name, key in plan.settings_keys().items()
        }
        changes: dict[str, Any] = {"plan": plan, "settings": self.manifest.settings | described}
        if planned - self.trials.keys():  # Some trials will be made with today's libraries.
            changes["versions"] = _with_installed(self.manifest.versions)
        self.manifest = self.manifest.model_copy(update=changes)
        write_whole(self.folder / MANIFEST, self.manifest.model_dump_json(indent=1) + "\n")
        _write_trials(self.folder / TRIALS, self.current())
        if others:
            _write_trials(side_file, others)
        else:
            side_file.unlink(missing_ok=True)


def experiment_folders(results_dir: Path) -> list[Path]:
    found = {path.parent for name in (MANIFEST, TRIALS) for path in results_dir.glob(f"*/{name}")}
    return sorted(found)


def read_results(folder: Path) -> Results | None:
    """None if nothing is stored there yet."""
    tables = [path for path in (folder / SIDE_FILE, folder / TRIALS) if path.exists()]
    if not tables and not (folder / MANIFEST).exists():
        return None
    manifest = _read_manifest(folder / MANIFEST)
    return Results(folder, manifest, {t.key: t for path in tables for t in _read_trials(path)})


def read_for_plan(folder: Path, plan: Plan) -> Results:
    """What is stored, provided that `plan` may be written there."""
    results = read_results(folder) or Results(
        folder, Manifest(format=FORMAT, plan=plan, versions={}, settings={})
    )
    if results.plan.dataset.name != plan.dataset.name:
        raise InputError(
            f"{folder} holds results for the dataset '{results.plan.dataset.name}', not "
            f"'{plan.dataset.name}'. Rename the config, or choose another --results folder."
        )
    return results


@contextmanager
def locked_store(folder: Path, plan: Plan) -> Iterator[Store]:
    """The folder, for this process alone. Nothing in it changes before `adopt`."""
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
        for leftover in folder.rglob(SCRATCH_PATTERN):
            leftover.unlink()
    except Timeout as error:
        raise InputError(
            f"Another sesam process is writing to {folder}. Wait for it to end."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        stored = read_for_plan(folder, plan)
        yield Store(folder, stored.manifest, stored.trials)
    finally:
        lock.release()


def _with_installed(recorded: dict[str, str]) -> dict[str, str]:
    """Each library's versions, in the order in which they were used."""
    versions = {"sesam": sesam_cli.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return recorded | {
        name: " ".join(dict.fromkeys([*recorded.get(name, "").split(), version]))
        for name, version in versions.items()
    }


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, TypeError, KeyError, RecursionError, csv.Error) as error:
        reason = getattr(error, "strerror", None) or str(error)
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            reason = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        raise InputError(
            f"{path} is damaged or unreadable ({reason}). It has not been changed. "
            "Restore it, or move its folder away to start afresh."
        ) from error


def _read_manifest(path: Path) -> Manifest:
    with _naming_damage(path):
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise InputError(
                f"{path} has format {content['format']}, from a newer sesam; this one reads up to "
                f"{FORMAT}. It has not been changed. Upgrade sesam."
            )
        return Manifest.model_validate(content)


def _read_trials(path: Path) -> list[Trial]:
    with _naming_damage(path):
        text = path.read_text("utf-8-sig")
        rows = csv.DictReader(io.StringIO(text), restkey="extra cells")
        if set(rows.fieldnames or ()) != set(Trial.model_fields):
            raise ValueError("its first line is not the header")
        return [
            Trial.model_validate({**row, "silhouette": row["silhouette"] or None}) for row in rows
        ]


def _write_trials(path: Path, trials: Iterable[Trial]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(Trial.model_fields), lineterminator="\n")
    writer.writeheader()
    writer.writerows(vars(trial) for trial in trials)
    write_whole(path, text.getvalue())
