"""The CPU engine: a member per thread, each trained by one fused, vectorised kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from sesam_cli.embedding.cpu_engine.kernel import Course, Rule, train_member
from sesam_cli.embedding.cpu_engine.layout import new_workspace, padded_features, weight_views
from sesam_cli.embedding.cpu_engine.simd import WIDE_REGISTERS
from sesam_cli.embedding.members import Member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import Training
from sesam_cli.machine import in_threads

RATE = 1.4e9 if WIDE_REGISTERS else 0.7e9  # Per thread, from benchmarks/training.py.


@dataclass(frozen=True)
class CpuEngine:
    threads: int
    name = "cpu"
    work_at_once = 0.0

    @property
    def rate(self) -> float:
        return RATE * self.threads

    def describe(self) -> str:
        return f"cpu ({self.threads} thread{'s' * (self.threads > 1)})"

    def train(
        self, members: Sequence[Member], trainings: Sequence[Training], monitor: Monitor
    ) -> list[Member]:
        features = padded_features(trainings[0].features)
        mean_weights = fmean(member.n_weights for member in members)

        def train_one(index: int) -> Member:
            member, course = members[index], as_course(trainings[index], features)
            space = new_workspace(member, max(course.batch_sizes))
            with monitor.doing(trainings[index].work() * member.n_weights / mean_weights) as done:
                losses = train_member(space, course, member.shuffle_key, monitor.stop_flag, done)
            return member.trained(weight_views(space), losses)

        # Largest first, so that the threads finish together.
        order = sorted(range(len(members)), key=lambda index: -members[index].n_weights)
        trained = dict(
            zip(order, in_threads(train_one, order, self.threads, monitor.stop), strict=True)
        )
        return [trained[index] for index in range(len(members))]


def as_course(training: Training, features: np.ndarray) -> Course:
    settings = training.settings
    rule = Rule(
        settings.learning_rate,
        settings.decay,
        settings.rho,
        settings.epsilon,
        settings.reconstruction_weight(training.features.shape[1]),
        settings.classification_weight,
    )
    return Course(
        features,
        training.labels.astype(np.int64),
        training.rows,
        settings.batch_sizes,
        np.array(training.kinds, np.int64),
        settings.epochs,
        rule,
    )
