"""The formats that researchers' data come in. Nothing here unpickles."""

import io
import re
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sesam_cli.errors import InputError, listing, suggest
from sesam_cli.tables import limits
from sesam_cli.tables.compressed import CODECS, codec_of

_LIBSVM_LINE = re.compile(r"(#.*\n)*[-+]?[\d.]+[ \t]+(qid|\d+):[-+\d.]")


class Contents(NamedTuple):
    features: Any  # An array, a sparse matrix or a DataFrame; None if there is only a graph.
    classes: Any  # Of each row.
    arrays: Mapping[str, Any] = {}  # All that the file has by name.


class Names(NamedTuple):
    """What the config calls the features and the target, if anything."""

    features: str | None
    target: str | None


def text_of(path: Path, most: int = int(limits.FILE_BYTES) + 1) -> str:
    with path.open("rb") as file:
        codec = codec_of(file.peek())
        unpacked = codec.open(file) if codec else file
        with io.TextIOWrapper(unpacked, "utf-8-sig", "replace") as decoded:
            text = decoded.read(most)
    _require_size(len(text))
    return text


def stream_of(path: Path) -> io.BytesIO:
    """For compiled parsers, which want bytes, with plain line ends and no byte order mark."""
    return io.BytesIO(text_of(path).encode())


def _require_size(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"it unpacks to over {limits.FILE_BYTES / 1e9} GB, which is the limit.")


def load_numpy(path: Path) -> Any:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_size(sum(member.file_size for member in archive.infolist()))
    return np.load(path, mmap_mode="r")


def _by_name(arrays: Mapping[str, Any], names: Names) -> Contents:
    def named(key: str, name: str | None, usual: list[str]) -> Any:
        found = (array_called(arrays, option) for option in ([name] if name else usual))
        array = next((array for array in found if array is not None), None)
        if array is None and (name or key == "target"):
            hint = suggest(name or usual[0], arrays, "It has")
            raise InputError(f"there is no array '{name or usual[0]}'; name it as '{key}'. {hint}")
        return array

    features = named("features", names.features, ["X", "x"])
    return Contents(features, named("target", names.target, ["y", "Y"]), arrays)


def array_called(arrays: Mapping[str, Any], name: str) -> Any:
    """Or the sparse matrix whose parts are NAME_data, NAME_indices, NAME_indptr and NAME_shape."""
    if f"{name}_indptr" not in arrays:
        return arrays.get(name)
    *parts, shape = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr", "shape"))
    return sparse.csr_array(tuple(parts), shape=tuple(shape))


def npz(path: Path, names: Names) -> Contents:
    return _by_name(load_numpy(path), names)


def npy(path: Path, names: Names) -> Contents:
    """The target is a second file beside it, or else the last column."""
    array = load_numpy(path)
    if names.target:
        return Contents(array, load_numpy(path.parent / names.target))
    if array.ndim != 2:
        raise InputError("name the file of its classes, as in 'target: y.npy'.")
    return Contents(array[:, :-1], array[:, -1])


def mat(path: Path, names: Names) -> Contents:
    from scipy.io import loadmat

    try:
        arrays = loadmat(path, squeeze_me=True, appendmat=False, spmatrix=False)
    except NotImplementedError as error:
        raise InputError("this is MATLAB's format 7.3. Save it with -v7.") from error
    return _by_name({name: a for name, a in arrays.items() if not name.startswith("__")}, names)


def arff(path: Path, names: Names) -> Contents:
    import arff as liac_arff
    import pandas as pd

    text = text_of(path).replace("\t", " ")
    # The parser knows no dates. Read as text, they are recognised like any table's.
    text = re.sub(r"""(?im)^(\s*@attribute +(?:'.*?'|".*?"|\S+) +)date\b.*$""", r"\1string", text)
    content = liac_arff.loads(text)
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    for name, kind in kinds.items():
        if kind != "STRING":
            frame[name] = frame[name].astype("category" if isinstance(kind, list) else float)
    target = names.target or [*kinds][-1]
    if target not in kinds:
        raise InputError(f"it has no attribute '{target}'. {suggest(target, kinds, 'It has')}")
    return Contents(frame.drop(columns=target), frame[target])


def libsvm(path: Path, names: Names) -> Contents:
    from sklearn.datasets import load_svmlight_file

    return Contents(*load_svmlight_file(stream_of(path)))


class Format(NamedTuple):
    title: str
    read: Callable[[Path, Names], Contents]
    keys: tuple[str, ...] = ()  # Those of a dataset's entry that it takes, beside the general ones.


_LIBSVM = Format("LIBSVM", libsvm)
FORMATS = {
    ".npz": Format("npz", npz, ("features", "target")),
    ".npy": Format("npy", npy, ("target",)),
    ".mat": Format("MATLAB", mat, ("features", "target")),
    ".arff": Format(
        "ARFF", arff, ("target", "ignore", "columns", "missing", "dates", "text_model")
    ),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), _LIBSVM),
}


def unpacked_name(path: Path) -> Path:
    is_packed = path.suffix.lower() in {codec.suffix for codec in CODECS}
    return path.with_suffix("") if is_packed else path


def format_of(path: Path) -> Format | None:
    """By its suffix; LIBSVM's files seldom have one. None for a table, or what is unknown."""
    if found := FORMATS.get(unpacked_name(path).suffix.lower()):
        return found
    return _LIBSVM if _LIBSVM_LINE.match(text_of(path, 4096)) else None


def openml(number: int, target: str | None, cache: Path) -> tuple[Contents, dict[str, str]]:
    """With OpenML's description of it. Once fetched, it is read from `cache`."""
    from sklearn.datasets import fetch_openml

    found = fetch_openml(
        data_id=number, data_home=cache, target_column=target or "default-target", n_retries=1
    )
    if found.target is None:
        raise InputError(f"it has no default target. Name one of {listing(found.feature_names)}.")
    return Contents(found.data, found.target), found.details
