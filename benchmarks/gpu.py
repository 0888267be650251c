"""How the paper's protocol is stacked on a GPU and, if there is one, how fast it trains.

    python benchmarks/gpu.py [DATASET ...]

Each dataset is random data of its shape, with as many repeats as `sesam run` trains at once.
"""

import sys
import time
from dataclasses import replace

import numpy as np

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.embedding.engines import choose_engine
from sesam_cli.embedding.ensemble import PASSES
from sesam_cli.embedding.members import new_member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import Training
from sesam_cli.embedding.settings import EnsembleSettings
from sesam_cli.embedding.stacks import GPU_PACE, plan_stacks
from sesam_cli.errors import span
from sesam_cli.report.paper.protocol import WIDTHS

PAPER, REPEATS, LABELS = EnsembleSettings(), 30, range(10, 51, 10)
MEMORY = 40 << 30


def first_batch(name):
    """The members and trainings of each call of the engine: ALT and `ae`, then the rest of SEQ."""
    rows, width, classes = SOURCES[name].shape
    features = np.random.default_rng(0).random((rows, width), np.float32)

    def training(schedule, per_class):
        labels = np.where(np.arange(rows) < per_class * classes, np.arange(rows) % classes, -1)
        return Training(features, labels, PASSES[schedule], PAPER)

    calls = [
        [training("unsupervised", 0), *(training("alt", n) for n in LABELS)],
        [training("seq", n) for n in LABELS],
    ]
    per_repeat = PAPER.size * sum(t.work() for call in calls for t in call)
    repeats = max(1, REPEATS // int(np.ceil(REPEATS * per_repeat / GPU_PACE.work_at_once)))
    members = [
        new_member(PAPER, width, classes, 0, repeat, index)
        for repeat in range(repeats)
        for index in range(PAPER.size)
    ]
    return repeats, [(members * len(call), [t for t in call for _ in members]) for call in calls]


def describe(members, trainings):
    stacks = plan_stacks(members, trainings, MEMORY, GPU_PACE)
    width = trainings[0].features.shape[1]
    padded = sum(len(s.indices) * sum(s.steps) * s.hidden * (width + s.bottleneck) for s in stacks)
    needed = sum(
        sum(PAPER.steps(*map(len, t.rows))) * m.hidden * (width + m.bottleneck)
        for m, t in zip(members, trainings, strict=True)
    )
    trips = " + ".join(span([s.steps[kind] for s in stacks]) for kind in range(2))
    heights = span([len(stack.indices) for stack in stacks])
    return f"{len(stacks)} stacks of {heights}, trips {trips}, {1 - needed / padded:.0%} padding"


def seconds_to_train(engine, members, trainings):
    """Two short runs of the same stacks tell the time of an epoch from the time to start."""

    def timed(epochs):
        settings = PAPER.model_copy(update={"epochs": epochs})
        pace = GPU_PACE._replace(stack_seconds=GPU_PACE.stack_seconds * epochs / PAPER.epochs)
        shorter = {t: replace(t, settings=settings) for t in set(trainings)}
        started = time.perf_counter()
        replace(engine, pace=pace).train(members, [shorter[t] for t in trainings], Monitor())
        return time.perf_counter() - started

    more = int(np.clip(2 * engine.rate / sum(t.work() for t in trainings) * PAPER.epochs, 2, 199))
    cold, warm = timed(1), timed(1)
    return cold + (timed(1 + more) - warm) / more * (PAPER.epochs - 1)


def main():
    engine, total = choose_engine(), 0
    for name in sys.argv[1:] or WIDTHS:
        repeats, calls = first_batch(name)
        print(f"{name}, {repeats} repeats at once:", "; then ".join(describe(*c) for c in calls))
        if engine.name == "keras":
            seconds = sum(seconds_to_train(engine, *call) for call in calls)
            rate = sum(t.work() for _, trainings in calls for t in trainings) / seconds
            total += seconds * REPEATS / repeats
            print(f"  {rate:.2g} updates/s; {seconds * REPEATS / repeats:.0f} s for 30 repeats")
    if total:
        print(f"Training in all: {total / 3600:.1f} hours (goal 2)")


if __name__ == "__main__":
    main()
