"""What is stored: the plan for each dataset, and a row for each trial."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, JsonValue, model_validator

from sesam_cli.evaluation.protocols import Budget, Protocol
from sesam_cli.methods.method import Method
from sesam_cli.schema import Count, NonNegative, Settings, Whole

Score = Annotated[float, Field(ge=0, le=1)]


class DatasetFacts(Settings):
    name: str
    fingerprint: str
    rows: Whole
    features: Whole
    classes: tuple[str, ...]
    source: str = ""
    sha256: str = ""  # Of each of its files.

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.features, len(self.classes)


class Conditions(Settings):
    """All that changes a trial's answers, but for its budget and repeat."""

    data: str
    protocol: Protocol
    method: Method

    def key(self) -> str:
        protocol = self.protocol.model_dump_json(exclude_defaults=True)
        text = f"{self.data} {protocol} {self.method.identity()}"
        # The letter stops a spreadsheet reading it as a number.
        return "s" + hashlib.sha256(text.encode()).hexdigest()[:15]


class TrialKey(NamedTuple):
    settings: str
    budget: Budget
    repeat: int


class SweepPoint(Settings):
    method: str
    values: dict[str, JsonValue]


def swept_name(method: str, values: Mapping[str, Any]) -> str:
    """Free of commas, so that it can stand in a list of names."""
    spelled = " ".join(f"{key}={value}" for key, value in values.items()).replace(",", "")
    return f"{method}[{spelled}]" if values else method


class Plan(Settings):
    """Every trial on one dataset."""

    dataset: DatasetFacts
    protocol: Protocol = Protocol()
    budgets: tuple[Budget, ...]
    repeats: tuple[Whole, ...]
    tsne: bool = False
    keep_predictions: bool = False
    methods: dict[str, Method]
    sweep: dict[str, SweepPoint] = {}  # noqa: RUF012

    def protocol_of(self, name: str) -> Protocol:
        values = self.sweep[name].values if name in self.sweep else {}
        swept = {key: value for key, value in values.items() if key in Protocol.model_fields}
        return self.protocol.model_copy(update=swept)

    def conditions(self) -> dict[str, Conditions]:
        return {
            name: Conditions(
                data=self.dataset.fingerprint, protocol=self.protocol_of(name), method=method
            )
            for name, method in self.methods.items()
        }

    def conflict(self, other: Plan) -> str | None:
        """What stops the two plans' trials from being pooled, if anything."""
        ours, theirs = ((d.name, d.fingerprint, d.classes) for d in (self.dataset, other.dataset))
        if ours != theirs:
            return "their data"
        for key, value in self.protocol:
            if value != (other_value := getattr(other.protocol, key)):
                return f"their {'seeds' if key == 'seed' else key} ({value} and {other_value})"
        for name, method in self.methods.items():
            twin = other.methods.get(name, method)
            if method.identity() != twin.identity():
                first, second = method.settings(), twin.settings()
                keys = [key for key in first | second if first.get(key) != second.get(key)]
                changes = [f"{key}: {first.get(key)} and {second.get(key)}" for key in keys]
                return f"the settings of '{name}' ({'; '.join(changes) or 'its code'})"
        return None

    def trials(self) -> Iterator[tuple[str, TrialKey]]:
        """Repeat by repeat, so that a stopped run is a smaller balanced experiment."""
        keys = {name: conditions.key() for name, conditions in self.conditions().items()}
        for repeat in self.repeats:
            for budget in self.budgets:
                for name, key in keys.items():
                    yield name, TrialKey(key, budget, repeat)


class Trial(Settings):
    """A row of trials.csv."""

    dataset: str
    method: str
    labels_per_class: Count | None = None
    labels: Annotated[str, Field(pattern=r"^(given|\d+|[\d.e-]+%)$")] | None = None
    repeat: Whole
    f_measure: Score
    accuracy: Score
    macro_f: Score | None = None
    balanced_accuracy: Score | None = None
    auc: Score | None = None
    log_loss: NonNegative | None = None
    calibration_error: NonNegative | None = None
    embedding_size: Whole
    unreached: Whole
    seconds: NonNegative
    f_measure_first_class: Score
    silhouette: float | None = None
    engine: str
    settings: Annotated[str, Field(pattern=r"^s[0-9a-f]{15}$")]

    @model_validator(mode="after")
    def _has_one_budget(self) -> Trial:
        if (self.labels is None) == (self.labels_per_class is None):
            raise ValueError("expected either labels_per_class or labels")
        return self

    @property
    def budget(self) -> Budget:
        if self.labels_per_class is not None:
            return Budget("per_class", self.labels_per_class)
        return Budget.parse(str(self.labels))

    @staticmethod
    def columns_for(budget: Budget) -> dict[str, Any]:
        if budget.kind == "per_class":
            return {"labels_per_class": int(budget.amount)}
        return {"labels": str(budget)}

    @property
    def map_file(self) -> str:
        return f"tsne/{self.settings}-{self.budget.slug}.json"

    @property
    def predictions_file(self) -> str:
        return f"predictions/{self.settings}-{self.budget.slug}-{self.repeat}.npz"


class TsneMap(Settings):
    """Each seen row's place in a 2-D map of one trial's representation, and its true class."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    labels: tuple[Whole, ...]
    labelled: tuple[Whole, ...] | None = None  # Positions in the map. Format 1 has none.


class Predictions(NamedTuple):
    """One trial's question and answer. Rows are positions in the dataset."""

    labelled: np.ndarray
    given: np.ndarray  # The labels that were shown, noise included.
    scored: np.ndarray
    truth: np.ndarray  # These three are of the scored rows.
    predicted: np.ndarray
    probabilities: np.ndarray
