"""The line between a running engine and whoever waits for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sesam_cli.errors import CancelledError


class Monitor:
    def __init__(self) -> None:
        self.stop_flag = np.zeros(1, np.bool_)  # An array, so that compiled code can watch it.
        self.work_done = 0.0
        self._under_way: dict[int, tuple[float, np.ndarray]] = {}
        self._lock = threading.RLock()

    def stop(self) -> None:
        self.stop_flag[0] = True

    def advance(self, work: float) -> None:
        """Count finished work, in `schedule.work` units; raise if told to stop."""
        if self.stop_flag[0]:
            raise CancelledError
        with self._lock:
            self.work_done += work

    @contextmanager
    def doing(self, work: float) -> Iterator[np.ndarray]:
        """Yields an array in which compiled code keeps the share of `work` that it has done."""
        share = np.zeros(1)
        with self._lock:
            self._under_way[id(share)] = work, share
        try:
            yield share
        finally:
            with self._lock:
                del self._under_way[id(share)]
                self.advance(work * share[0])

    def work_so_far(self) -> float:
        """With the finished part of what is under way."""
        with self._lock:
            parts = (work * share[0] for work, share in self._under_way.values())
            return float(self.work_done + sum(parts))
