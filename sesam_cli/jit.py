"""The one way in which sesam compiles a function."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (sesam_cli[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Compile with numba, free of the GIL, and cached wherever a cache can be written."""

    def decorate(function: Function) -> Function:
        jit: Any = numba.njit
        # numba watches only the function's own file, but names its cache after the function.
        function.__qualname__ += f"_{_source_digest(function.__module__)}"
        try:
            return jit(function, cache=True, nogil=True, error_model="numpy", **options)
        except RuntimeError:  # A read-only install, and a read-only home folder too.
            return jit(function, nogil=True, error_model="numpy", **options)

    return decorate


@cache
def _source_digest(module: str) -> str:
    """Of a module and all of sesam that it imports, whose code and constants may be compiled in."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = _ROOT.joinpath(*name.split("."))
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if name not in sources and path.is_file():
            sources[name] = path.read_text("utf-8")
            for parent, names in _IMPORT.findall(sources[name]):
                waiting += [parent, *(f"{parent}.{word}" for word in re.findall(r"\w+", names))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]


def helper[Function: Callable[..., Any]](function: Function, inline: bool = False) -> Function:
    """Compile a function for compiled callers only. It cannot allocate or count references."""
    jit: Any = numba.njit
    return jit(
        function,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        forceinline=inline,
        _nrt=False,
    )


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that LLVM merges into its caller."""
    return helper(function, inline=True)
