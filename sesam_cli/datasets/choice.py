"""An entry of a config's `dataset`, and the datasets that it stands for."""

import glob
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from sesam_cli.datasets import formats
from sesam_cli.datasets.adjacency import as_adjacency, read_graph
from sesam_cli.datasets.arrays import as_dataset
from sesam_cli.datasets.dataset import Dataset, load_registered
from sesam_cli.datasets.download import Progress, sha256_of
from sesam_cli.datasets.registry import source
from sesam_cli.errors import InputError, suggest
from sesam_cli.machine import in_threads
from sesam_cli.schema import Name, Settings, Whole
from sesam_cli.tables.reading import ColumnKind, Reading

FilePath = Annotated[str, Field(pattern=r"^[^\x00]+$")]
_GENERAL_KEYS = {"name", "path", "graph", "source", "sha256"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".xlsx", ".xlsm", ".parquet")


class DatasetChoice(Settings):
    """A registered name, an OpenML id, or the path of one file or of many."""

    model_config = Settings.model_config | {"coerce_numbers_to_str": True}

    name: Name | None = None
    path: FilePath | None = None
    openml: Whole | None = None
    target: str | None = None
    features: str | None = None
    graph: FilePath | None = None
    source: str | None = None
    sha256: str | None = None
    # How a table is read.
    ignore: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | None = None
    dates: Literal["dmy", "mdy"] | None = None
    columns: dict[str, ColumnKind] = Field(default_factory=dict)
    missing: tuple[str, ...] = ()
    text_model: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            return {"path" if re.search("[./*]", entry) else "name": entry}
        return entry

    @model_validator(mode="after")
    def _is_complete(self) -> DatasetChoice:
        if self.is_registered:
            source(str(self.name))
        elif (self.path is None) == (self.openml is None):
            raise ValueError(
                "expected a dataset's name, {path: my.csv, target: column} or {openml: 61}"
            )
        return self

    @property
    def is_registered(self) -> bool:
        return self.model_fields_set == {"name"}

    @property
    def is_glob(self) -> bool:
        return bool(re.search(r"[*?]", self.path or ""))

    def reading(self) -> Reading:
        return Reading(**self.model_dump(include=set(_TABLE_KEYS), exclude_unset=True))

    def require_effect(self, taken: Collection[str], what: str) -> None:
        for key in sorted(self.model_fields_set - {*_GENERAL_KEYS, *taken}):
            raise InputError(f"'{key}' has no effect on {what}.")


_TABLE_KEYS = [field.name for field in fields(Reading) if field.name in DatasetChoice.model_fields]


def load_datasets(
    choice: DatasetChoice, folder: Path, data_dir: Path, progress: Progress, threads: int = 1
) -> list[Dataset]:
    """Paths are taken from `folder`."""
    if choice.is_registered:
        return [load_registered(str(choice.name), data_dir, progress)]
    if choice.path is None:
        with _naming(f"OpenML's dataset {choice.openml}", "could not be fetched"):
            dataset = _from_openml(choice, data_dir)
        return [_completed(dataset, choice, {}, folder, data_dir)]

    def load(name: str) -> Dataset:
        dataset, arrays = _from_file(choice, paths[name])
        dataset = replace(
            dataset, name=name, source=paths[name].name, sha256=sha256_of(paths[name])
        )
        return _completed(dataset, choice, arrays, folder, data_dir)

    paths = _files(choice, folder, data_dir)
    first, *others = paths  # The first alone, since it imports the readers.
    return [load(first), *in_threads(load, others, threads)]


