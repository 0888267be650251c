"""A user's file together with the labeller that has been taught its labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from sesam_cli.errors import InputError, suggest
from sesam_cli.features.blocks import Features
from sesam_cli.features.user_data import UserData
from sesam_cli.labelling.doubts import doubtful_labels
from sesam_cli.labelling.labeller import Labeller, Learner
from sesam_cli.labelling.quality import Quality
from sesam_cli.labelling.review import Triage
from sesam_cli.learners import auto
from sesam_cli.tables.answers import Answers, Review
from sesam_cli.tables.target import class_key, stand_in_for_blank

SUGGESTIONS = 10


@dataclass(frozen=True)
class Labelling:
    data: UserData
    labeller: Labeller
    method_name: str

    @classmethod
    def of(
        cls,
        data: UserData,
        method_name: str,
        named: Sequence[str] = (),
        shares: Mapping[str, float] | None = None,
        **options: Any,
    ) -> Labelling:
        """`named` are classes that may have no label yet. `options` are the labeller's."""
        target = data.target
        classes = {class_key(name): name for name in target.classes}
        for name in named:
            classes.setdefault(class_key(name), name.strip())
        for name in shares or ():
            if class_key(name) not in classes:
                known = suggest(name, classes.values(), "The classes") if classes else ""
                raise InputError(
                    f"--shares: '{name}' has no label. If it is a class, add --class. {known}"
                )
        shares = {classes[class_key(name)]: share for name, share in (shares or {}).items()}
        labeller = Labeller(data.features, classes=classes.values(), shares=shares, **options)
        rows = np.flatnonzero(target.labels >= 0)
        labeller.teach(rows, [target.classes[label] for label in target.labels[rows]])
        return cls(data, labeller, method_name)

    @cached_property
    def next_rows(self) -> np.ndarray:
        labeller = self.labeller
        if not isinstance(labeller.learner, auto.Auto):
            return labeller.suggest(SUGGESTIONS)
        chances = labeller.prediction.probabilities
        return labeller.selector.suggest_from(
            labeller.labels, SUGGESTIONS, labeller.points, chances
        )

    @cached_property
    def quality(self) -> Quality | None:
        return self.labeller.quality()

    @cached_property
    def baseline(self) -> Quality | None:
        return self.labeller.baseline()

    @property
    def is_set_aside(self) -> np.ndarray:
        """Rows whose label stays, but is not learnt: a typo, or a word for "no label"."""
        target = self.data.target
        return (target.given >= len(target.classes)) & (self.labeller.labels < 0)

    @property
    def is_given(self) -> np.ndarray:
        return self.is_set_aside | (self.labeller.labels >= 0)

    @cached_property
    def triage(self) -> Triage:
        """A confidence that is not calibrated vouches for no row."""
        labeller = self.labeller
        return Triage.of(labeller.prediction.confidence * labeller.is_calibrated, self.is_given)

    @cached_property
    def review(self) -> Review:
        doubts = doubtful_labels(self.labeller.labels, self.labeller.held_out)
        return Review(self.next_rows, dict(doubts), self.triage.doubtful)

    def answers(self, explain: bool = False) -> Answers:
        labeller, prediction = self.labeller, self.labeller.prediction
        target, classes = self.data.target, tuple(labeller.classes)
        labels = np.where(
            self.is_set_aside, target.given - len(target.classes) + len(classes), prediction.labels
        )
        return Answers(
            target.name,
            labels,
            classes + target.all_classes[len(target.classes) :],
            np.where(self.is_set_aside, 1, prediction.confidence),
            self.is_given,
            labeller.explanation() if explain else None,
            self.review,
        )


def choose_method(name: str, assignments: Sequence[str]) -> Callable[[Features, int], Learner]:
    """What prepares the named method for a table."""
    if name == "auto" and not assignments:
        return auto.prepare  # Without loading the bench.
    from sesam_cli.labelling.bench_methods import CrossValidated
    from sesam_cli.methods.named import named_method
    from sesam_cli.yaml_settings import with_assignments

    settings = with_assignments({}, assignments)
    named_method(name, settings)  # Refuses a wrong name or key before the table is read.
    return partial(CrossValidated, name, settings)


def require_unlabelled_rows(data: UserData) -> None:
    if (data.target.given >= 0).all():
        word = stand_in_for_blank(data.target)
        advice = (
            f"Most rows say '{word}': if that means no label, add --unlabelled {word}"
            if word
            else "Leave cells blank for sesam to fill, name a stand-in with --unlabelled, or add "
            "--save to keep a model for new rows."
        )
        raise InputError(
            f"Every row has a label in '{data.target.name}', so there is nothing to do. {advice}"
        )
