"""The line between a running engine and whoever waits for it."""

import threading

import numpy as np

from sesam_cli.errors import CancelledError


class Monitor:
    def __init__(self) -> None:
        self.stop_flag = np.zeros(1, np.bool_)  # An array, so that compiled code can watch it.
        self.work_done = 0.0
        self._lock = threading.Lock()

    def stop(self) -> None:
        self.stop_flag[0] = True

    def advance(self, work: float) -> None:
        """Count finished work, in `schedule.work` units; raise if told to stop."""
        if self.stop_flag[0]:
            raise CancelledError
        with self._lock:
            self.work_done += work
