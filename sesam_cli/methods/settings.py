"""A method as data: the named ones, and variants of them."""

import json
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, JsonValue, field_validator, model_validator

from sesam_cli.embedding.settings import EnsembleSettings, Schedule
from sesam_cli.errors import suggest
from sesam_cli.graph.settings import GraphSettings, PropagationSettings
from sesam_cli.schema import Settings

AUTO = "auto"  # In place of an import path: the default method of `sesam label`.
Scaling = Literal["minmax", "none"]
Group = TypeVar("Group", bound=Settings)


class Method(Settings):
    """A representation, then a graph and a rule, or an estimator. Unused parts are default."""

    schedule: Schedule | None = None  # None: the features themselves.
    ensemble: EnsembleSettings = EnsembleSettings()
    scaling: Scaling = "minmax"
    graph: GraphSettings = GraphSettings()
    propagation: PropagationSettings = PropagationSettings()
    estimator: str | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    supervised: bool | None = None
    version: int | str = 1  # Raise it when a method's answers change, to retire older trials.

    def identity(self) -> str:
        """All that changes the answer. Defaults are left out, so a new key retires no trial."""
        return json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)


class Overrides(Settings):
    """The keys that a config, or one variant in it, may set."""

    ensemble: EnsembleSettings = EnsembleSettings()
    scaling: Scaling = "minmax"
    graph: GraphSettings = GraphSettings()
    propagation: PropagationSettings = PropagationSettings()

    def applied_to(self, method: Method) -> Method:
        """`method` with the keys that were given here, as far as it uses them."""
        changes: dict[str, Any] = {}
        if method.schedule is not None:
            changes["ensemble"] = _updated(method.ensemble, self.ensemble)
        elif "scaling" in self.model_fields_set:
            changes["scaling"] = self.scaling
        if method.estimator is None:
            changes["graph"] = _updated(method.graph, self.graph)
            changes["propagation"] = _updated(method.propagation, self.propagation)
        return method.model_copy(update=changes)


def _updated(base: Group, given: Group) -> Group:
    return base.model_copy(update={key: getattr(given, key) for key in given.model_fields_set})


def _baseline(graph: dict[str, Any], rule: dict[str, Any]) -> Method:
    return Method(graph=GraphSettings(**graph), propagation=PropagationSettings(**rule))


PAPER_METHODS = {
    "orig": Method(),
    "ssgc": Method(graph=GraphSettings(constraints=True)),
    "ae": Method(schedule="unsupervised"),
    "ssae": Method(schedule="alt", ensemble=EnsembleSettings(size=1)),
    "sesam": Method(schedule="alt"),
    "sesam_seq": Method(schedule="seq"),
}
METHODS = {
    **PAPER_METHODS,
    "lpa": _baseline({"kind": "threshold"}, {"kind": "lpa"}),
    "label_spreading": _baseline({"kind": "symmetric_knn"}, {"kind": "spreading"}),
    "laplace": _baseline({"kind": "gaussian_knn", "k": 10}, {"kind": "lpa"}),
    "poisson": _baseline({"kind": "gaussian_knn", "k": 10}, {"kind": "poisson"}),
    "pseudo_label": Method(
        estimator="sesam_cli.methods.plugins.pseudo_labelling", supervised=False
    ),
    "logistic": Method(estimator="sesam_cli.methods.plugins.logistic", supervised=True),
    "extra_trees": Method(estimator="sklearn.ensemble.ExtraTreesClassifier", supervised=True),
    "auto": Method(estimator=AUTO, scaling="none"),
}


class Variant(Overrides):
    """An entry of a config's `methods`: a named method, changed or not, or anyone's estimator."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    method: str | None = None
    estimator: Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")] | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    supervised: bool | None = None
    version: int | str = 1

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry

    @field_validator("name")
    @classmethod
    def _stays_text(cls, name: str) -> str:
        if name[0] in "=+-@" or not name.isprintable():
            raise ValueError("a name is one line, and does not start like a spreadsheet formula")
        return name

    @model_validator(mode="after")
    def _makes_sense(self) -> "Variant":
        if self.base_name not in METHODS:
            raise ValueError(
                f"there is no method '{self.base_name}'. {suggest(self.base_name, METHODS)}"
            )
        base = METHODS[self.base_name]
        unused = (
            {"graph", "propagation"}
            if self.estimator or base.estimator
            else {"params", "supervised"}
        )
        unused.add("scaling" if base.schedule else "ensemble")
        if base.estimator == AUTO and not self.estimator:
            unused |= {"params", "supervised", "scaling"}
        if misplaced := sorted(unused & self.model_fields_set):
            raise ValueError(
                f"'{misplaced[0]}' has no effect on {self.estimator or self.base_name}"
            )
        return self

    @property
    def base_name(self) -> str:
        return self.method or ("orig" if self.estimator else self.name)

    def resolve(self, shared: Overrides) -> Method:
        """The config's keys, then what defines the named method, then the variant's own keys."""
        method = METHODS[self.base_name]
        if self.estimator:
            method = Method(schedule=method.schedule, estimator=self.estimator)
        if self.base_name in PAPER_METHODS:
            defining = METHODS[self.base_name]
            method = shared.applied_to(method)
            method = Overrides(ensemble=defining.ensemble, graph=defining.graph).applied_to(method)
        elif (
            self.base_name != "auto"
        ):  # A baseline keeps its own graph and rule; auto, its scaling.
            method = method.model_copy(update={"scaling": shared.scaling})
        own = {"params", "supervised", "version"} & self.model_fields_set
        return self.applied_to(method).model_copy(update={key: getattr(self, key) for key in own})