@contextmanager
def _naming(what: object, failure: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(what) in str(error) else f"{what}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # Each parser has its own kinds.
        raise InputError(f"{what} {failure}: {str(error)[:300] or type(error).__name__}") from error


def _expanded(path: str, data_dir: Path) -> Path:
    return Path(path.replace("{data}", str(data_dir.resolve()))).expanduser()


def _files(choice: DatasetChoice, folder: Path, data_dir: Path) -> dict[str, Path]:
    pattern = _expanded(str(choice.path), data_dir)
    found = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
    matches = [pattern] if (folder / pattern).exists() else sorted(found)
    paths = [folder / match for match in matches if (folder / match).is_file()]
    if not paths:
        hint = "GARD is not public, so this needs your own copy. " * (choice.name == "gard")
        raise InputError(
            f"dataset.path: there is no file {folder / pattern}. {hint}"
            "The path is taken from the config's folder."
        )
    if len(paths) > 1 and (choice.name or choice.sha256):
        raise InputError(f"dataset: {len(paths)} files cannot share one name or sha256.")
    # The shortest of these that tells the files apart.
    stems = [formats.unpacked_name(path).stem for path in paths]
    within = [f"{path.parent.name}-{stem}" for path, stem in zip(paths, stems, strict=True)]
    options = stems, within, [path.name for path in paths], [str(match) for match in paths]
    names = next(names for names in options if len(set(names)) == len(paths))
    # A spreadsheet would take such a first character for a formula's.
    names = [choice.name or re.sub(r"^(?=[-=+@])", "_", name) for name in names]
    return dict(zip(names, paths, strict=True))


def _from_file(choice: DatasetChoice, path: Path) -> tuple[Dataset, Any]:
    with _naming(path, "cannot be read"):
        kind = formats.format_of(path)
    if kind:
        with _naming(path, f"is not a readable {kind.title} file"):
            choice.require_effect(kind.keys, f"the {kind.title} format")
            contents = kind.read(path, formats.Names(choice.features, choice.target))
            if contents.features is None and choice.graph is None:
                hint = suggest("X", contents.arrays, "It has")
                raise InputError(f"there is no array 'X'; name it as 'features'. {hint}")
            return as_dataset(contents, replace(choice.reading(), target=None)), contents.arrays
    if choice.target is None:
        if formats.unpacked_name(path).suffix.lower() in _TABLE_SUFFIXES:
            raise InputError(f"{path}: name its column of classes, as in 'target: label'.")
        raise InputError(
            f"{path} has an unknown format. sesam reads npz, npy, mat, ARFF and LIBSVM, and with "
            "a 'target', tables in CSV, xlsx and Parquet."
        )
    from sesam_cli.datasets.typed_table import from_file

    with _naming(path, "cannot be read"):
        choice.require_effect(_TABLE_KEYS, "a table")
        return from_file(path, choice.reading()), {}


def _from_openml(choice: DatasetChoice, data_dir: Path) -> Dataset:
    assert choice.openml is not None
    choice.require_effect(("openml", *formats.FORMATS[".arff"].keys), "it")
    contents, details = formats.openml(choice.openml, choice.target, data_dir)
    origin = f"https://www.openml.org/d/{choice.openml} (MD5 {details['md5_checksum']})"
    dataset = as_dataset(contents, replace(choice.reading(), target=None))
    name = choice.name or re.sub(r"^\W+", "", details["name"])
    return replace(dataset, name=name, source=origin, sha256=dataset.fingerprint)


def _completed(
    dataset: Dataset, choice: DatasetChoice, arrays: Any, folder: Path, data_dir: Path
) -> Dataset:
    if choice.sha256 and choice.sha256.lower() != dataset.sha256:
        raise InputError(f"{dataset.source} has the SHA-256 {dataset.sha256}, not {choice.sha256}.")
    dataset = replace(dataset, source=choice.source or dataset.source)
    if choice.graph is None:
        return dataset
    with _naming(f"dataset.graph '{choice.graph}'", "cannot be read"):
        edges = formats.array_called(arrays, choice.graph)
        if edges is None:
            path = folder / _expanded(choice.graph, data_dir)
            edges = read_graph(path, len(dataset.labels))
            dataset = replace(dataset, sha256=f"{dataset.sha256} {sha256_of(path)}")
        return replace(dataset, graph=as_adjacency(edges, len(dataset.labels)))
