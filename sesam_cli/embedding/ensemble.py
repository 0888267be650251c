"""Training ensembles under each schedule, with no member trained twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sesam_cli.embedding.engines import Engine
from sesam_cli.embedding.members import Member, new_member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import SUPERVISED, UNSUPERVISED, Training
from sesam_cli.embedding.settings import EnsembleSettings, Schedule
from sesam_cli.errors import DivergedError
from sesam_cli.machine import in_threads, limited_threads

# The passes of an epoch. SEQ starts from the unsupervised ensemble; the others start afresh.
PASSES: dict[Schedule, tuple[int, ...]] = {
    "alt": (UNSUPERVISED, SUPERVISED),
    "unsupervised": (UNSUPERVISED,),
    "seq": (SUPERVISED,),
}


@dataclass
class Trainer:
    """Trains the ensembles of one repeat on one matrix of features in [0, 1].

    It keeps what it has trained: a smaller ensemble is a prefix of a larger one, and the
    unsupervised ensemble serves every set of labels.
    """

    features: np.ndarray
    n_classes: int
    engine: Engine
    seed: int
    repeat: int = 0
    monitor: Monitor = field(default_factory=Monitor)
    _labels: np.ndarray = field(default_factory=lambda: np.empty(0))
    _trained: dict[tuple[Schedule, EnsembleSettings], list[Member]] = field(default_factory=dict)

    def members(
        self, settings: EnsembleSettings, schedule: Schedule, labels: np.ndarray
    ) -> list[Member]:
        if not np.array_equal(labels, self._labels):
            self._labels = labels.copy()
            self._trained = {k: v for k, v in self._trained.items() if k[0] == "unsupervised"}
        trained = self._trained.setdefault((schedule, settings.of_one_member()), [])
        if len(trained) < settings.size:
            if schedule == "seq":
                start = self.members(settings, "unsupervised", labels)[len(trained) :]
            else:
                shape = self.features.shape[1], self.n_classes
                indices = range(len(trained), settings.size)
                start = [new_member(settings, *shape, self.seed, self.repeat, i) for i in indices]
            training = Training(self.features, labels, PASSES[schedule], settings)
            trained += self.engine.train(start, training, self.monitor)
        return trained[: settings.size]


def embed(members: Sequence[Member], features: np.ndarray, threads: int) -> np.ndarray:
    """The members' embeddings side by side. One BLAS thread each keeps the bits repeatable."""
    ends = np.cumsum([member.bottleneck for member in members])
    codes = np.empty((len(features), ends[-1]), np.float32)

    def fill(index: int) -> None:
        member = members[index]
        with np.errstate(all="ignore"):
            code = member.embed(features)
        if not all(np.abs(values).max() < 1e15 for values in (code, *member.layers)):
            raise DivergedError(f"member {index} diverged; lower ensemble.learning_rate")
        codes[:, ends[index] - member.bottleneck : ends[index]] = code

    with limited_threads(1):
        in_threads(fill, range(len(members)), threads)
    return codes
