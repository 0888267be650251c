"""Importing the code that a config names. Nowhere else can a config make code run."""

import hashlib
import importlib
import inspect
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from sesam_cli.errors import InputError

# A results folder records these packages' versions, and an upgrade retires no trial.
_VERSIONED = ("sesam_cli", "sklearn")


class Plugin(NamedTuple):
    code: Callable[..., Any]
    source: str  # A hash of the files that it is written in.


def is_import_path(kind: object) -> bool:
    return isinstance(kind, str) and "." in kind


def parameters_of(code: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what only a type checker imports."""
    return inspect.signature(code, annotation_format=Format.FORWARDREF).parameters


def load(path: str) -> Plugin:
    module_name, _, name = path.rpartition(".")
    try:
        module = importlib.import_module(module_name)
        code = getattr(module, name)
        parameters_of(code)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {path}: {_with_place(error)}") from error
    return Plugin(code, _source_hash(module, code))


def _with_place(error: BaseException) -> str:
    """With the last line of a module's top level that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


@cache  # The files may change later, but the code that runs is the code that was imported.
def _source_hash(module: ModuleType, code: Callable[..., Any]) -> str:
    """Of its own module, and of those that this uses in turn, installed libraries aside."""
    package = module.__name__.partition(".")[0]
    if package in _VERSIONED:
        return ""
    waiting, sources = [module, inspect.getmodule(code) or module], {}
    while waiting:
        current = waiting.pop()
        if current.__name__ not in sources:
            sources[current.__name__] = _text_of(current)
            used = filter(None, map(_module_of, list(vars(current).values())))
            waiting += [other for other in used if _is_users_own(other)]
    if not sources[module.__name__]:  # Typed into a notebook.
        sources[module.__name__] = _text_of(code)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]


def _module_of(value: object) -> ModuleType | None:
    is_code = inspect.isclass(value) or inspect.isfunction(value) or inspect.ismodule(value)
    return inspect.getmodule(value) if is_code else None


def _is_users_own(module: ModuleType) -> bool:
    path = getattr(module, "__file__", None)
    is_installed = (
        not path
        or "-packages" in path
        or module.__name__.partition(".")[0] in (*sys.stdlib_module_names, *_VERSIONED)
    )
    return not is_installed


def _text_of(thing: Any) -> str:
    with suppress(OSError, TypeError):  # Compiled, or with no file.
        return inspect.getsource(thing)
    return ""


def constructed(make: Callable[..., Any], params: Mapping[str, Any], seed: int, needed: str) -> Any:
    """A scikit-learn object that has the `needed` method, with any unset random_state seeded."""
    name = getattr(make, "__name__", make)
    try:
        made = make(**params)
    except Exception as error:
        raise InputError(f"Cannot make {name}: {type(error).__name__}: {error}") from error
    if not hasattr(made, needed):
        raise InputError(f"{name} has no {needed} method")
    if hasattr(made, "get_params"):
        unset = [key for key, value in made.get_params().items() if value is None]
        made.set_params(**{key: seed for key in unset if key.rpartition("__")[2] == "random_state"})
    return made
