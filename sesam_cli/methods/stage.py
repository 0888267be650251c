"""What a stage is: a function, and what it declares about itself."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from pydantic import create_model

from sesam_cli.embedding.engines import Engine
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.timing import Workload
from sesam_cli.evaluation.prediction import Prediction
from sesam_cli.graph.neighbours import Neighbours
from sesam_cli.methods.plugins import parameters_of
from sesam_cli.schema import Settings
from sesam_cli.seeds import Stream, generator
from sesam_cli.yaml_settings import dotted, grouped, validated


@dataclass(frozen=True)
class Context:
    """What a stage is told, besides its input and its settings."""

    n_classes: int
    engine: Engine
    seed: int
    monitor: Monitor
    search: Callable[[np.ndarray, int, int], Neighbours]
    graph: Any  # The one that came with the dataset, if any.
    findings: dict[Hashable, Any]  # What stages have found out, for as long as the workbench lasts.
    labels: np.ndarray  # -1 where there is none; everywhere, unless the stage sees labels.
    repeat: int = 0  # Always 0, unless the stage is random.

    def random_state(self) -> int:
        return int(generator(self.seed, Stream.ESTIMATOR, self.repeat).integers(2**31))


class Fitted(NamedTuple):
    """What a method's last stage returns."""

    prediction: Prediction
    predict: Callable[[Any], Prediction]  # For new rows, given as the features were.
    has_probabilities: bool = True  # False: they are only ones and zeros.


class Shape(NamedTuple):
    """All that is known of a stage's input before it runs."""

    rows: int
    features: int
    classes: int
    labels: int
    has_graph: bool = False


class Cost(NamedTuple):
    work: float = 0  # In weight updates of an ensemble, or the time that they take.
    memory: float = 0  # In bytes.
    threads: int = 1  # How many it keeps busy.
    width: int | None = None  # Of its output, if that differs.
    # Further work, and the bytes that it leaves to be kept. Of equal keys, the largest serves all.
    shared: Mapping[Hashable, tuple[float, float]] = {}
    workload: Workload | None = None  # If it trains an ensemble.


def keys(**fields: Any) -> type[Settings]:
    """A stage's config keys: each a (type, default), or a group of further keys."""
    declared: dict[str, Any] = {
        key: entry if isinstance(entry, tuple) else (entry, entry.model_construct())
        for key, entry in fields.items()
    }
    return create_model("Keys", __base__=Settings, **declared)


def arguments_of(function: Callable[..., Any]) -> type[Settings]:
    """A group of keys from the annotations and defaults of one of sesam's own functions."""
    arguments = parameters_of(function).values()
    return keys(
        **{a.name: (a.annotation, a.default) for a in arguments if a.default is not a.empty}
    )


class PassedOn(Settings):
    """A group of keys that someone else's code checks, and has its own defaults for."""

    model_config = Settings.model_config | {"extra": "allow"}

    @classmethod
    def accepted(cls) -> list[str] | None:
        """None: any."""
        raise NotImplementedError


def passed_to(code: Callable[..., Any] | str, skipped: int = 0) -> type[PassedOn]:
    """The arguments of someone else's code, past the first few. A path is imported late."""

    class Arguments(PassedOn):
        @classmethod
        @cache
        def accepted(cls) -> list[str] | None:
            function = resolve_name(code) if isinstance(code, str) else code
            arguments = list(parameters_of(function).values())[skipped:]
            is_open = any(argument.kind == argument.VAR_KEYWORD for argument in arguments)
            return None if is_open else [argument.name for argument in arguments]

    return Arguments


@dataclass(frozen=True)
class Stage:
    """Its functions are given `settings`, an instance of `keys`."""

    run: Callable[[Context, Any, Any], Any]  # (context, the last stage's output, settings)
    keys: type[Settings] = Settings
    cost: Callable[[Shape, Any], Cost] = lambda shape, settings: Cost()
    version: int = 1  # Raise it when its answers change, to retire older trials.
    source: str = ""  # A hash of a plug-in's code.
    sees_labels: bool = False
    is_random: bool = False  # Its output depends on the seed and the repeat.
    uses_engine: bool = False
    uses_points: bool = True  # False: the stages before it would be idle.
    spans_budgets: bool = False  # It keeps costly work from one set of labels to the next.
    check: Callable[[Shape, Any], None] = lambda shape, settings: None  # Raises InputError.
    idle: Callable[[Any], Collection[str]] = lambda settings: ()  # Keys that others switch off.
    # Told of the runs that are about to be asked of it, with their common input.
    expect: Callable[[Any, Sequence[tuple[Context, Any]]], None] = lambda points, runs: None

    def names(self) -> list[str]:
        """Its keys, as far as they are known."""
        names = []
        for key, default in self.keys.model_construct():
            inner = [*type(default).model_fields] if isinstance(default, Settings) else None
            passed_on = (default.accepted() or []) if isinstance(default, PassedOn) else []
            names += [key] if inner is None else [f"{key}.{name}" for name in (*inner, *passed_on)]
        return names

    def takes(self, key: str) -> bool:
        group = getattr(self.keys.model_construct(), key.partition(".")[0], None)
        return key in self.names() or (isinstance(group, PassedOn) and group.accepted() is None)

    def parse(self, settings: Mapping[str, Any]) -> Any:
        return validated(self.keys, grouped(settings))

    def resolve(self, wanted: Mapping[str, Any]) -> dict[str, Any]:
        """A value for each key that has an effect: the one in `wanted`, or its default."""
        settings = self.parse({key: value for key, value in wanted.items() if self.takes(key)})
        idle = self.idle(settings)
        return {k: v for k, v in dotted(settings.model_dump(mode="json")).items() if k not in idle}
