"""The CPU engine: a member per thread, each trained by one fused, vectorised kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sesam_cli.embedding.cpu_engine.kernel import Course, Rule, train_member
from sesam_cli.embedding.cpu_engine.layout import new_workspace, padded_features, weight_views
from sesam_cli.embedding.members import Member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import SUPERVISED, UNSUPERVISED, Training
from sesam_cli.machine import in_threads


@dataclass(frozen=True)
class CpuEngine:
    threads: int
    name = "cpu"

    def describe(self) -> str:
        return f"cpu ({self.threads} thread{'s' * (self.threads > 1)})"

    def train(
        self, members: Sequence[Member], training: Training, monitor: Monitor
    ) -> list[Member]:
        course = as_course(training)

        def train_one(index: int) -> Member:
            member = members[index]
            space = new_workspace(member, max(course.batch_sizes))
            train_member(space, course, member.shuffle_key, monitor.stop_flag)
            monitor.advance(training.work())
            return replace(member, layers=tuple(view.copy() for view in weight_views(space)))

        # Largest first, so that the threads finish together.
        order = sorted(range(len(members)), key=lambda index: -members[index].n_weights)
        trained = dict(
            zip(order, in_threads(train_one, order, self.threads, monitor.stop), strict=True)
        )
        return [trained[index] for index in range(len(members))]


def as_course(training: Training) -> Course:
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
        padded_features(training.features),
        training.labels.astype(np.int64),
        (training.rows(UNSUPERVISED), training.rows(SUPERVISED)),
        (training.batch_size(UNSUPERVISED), training.batch_size(SUPERVISED)),
        np.array(training.kinds, np.int64),
        settings.epochs,
        rule,
    )
