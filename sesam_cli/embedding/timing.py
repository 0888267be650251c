"""How fast this machine's cores train an ensemble, from a moment of training on random rows.

No constant would do: the rate differs severalfold between processors, and with a member's size.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.embedding.members import new_member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import Training
from sesam_cli.embedding.settings import EnsembleSettings

LEAST_SECONDS = 0.1
MOST_BATCHES = 8


class Workload(NamedTuple):
    """What the rate depends on."""

    settings: EnsembleSettings
    kinds: tuple[int, ...]
    n_features: int
    n_rows: int
    n_labels: int


@cache
def timed_rate(engine: CpuEngine, workload: Workload) -> float:
    """How much `schedule.work` the engine does in a second, if other programs leave it alone."""
    # Loads the kernel. That may compile it, and on this thread Ctrl-C would have to wait.
    ThreadPoolExecutor(1).submit(_train, engine, workload._replace(n_features=1), 1).result()
    epochs = 1
    while (timing := _train(engine, workload, epochs))[1] < LEAST_SECONDS:
        epochs *= 3
    # The first use of fresh memory can take as long as the training.
    work, seconds = min(timing, _train(engine, workload, epochs))
    return engine.threads * work / seconds


def _train(engine: CpuEngine, workload: Workload, epochs: int) -> tuple[float, float]:
    """The work of a member of average widths, and the time that it takes of its core."""
    settings, kinds, n_features, n_rows, n_labels = workload
    middle = {key: (fmean(getattr(settings, key)),) * 2 for key in ("hidden", "bottleneck")}
    settings = settings.model_copy(update={**middle, "epochs": epochs})
    rows = np.arange(min(n_rows, MOST_BATCHES * settings.batch_size))
    # Bits differ enough to keep most units live, as real rows do. The kernel skips the others.
    bits = np.random.default_rng(0).integers(2, size=(len(rows), n_features), dtype=bool)
    labels = np.where(rows <= len(rows) * n_labels / n_rows, rows % 2, -1)
    training = Training(bits.astype(np.float32), labels, kinds, settings)
    count = min(engine.threads, settings.size)  # Cores share a cache, so they are timed together.
    members = [new_member(settings, n_features, 2, 0, 0, 0)] * count
    started = time.process_time()
    engine.train(members, [training] * count, Monitor())
    return training.work(), (time.process_time() - started) / count
