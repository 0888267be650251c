"""The one way in which sesam compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Compile with numba, free of the GIL, and cached wherever a cache can be written."""

    def decorate(function: Function) -> Function:
        jit: Any = numba.njit
        try:
            return jit(function, cache=True, nogil=True, error_model="numpy", **options)
        except RuntimeError:  # A read-only install, and a read-only home folder too.
            return jit(function, nogil=True, error_model="numpy", **options)

    return decorate


def helper(function: Function, inline: bool = False) -> Function:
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


def inlined(function: Function) -> Function:
    """A helper that LLVM merges into its caller."""
    return helper(function, inline=True)
