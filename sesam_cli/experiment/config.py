"""An experiment's config file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from math import prod
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue, PlainValidator, field_validator, model_validator

from sesam_cli.datasets.choice import DatasetChoice
from sesam_cli.errors import InputError, suggest
from sesam_cli.evaluation.protocols import Budget, Protocol, Share
from sesam_cli.methods.named import METHODS, PAPER_METHODS
from sesam_cli.schema import Count, Name, Settings, Whole
from sesam_cli.yaml_settings import dotted, read_yaml, validated, with_assignments

PAPER_LABEL_COUNTS = (10, 20, 30, 40, 50)
PAPER_REPEATS = 30
MAX_TRIALS = 1_000_000
PROTOCOL_KEYS = ("seed", "test_share", "label_noise")

Group = dict[str, JsonValue]  # The stage that takes a key checks it.
ImportPath = Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]


def _random_labels(value: Any) -> Budget:
    if re.fullmatch(r"\d{1,9}|\d{0,2}(\.\d{1,9})?(?<=\d) ?%", str(value)):
        budget = Budget.parse(str(value))
        if budget.amount:
            return budget
    raise ValueError(
        f'expected a count such as 100, or a share such as "1%", but got {value!r:.40}'
    )


class StageKeys(Settings):
    """The keys that a config may set for all its methods."""

    scaling: JsonValue = None
    ensemble: Group = Field(default_factory=dict)
    graph: Group = Field(default_factory=dict)
    propagation: Group = Field(default_factory=dict)


class Variant(StageKeys):
    """An entry of a config's `methods`: a named method, changed or not, or anyone's estimator."""

    name: Name
    method: str | None = None
    transformer: ImportPath | None = None
    transformer_params: Group = Field(default_factory=dict)
    estimator: ImportPath | None = None
    params: Group = Field(default_factory=dict)
    supervised: bool | None = None
    version: int | str = 1

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _has_a_base(self) -> Variant:
        if self.base not in METHODS:
            hint = " Or say in 'method' which one it starts from." * bool(self.own_keys())
            raise ValueError(
                f"there is no method '{self.base}'. {suggest(self.base, METHODS)}{hint}"
            )
        return self

    @property
    def base(self) -> str:
        """Unless named: `orig`, for an entry with its own keys whose name suggests no other."""
        words = re.split(r"[\W_]+", self.name.lower())
        is_like = any(
            get_close_matches(word, METHODS.keys() - {"orig"}, cutoff=0.85) for word in words
        )
        is_new = self.name not in METHODS and self.own_keys() and not is_like
        return self.method or ("orig" if self.estimator or is_new else self.name)

    def own_keys(self) -> dict[str, Any]:
        given = dotted(self.model_dump(exclude_unset=True, exclude={"name", "method"}))
        return {
            k: v for k, v in given.items() if v is not None or k not in ("estimator", "transformer")
        }


class Config(StageKeys):
    dataset: Annotated[tuple[DatasetChoice, ...], Field(min_length=1)]
    methods: Annotated[tuple[Variant, ...], Field(min_length=1)] = Field(
        default_factory=lambda: tuple(Variant(name=name) for name in PAPER_METHODS)
    )
    labels_per_class: tuple[Count, ...] = ()
    labels: tuple[Annotated[Budget, PlainValidator(_random_labels)], ...] = ()
    splits: str | None = None
    test_share: Share = 0.0
    label_noise: Share = 0.0
    sweep: dict[str, Annotated[tuple[JsonValue, ...], Field(min_length=1)]] = Field(
        default_factory=dict
    )
    repeats: Count = PAPER_REPEATS
    first_repeat: Whole = 0
    seed: Whole = 0
    tsne: bool = False
    keep_predictions: bool = False

    @model_validator(mode="before")
    @classmethod
    def _budgets_are_swept_already(cls, values: Any) -> Any:
        if not isinstance(values.get("sweep"), dict):
            return values
        sweep = dotted(values["sweep"])
        budgets = {key: sweep.pop(key) for key in ("labels", "labels_per_class") if key in sweep}
        return values | budgets | {"sweep": sweep}

    @field_validator("dataset", "methods", "labels_per_class", "labels", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float | dict) else value

    @model_validator(mode="after")
    def _is_possible(self) -> Config:
        for name, count in Counter(variant.name for variant in self.methods).items():
            if count > 1:
                raise ValueError(
                    f"methods: '{name}' is there twice; give each variant its own name"
                )
        for key in "labels_per_class", "labels", "test_share":
            if self.splits and (getattr(self, key) or key in self.sweep):
                raise ValueError(
                    f"'{key}' has no effect beside splits, which name every row's part"
                )
        if not self.budgets():
            raise ValueError("labels_per_class: The list is too short")
        if self.trials_per_dataset() > MAX_TRIALS:
            raise ValueError(f"repeats: that makes over {MAX_TRIALS:,} trials")
        return self

    def budgets(self) -> list[Budget]:
        if self.splits:
            return [Budget("given")]
        is_chosen = self.labels or "labels_per_class" in self.model_fields_set
        counts = self.labels_per_class if is_chosen else PAPER_LABEL_COUNTS
        return sorted({*(Budget("per_class", count) for count in counts), *self.labels})

    def protocol(self) -> Protocol:
        return Protocol(**{key: getattr(self, key) for key in PROTOCOL_KEYS})

    def shared_keys(self) -> dict[str, Any]:
        return dotted(self.model_dump(exclude_unset=True, include=set(StageKeys.model_fields)))

    def trials_per_dataset(self) -> int:
        points = prod(map(len, self.sweep.values()))
        return len(self.methods) * points * len(self.budgets()) * self.repeats


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    config: Config
    assigned: tuple[str, ...] = ()  # The dotted keys that --set gave.

    @property
    def name(self) -> str:
        return self.path.stem


def config_from(
    values: Mapping[str, Any], path: Path, assignments: Iterable[str] = ()
) -> ConfigFile:
    if path.stem.casefold() == "report":
        raise InputError(f"{path}: 'report' is the report's folder. Rename the config.")
    assigned = dotted(with_assignments({}, assignments))
    # One way of choosing the labels, given by --set, replaces the file's.
    ways = {"labels_per_class", "labels", "splits"}
    kept = {k: v for k, v in values.items() if k not in ways or not ways & assigned.keys()}
    origin = f"{path} with --set" if assigned else str(path)
    return ConfigFile(
        path, validated(Config, with_assignments(kept, assignments), origin), (*assigned,)
    )


def load_configs(paths: Iterable[Path], assignments: Iterable[str] = ()) -> list[ConfigFile]:
    assignments = tuple(assignments)
    files: dict[str, ConfigFile] = {}
    for path in paths:
        first = files.setdefault(
            path.stem.casefold(), config_from(read_yaml(path), path, assignments)
        )
        if first.path.resolve() != path.resolve():
            raise InputError(f"{first.path} and {path} would share a results folder. Rename one.")
    return list(files.values())
