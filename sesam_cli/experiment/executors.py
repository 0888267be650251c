"""Where batches run: what an executor is, and the one that uses this machine."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

from sesam_cli.datasets.dataset import Dataset
from sesam_cli.embedding.engines import Engine, choose_engine
from sesam_cli.experiment.batches import Batch, Unit
from sesam_cli.experiment.trials import Deliver, Outcome, TrialRunner
from sesam_cli.experiment.worker import Worker
from sesam_cli.machine import memory_bytes
from sesam_cli.methods.method import Method

BATCH_WORK = 1.5e8  # A tenth of a second, which dwarfs the cost of handing it over and storing it.
WORK_PER_PROCESS = 2e9  # With less to do, a process would still be starting at the end.
EARLY_PROCESSES = 3  # Started before it is known whether they are needed.


class Executor(Protocol):
    batch_work: float  # How much it wants at once.

    def describe(self) -> str: ...

    def capacity(self) -> int:
        """How many batches to have under way."""

    def submit(self, dataset: Dataset, batch: Batch, deliver: Deliver) -> Future[Outcome]:
        """Parts of the outcome may come early, through `deliver`, from any thread."""

    def partial_work(self) -> float:
        """Work done inside batches that have not finished, where that is known."""

    def news(self) -> list[str]:
        """What has gone wrong with it since it was last asked."""

    def close(self) -> None:
        """Abandon what is under way, without waiting for it."""


class LocalExecutor:
    """Batches run off the main thread, so that Ctrl-C and the time limit act at once."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.batch_work = engine, engine.work_at_once or BATCH_WORK
        self._runners: list[TrialRunner] = []
        self._workers: list[Worker] = []
        self._idle: SimpleQueue[TrialRunner | Worker] = SimpleQueue()
        self._threads = ThreadPoolExecutor(1)

    def warm_up(self, methods: Sequence[Method]) -> None:
        """Have some processes load these methods' libraries while this one reads the datasets."""
        if methods and self._engine.name == "cpu":
            count = min(self._engine.threads - 1, EARLY_PROCESSES)
            unlike = {tuple(step.kind for step in m.steps.values()): m for m in methods}
            self._workers = [Worker(1, [*unlike.values()]) for _ in range(count)]

    def start(self, units: Sequence[Unit]) -> None:
        engine, count = self._engine, 1
        if engine.name == "cpu" and not engine.work_at_once:
            count = _processes(engine.threads, units)
            engine = choose_engine("cpu", engine.threads // count)
        # With a device, one batch trains on it while another has the cores.
        self._runners = [TrialRunner(engine) for _ in range(2 if engine.work_at_once else 1)]
        while len(self._workers) > (count - 1) * (engine.threads == 1):
            self._workers.pop().stop()
        self._workers += [Worker(engine.threads) for _ in range(count - 1 - len(self._workers))]
        self._threads = ThreadPoolExecutor(len(self._runners) + len(self._workers))
        for runner in self._runners:
            self._idle.put(runner)
        for worker in self._workers:
            threading.Thread(target=self._enlist, args=[worker], daemon=True).start()

    def _enlist(self, worker: Worker) -> None:
        with suppress(ChildProcessError):  # The others do its share.
            worker.receive()
            self._idle.put(worker)

    def describe(self) -> str:
        processes = f", in {len(self._workers) + 1} processes" * bool(self._workers)
        return self._engine.describe() + processes

    def capacity(self) -> int:
        return 2 * (len(self._runners) + len(self._workers))

    def submit(self, dataset: Dataset, batch: Batch, deliver: Deliver) -> Future[Outcome]:
        return self._threads.submit(self._run, dataset, batch, deliver)

    def _run(self, dataset: Dataset, batch: Batch, deliver: Deliver) -> Outcome:
        lane = self._idle.get()
        try:
            return lane.run(dataset, batch, deliver)
        finally:
            if isinstance(lane, TrialRunner) or lane.is_alive():
                self._idle.put(lane)

    def partial_work(self) -> float:
        return sum(runner.monitor.work_so_far() for runner in self._runners)

    def news(self) -> list[str]:
        return []

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for runner in self._runners:
            runner.monitor.stop()
        for worker in self._workers:
            worker.stop()


def _processes(cores: int, units: Sequence[Unit]) -> int:
    """As many as it takes to fill the cores, if there is the work and the memory for them."""
    steps = (step for unit in units for task in unit.tasks for step in task.method.steps.values())
    if not units or any(str(step.kind).startswith("__main__.") for step in steps):
        return 1  # No other process could import that.
    needs = [unit.needs for unit in units]
    work = sum(need.work for need in needs)
    busy = sum(need.work * min(need.threads, cores) for need in needs) / work
    with_memory = memory_bytes() / 2 / max(need.memory for need in needs)
    most = int(max(1, min(cores / round(busy), with_memory, len(units), work / WORK_PER_PROCESS)))
    return cores // -(-cores // most)  # Each with as many threads.
