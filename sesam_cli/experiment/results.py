"""Reading a results folder: manifest.json, trials.csv, other-settings.csv, tsne/, predictions/.

The manifest says which trials are current, and readers select those from both CSV files, so a
crash between two writes can neither lose a trial nor mix settings.
"""

import csv
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from sesam_cli.errors import InputError
from sesam_cli.experiment import format_1
from sesam_cli.experiment.records import Conditions, Plan, Predictions, Trial, TrialKey, TsneMap
from sesam_cli.methods.method import Method
from sesam_cli.schema import Settings

FORMAT = 2
MANIFEST, TRIALS, SIDE_FILE = "manifest.json", "trials.csv", "other-settings.csv"
APPENDING = ".appending"  # While this is there, the last line of trials.csv may be incomplete.


class Manifest(Settings):
    format: int = FORMAT
    plans: tuple[Plan, ...] = ()
    skipped: tuple[str, ...] = ()
    versions: dict[str, str] = {}  # noqa: RUF012
    settings: dict[str, Conditions] = {}  # noqa: RUF012  What the `settings` column stands for.


@dataclass
class Folder:
    path: Path
    manifest: Manifest
    trials: dict[TrialKey, Trial]  # Under any settings.

    def datasets(self) -> list[Results]:
        versions, skipped = self.manifest.versions, self.manifest.skipped
        return [
            Results(self.path, plan, self.trials, versions, skipped) for plan in self.manifest.plans
        ]

    def current(self) -> list[Trial]:
        return [trial for results in self.datasets() for trial in results.current()]


@dataclass
class Results:
    """One dataset's part of a folder."""

    folder: Path
    plan: Plan
    trials: dict[TrialKey, Trial]  # The whole folder's.
    versions: dict[str, str]
    skipped: tuple[str, ...]

    def current(self) -> list[Trial]:
        dataset = self.plan.dataset.name
        return [
            trial
            if (trial.method, trial.dataset) == (name, dataset)
            else trial.model_copy(update={"method": name, "dataset": dataset})
            for name, key in self.plan.trials()
            if (trial := self.trials.get(key))
        ]

    def read_map(self, trial: Trial) -> TsneMap | None:
        path = self.folder / trial.map_file
        if trial.repeat or not path.exists():
            return None
        with _naming_damage(path):
            points = TsneMap.model_validate_json(path.read_bytes())
            if (
                not len(points.x)
                == len(points.y)
                == len(points.labels)
                > max(points.labelled or [0])
            ):
                raise ValueError("it does not have a point for each row")
            return points

    def read_predictions(self, trial: Trial) -> Predictions | None:
        path = self.folder / trial.predictions_file
        if not has_content(path):
            return None
        with _naming_damage(path), np.load(path) as arrays:
            *positions, probabilities = (arrays[name] for name in Predictions._fields)
            found = Predictions._make(
                [*(p.astype(int) for p in positions), probabilities.astype(float)]
            )
            classes = np.array([found.truth, found.predicted])
            if not np.isin(classes, range(len(self.plan.dataset.classes))).all():
                raise ValueError("it names a class that the dataset does not have")
            return found


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def experiment_folders(results_dir: Path) -> list[Path]:
    found = {path.parent for name in (MANIFEST, TRIALS) for path in results_dir.glob(f"*/{name}")}
    return sorted(found)


def read_results(path: Path) -> list[Results]:
    """One for each dataset; none if nothing is stored there yet."""
    return read_folder(path).datasets()


def read_folder(path: Path, coming: Sequence[Plan] = ()) -> Folder:
    """Trials of a plug-in whose code was not recorded are taken for those of the `coming` plans."""
    tables = [table for table in (path / SIDE_FILE, path / TRIALS) if table.exists()]
    if not tables and not (path / MANIFEST).exists():
        return Folder(path, Manifest(), {})
    manifest = _with_sources(_read_manifest(path / MANIFEST), coming)
    # A row keeps the hash that it was stored under, which an older format made differently.
    keys = {stored: conditions.key() for stored, conditions in manifest.settings.items()}
    trials = {
        TrialKey(keys.get(trial.settings, trial.settings), trial.budget, trial.repeat): trial
        for table in tables
        for trial in _read_trials(table)
    }
    return Folder(path, manifest, trials)


def _with_sources(manifest: Manifest, plans: Sequence[Plan]) -> Manifest:
    sources = {
        s.kind: s.source for p in plans for m in p.methods.values() for s in m.steps.values()
    }

    def completed(method: Method) -> Method:
        unknown = {
            role: step.model_copy(update={"source": sources.get(step.kind)})
            for role, step in method.steps.items()
            if step.source is None
        }
        return method.model_copy(update={"steps": method.steps | unknown})

    settings = {
        key: conditions.model_copy(update={"method": completed(conditions.method)})
        for key, conditions in manifest.settings.items()
    }
    completed_plans = tuple(
        plan.model_copy(update={"methods": {n: completed(m) for n, m in plan.methods.items()}})
        for plan in manifest.plans
    )
    return manifest.model_copy(update={"settings": settings, "plans": completed_plans})


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    malformed = ValueError, TypeError, LookupError, AttributeError, RecursionError, EOFError
    try:
        yield
    except InputError:
        raise
    except (OSError, csv.Error, zipfile.BadZipFile, zlib.error, *malformed) as error:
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
        return Manifest.model_validate(
            format_1.migrated(content) if content["format"] == 1 else content
        )


def _read_trials(path: Path) -> list[Trial]:
    with _naming_damage(path):
        is_growing, content = path.with_name(APPENDING).exists(), path.read_bytes()
        if is_growing:
            content = content[: content.rfind(b"\n") + 1]
        rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
        header = next(rows, [])
        if "settings" not in header:
            raise ValueError("its first line is not the header")
        return [
            Trial.model_validate({name: cell for name, cell in zip(header, row) if cell})  # noqa: B905
            for row in rows
            if row
        ]
