"""What is stored: an experiment's plan, and a row for each trial."""

import hashlib
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import Field

from sesam_cli.methods.settings import Method
from sesam_cli.schema import Count, NonNegative, Settings, Whole

Score = Annotated[float, Field(ge=0, le=1)]


class DatasetFacts(Settings):
    name: str
    fingerprint: str
    rows: Count
    features: Count
    classes: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.features, len(self.classes)


class TrialKey(NamedTuple):
    settings: str
    labels_per_class: int
    repeat: int


class Plan(Settings):
    """Every trial that an experiment consists of."""

    dataset: DatasetFacts
    seed: Whole
    labels_per_class: tuple[Count, ...]
    repeats: tuple[Whole, ...]
    tsne: bool
    methods: dict[str, Method]

    def settings_keys(self) -> dict[str, str]:
        """For each method, a hash of all that changes its answers: data, seed and settings."""
        prefix = f"{self.dataset.fingerprint} {self.seed} "
        # The letter stops a spreadsheet reading it as a number.
        return {
            name: "s" + hashlib.sha256((prefix + method.identity()).encode()).hexdigest()[:15]
            for name, method in self.methods.items()
        }

    def conflict(self, other: "Plan") -> str | None:
        """What stops the two plans' trials from being pooled, if anything."""
        if self.dataset != other.dataset:
            return "their data"
        if self.seed != other.seed:
            return f"their seeds ({self.seed} and {other.seed})"
        for name, method in self.methods.items():
            ours, theirs = method.identity(), other.methods.get(name, method).identity()
            if ours != theirs:
                return f"the settings of '{name}' ({ours} and {theirs})"
        return None

    def trials(self) -> Iterator[tuple[str, TrialKey]]:
        """Repeat by repeat, so that a stopped run is a smaller balanced experiment."""
        keys = self.settings_keys()
        for repeat in self.repeats:
            for count in self.labels_per_class:
                for name, key in keys.items():
                    yield name, TrialKey(key, count, repeat)


class Trial(Settings):
    """A row of trials.csv."""

    dataset: str
    method: str
    labels_per_class: Count
    repeat: Whole
    f_measure: Score
    accuracy: Score
    embedding_size: Count
    unreached: Whole
    seconds: NonNegative
    f_measure_first_class: Score
    silhouette: float | None = None
    engine: str
    settings: Annotated[str, Field(pattern=r"^s[0-9a-f]{15}$")]

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.settings, self.labels_per_class, self.repeat)


class TsneMap(Settings):
    """Every row's place in a 2-D map of one trial's representation, and its true class."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    labels: tuple[Whole, ...]
