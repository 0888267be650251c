"""What this process may use of the machine, and how it spreads work over the cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import psutil
from threadpoolctl import ThreadpoolController

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def thread_count(jobs: int | None) -> int:
    """Threads for `jobs`: -1 or None is every core within the CPU quota and affinity mask."""
    if jobs is not None and jobs > 0:
        return jobs
    return max(1, joblib.cpu_count() + 1 + (jobs or -1))


def memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # Absent, or "max".
            limits.append(int(Path(path).read_text()))
    return min(limits)


def in_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    on_error: Callable[[], object] | None = None,
) -> list[Result]:
    """Map over threads. After an error or Ctrl-C, `on_error` may cut the running calls short."""
    items = list(items)
    if len(items) < 2 and on_error is None:
        return [function(item) for item in items]
    pool, wait = ThreadPoolExecutor(threads), True
    try:
        return list(pool.map(function, items))
    except BaseException as error:
        if on_error:
            on_error()
        else:  # Calls that cannot be cut short must not hold up Ctrl-C.
            wait = not isinstance(error, KeyboardInterrupt)
        raise
    finally:
        pool.shutdown(wait, cancel_futures=True)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # Takes milliseconds, so it is made once.


def limited_threads(threads: int) -> AbstractContextManager[Any]:
    """Caps BLAS and OpenMP. Work that is already spread over threads asks for 1."""
    return _thread_pools().limit(limits=threads)
