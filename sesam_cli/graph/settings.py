"""Which graph to build, and how labels spread over it. The defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from sesam_cli.schema import Count, Fraction, NonNegative, Positive, Settings


class GraphSettings(Settings):
    kind: Literal["mutual_knn", "symmetric_knn", "gaussian_knn", "threshold"] = "mutual_knn"
    k: Count = 20
    threshold: Positive | None = None  # None: the median distance to the k-th neighbour.
    constraints: bool = False  # SSGC's must-link and cannot-link edits.

    def suited_to(self, n_rows: int) -> "GraphSettings":
        """Outside experiments: with k near the number of rows, every row would get one class."""
        return self.model_copy(update={"k": min(self.k, max(1, n_rows // 4))})


class PropagationSettings(Settings):
    kind: Literal["camlp", "lpa", "spreading", "poisson"] = "camlp"
    # camlp
    beta: Annotated[Positive, Field(le=1e6)] = 0.1
    affinity: tuple[tuple[NonNegative, ...], ...] | None = None
    # spreading
    alpha: Fraction = 0.2
    # lpa
    steps: Count | None = None  # None: the limit.
    threshold: Fraction | None = None  # None: no pseudo-labels.
    generations: Count = 1
    rest: Literal["predict", "unlabelled"] = "predict"

    @field_validator("affinity")
    @classmethod
    def _row_stochastic(
        cls, rows: tuple[tuple[float, ...], ...] | None
    ) -> tuple[tuple[float, ...], ...] | None:
        if rows and any(len(row) != len(rows) or abs(sum(row) - 1) > 1e-6 for row in rows):
            raise ValueError("expected a square matrix whose rows each sum to 1")
        return rows or None
