"""A further process that runs batches, since small trials spend most of their time in Python.

It is a plain child on two pipes. multiprocessing's would import the user's script again, and
would live on after `kill -9`; this one ends as soon as its parent's pipe closes.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from sesam_cli.datasets.dataset import Dataset
from sesam_cli.embedding.engines import choose_engine
from sesam_cli.experiment.batches import Batch
from sesam_cli.experiment.trials import Deliver, Outcome, TrialRunner
from sesam_cli.methods.cost import check
from sesam_cli.methods.method import Method
from sesam_cli.methods.stage import Shape


class Worker:
    def __init__(self, threads: int, coming: Sequence[Method] = ()) -> None:
        """It loads what the `coming` methods need before it says that it is ready."""
        environment = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "OMP_NUM_THREADS": str(threads),
        }
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            start_new_session=True,  # Ctrl-C is for the parent.
        )
        self._dataset: Dataset | None = None
        _send((threads, coming), self._process.stdin)

    def receive(self) -> Any:
        """Its next message. The first says that it is ready."""
        try:
            return pickle.load(self._process.stdout)
        except EOFError, pickle.UnpicklingError:
            status = self._process.wait()
            raise ChildProcessError(f"the process that ran it ended with status {status}") from None

    def run(self, dataset: Dataset, batch: Batch, deliver: Deliver) -> Outcome:
        """As `TrialRunner.run`."""
        _send((None if dataset is self._dataset else dataset, batch), self._process.stdin)
        self._dataset = dataset
        while True:
            is_last, outcome = self.receive()
            if is_last:
                return outcome
            deliver(outcome)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def _send(message: object, pipe: Any) -> None:
    with suppress(BrokenPipeError):  # Reading the other pipe shows that the process has gone.
        pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()


def _serve() -> None:
    # What a plug-in reads or prints must not get among the messages.
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    threads, coming = requests.get()
    for method in coming:
        with suppress(ValueError):  # Only the imports matter.
            check(method, Shape(rows=1000, features=2, classes=2, labels=2))
    runner = TrialRunner(choose_engine("cpu", threads))
    dataset: Any = None
    _send("ready", replies)
    while True:
        new_dataset, batch = requests.get()
        dataset = new_dataset or dataset
        rest = runner.run(dataset, batch, lambda outcome: _send((False, outcome), replies))
        _send((True, rest), replies)


if __name__ == "__main__":
    _serve()
