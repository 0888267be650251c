"""The base of every group of settings, and the number types that they share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _not_a_switch(value: Any) -> Any:
    # YAML reads `yes` and `on` as True, which pydantic would take for 1.
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=0, lt=2**63)]
Count = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=1, le=1_000_000)]
NonNegative = Annotated[float, BeforeValidator(_not_a_switch), Field(ge=0)]
Positive = Annotated[float, BeforeValidator(_not_a_switch), Field(gt=0)]
Fraction = Annotated[float, BeforeValidator(_not_a_switch), Field(gt=0, lt=1)]


class Settings(BaseModel):
    """Immutable and hashable, with no unknown keys. Text such as "5e-5" is read as a number."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
