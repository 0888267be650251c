"""The saved model: an uncompressed zip of one JSON file and NumPy arrays. Nothing in it is code."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

import sesam_cli
from sesam_cli.errors import InputError, listing
from sesam_cli.evaluation.prediction import Prediction
from sesam_cli.features.encoding import Encoding
from sesam_cli.features.user_data import encode_new_table
from sesam_cli.files import whole_file
from sesam_cli.learners.forest import Forest
from sesam_cli.learners.student import Student
from sesam_cli.schema import Settings
from sesam_cli.tables import limits
from sesam_cli.tables.answers import Answers, with_corrections
from sesam_cli.tables.reading import Reading
from sesam_cli.tables.table import Table
from sesam_cli.tables.target import known_labels

if TYPE_CHECKING:
    from sesam_cli.labelling.label import Labelling

FORMAT = 2
DESCRIPTION = "model.json"
Arrays = dict[str, dict[str, np.ndarray]]  # By folder, then name.
_TREES = {"roots": "<i4", "feature": "<i4", "threshold": "<f4", "child": "<i4"}


class Description(Settings):
    format: int = FORMAT
    sesam: str = sesam_cli.__version__
    method: str
    target: str
    classes: Annotated[tuple[str, ...], Field(min_length=2, max_length=limits.CLASSES)]
    unlabelled: tuple[str, ...] = ()
    encoding: dict[str, Any]
    floor: Annotated[float, Field(ge=1e-4, le=10)]
    power: Annotated[float, Field(gt=0, le=20)]
    slope: Annotated[float, Field(ge=0, le=20)] = 0


@dataclass(frozen=True)
class Model:
    description: Description
    student: Student
    encoding: Encoding

    @classmethod
    def of(cls, result: Labelling, unlabelled: Sequence[str]) -> Model:
        data, labeller = result.data, result.labeller
        student = Student.fit(data.features, labeller.prediction, labeller.seed, labeller.threads)
        description = Description(
            method=result.method_name,
            target=data.target.name,
            classes=tuple(labeller.classes),
            unlabelled=tuple(unlabelled),
            encoding=data.features.encoding.dump()[0],
            floor=student.floor,
            power=student.power,
            slope=student.slope,
        )
        return cls(description, student, data.features.encoding)

    def answer(self, table: Table, reading: Reading, threads: int) -> tuple[Answers, list[str]]:
        """With notes for the user. If the table has the target column, the labels in it stand."""
        about = self.description
        if needed := set(map(table.find, reading.ignore)) & set(self.encoding.column_names):
            raise InputError(f"The model needs {listing(sorted(needed))}, so it cannot be ignored.")
        features = encode_new_table(self.encoding, table, reading)
        if len(features.blocks) != len(self.student.reliance):
            raise InputError("The model is damaged: its arrays do not fit together.")
        chances = self.student.probabilities(features, threads)
        chances[features.is_blank] = 0
        prediction = Prediction.from_probabilities(chances)
        unlabelled = (*about.unlabelled, *reading.unlabelled)
        typed, notes = with_corrections(table, about.target, unlabelled)
        given, classes = known_labels(typed, about.classes, unlabelled)
        is_given = given >= 0
        is_strange = (self.student.familiarity(features) < 0.5) & ~is_given & ~features.is_blank
        notes += features.notes()
        if is_strange.any():
            notes.append(
                f"Rows with a low confidence, since what their answer rests on is new or missing: "
                f"{is_strange.sum():,} (row {listing(table.row_numbers(is_strange))})."
            )
        labels = np.where(is_given, given, prediction.labels)
        confidence = np.where(is_given, 1, prediction.confidence)
        return Answers(about.target, labels, classes, confidence, is_given), notes


def save_model(model: Model, path: Path) -> None:
    student = vars(model.student)
    arrays = {
        "student": {name: part for name, part in student.items() if isinstance(part, np.ndarray)},
        "forest": model.student.forest._asdict(),
        "encoding": model.encoding.dump()[1],
    }
    with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has no date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(DESCRIPTION), model.description.model_dump_json(indent=1))
        for folder, named in arrays.items():
            for name, array in named.items():
                with archive.open(zipfile.ZipInfo(f"{folder}/{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)


def load_model(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(path, archive)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # A damaged zip fails in too many ways to list.
        reason = str(error).splitlines()[0][:200] if str(error) else type(error).__name__
        raise InputError(
            f"{path} is not a sesam model, or is damaged ({reason}). "
            "`sesam label --save` makes one."
        ) from error


def _read(path: Path, archive: zipfile.ZipFile) -> Model:
    if any(part.compress_type != zipfile.ZIP_STORED for part in archive.infolist()):
        raise ValueError("it is compressed")  # So it can never unpack to more than its size.
    content = json.loads(archive.read(DESCRIPTION))
    if content["format"] > FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, from a newer sesam; this one reads up to "
            f"{FORMAT}. Upgrade sesam."
        )
    read = _format_1_arrays if content["format"] == 1 else _arrays
    arrays = read(archive, content)
    about = Description.model_validate(content)
    encoding = Encoding.load(about.encoding, arrays["encoding"])
    forest = Forest(**{name: arrays["forest"][name].astype(kind) for name, kind in _TREES.items()})
    student = Student(
        **arrays["student"], forest=forest, floor=about.floor, power=about.power, slope=about.slope
    )
    if not student.is_sound(encoding.width, len(about.classes)):
        raise ValueError("its arrays do not fit together")
    return Model(about, student, encoding)


def _arrays(archive: zipfile.ZipFile, _: dict[str, Any]) -> Arrays:
    arrays: Arrays = {"encoding": {}}
    for member in archive.namelist():
        if member != DESCRIPTION:
            folder, name = member.removesuffix(".npy").split("/")
            array = np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)
            arrays.setdefault(folder, {})[name] = array
    return arrays


def _format_1_arrays(archive: zipfile.ZipFile, content: dict[str, Any]) -> Arrays:
    """Also updates `content`. Such a model has a plain forest, and finds no row strange."""
    encoding = Encoding.from_format_1(content.pop("columns"))
    content["encoding"] = encoding.dump()[0]
    width, n_classes, n_blocks = encoding.width, len(content["classes"]), len(encoding.encoders)
    student = {
        "bounds": np.frombuffer(archive.read("bounds"), "<f8").reshape(2, width),
        "projection": np.frombuffer(archive.read("projection"), "<f8").reshape(width, n_classes),
        "intercept": np.zeros(n_classes),
        "tree_columns": np.arange(width),
        "grades": np.eye(n_classes),
        "reliance": np.zeros(n_blocks),
        "gap_strangeness": np.zeros(n_blocks),
    }
    forest = {name: np.frombuffer(archive.read(name), kind) for name, kind in _TREES.items()}
    return {"student": student, "forest": forest, "encoding": {}}
