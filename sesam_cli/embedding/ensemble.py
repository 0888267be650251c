"""Training ensembles under each schedule, with no member trained twice."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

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
_CONSTANT = (
    "The embedding is the same for every row, since no bottleneck unit is alive, so answers based "
    "on it mean nothing. Use more members, a lower ensemble.learning_rate, or another method."
)


class Key(NamedTuple):
    """Equal for two ensembles if the smaller is a prefix of the larger."""

    settings: EnsembleSettings
    schedule: Schedule
    draw: tuple[int, bytes]  # The repeat, and the labels that are seen.


class Order(NamedTuple):
    """An ensemble that is wanted. The unsupervised schedule ignores the labels."""

    settings: EnsembleSettings
    schedule: Schedule
    labels: np.ndarray
    repeat: int = 0

    def key(self) -> Key:
        labels = b"" if self.schedule == "unsupervised" else self.labels.tobytes()
        return Key(self.settings.of_one_member(), self.schedule, (self.repeat, labels))

    def start(self) -> Order:
        """The ensemble from which SEQ goes on."""
        return self._replace(schedule="unsupervised")


@dataclass
class Trainer:
    """Trains ensembles on one matrix of features in [0, 1], and keeps the latest that were ordered.

    A smaller ensemble is a prefix of a larger one, and the unsupervised ensemble serves every
    set of labels.
    """

    features: np.ndarray
    n_classes: int
    engine: Engine
    seed: int
    monitor: Monitor = field(default_factory=Monitor)
    _trained: dict[Key, list[Member]] = field(default_factory=dict)

    def members(self, order: Order) -> list[Member]:
        if len(self._trained.get(order.key(), ())) < order.settings.size:
            self.train([order])
        members = self._trained[order.key()][: order.settings.size]
        some = self.features[:: 1 + len(self.features) // 200]
        if np.ptp(some, axis=0).any() and not any(_varies(member, some) for member in members):
            warnings.warn(_CONSTANT, RuntimeWarning, stacklevel=2)
        return members

    def train(self, orders: Sequence[Order]) -> None:
        """Train several ensembles in one go, which is what fills a GPU."""
        self._forget_all_but(orders)
        self._extend([order.start() if order.schedule == "seq" else order for order in orders])
        self._extend(orders)

    def _forget_all_but(self, orders: Sequence[Order]) -> None:
        """What shares a repeat and labels with an order may be asked for next."""
        near = {(o.repeat, labels) for o in orders for labels in (o.labels.tobytes(), b"")}
        self._trained = {key: found for key, found in self._trained.items() if key.draw in near}

    def _extend(self, orders: Sequence[Order]) -> None:
        largest = {o.key(): o for o in sorted(orders, key=lambda order: order.settings.size)}

        @cache  # All label counts of a repeat start from the same weights.
        def untrained(settings: EnsembleSettings, repeat: int, index: int) -> Member:
            shape = self.features.shape[1], self.n_classes
            return new_member(settings, *shape, self.seed, repeat, index)

        keys, starts, trainings = [], [], []
        for key, order in largest.items():
            training = Training(self.features, order.labels, PASSES[key.schedule], key.settings)
            for index in range(len(self._trained.setdefault(key, [])), order.settings.size):
                keys.append(key)
                trainings.append(training)
                if order.schedule == "seq":
                    starts.append(self._trained[order.start().key()][index])
                else:
                    starts.append(untrained(key.settings, order.repeat, index))
        trained = self.engine.train(starts, trainings, self.monitor) if starts else []
        for key, member in zip(keys, trained, strict=True):
            self._trained[key].append(member)


def _varies(member: Member, features: np.ndarray) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.ptp(member.embed(features), axis=0).any())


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
