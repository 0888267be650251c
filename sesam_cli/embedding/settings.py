"""Every constant of the ensemble. The defaults are the paper's."""

import math
from statistics import fmean
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sesam_cli.schema import Count, Fraction, NonNegative, Positive, Settings

Schedule = Literal["alt", "seq", "unsupervised"]
BatchSize = Annotated[Count, Field(le=4096)]
Share = Annotated[Positive, Field(le=64)]


class EnsembleSettings(Settings):
    size: Annotated[Count, Field(le=10_000)] = 30
    epochs: Count = 200
    learning_rate: Positive = 5e-4
    decay: NonNegative = 5e-5
    rho: Fraction = 0.9
    epsilon: Positive = 1e-7
    batch_size: BatchSize = 16
    labelled_batch_size: BatchSize = 8
    classification_weight: NonNegative = 1.0
    reconstruction: Literal["mean", "sum"] = "mean"
    hidden: tuple[Share, Share] = (0.5, 1.0)
    bottleneck: tuple[Share, Share] = (0.25, 0.5)
    min_bottleneck: Annotated[Count, Field(le=4096)] = 3

    @field_validator("hidden", "bottleneck")
    @classmethod
    def _in_order(cls, shares: tuple[float, float]) -> tuple[float, float]:
        if shares[0] > shares[1]:
            raise ValueError("the lower share of the features comes first")
        return shares

    def of_one_member(self) -> EnsembleSettings:
        """Equal for ensembles that share their members."""
        return self.model_copy(update={"size": 1})

    @property
    def batch_sizes(self) -> tuple[int, int]:
        """Of the unsupervised and the supervised pass."""
        return self.batch_size, self.labelled_batch_size

    def steps(self, n_rows: int, n_labels: int) -> tuple[int, int]:
        """Batches in the unsupervised and the supervised pass."""
        return -(-n_rows // self.batch_size), -(-n_labels // self.labelled_batch_size)

    def bottleneck_widths(self, n_features: int) -> range:
        if self.bottleneck[0] * n_features < self.min_bottleneck:
            return range(self.min_bottleneck, self.min_bottleneck + 1)
        return _widths(self.bottleneck, n_features)

    def hidden_widths(self, n_features: int) -> range:
        return _widths(self.hidden, n_features)

    def mean_bottleneck(self, n_features: int) -> float:
        return fmean(self.bottleneck_widths(n_features))

    def mean_weights(self, n_features: int) -> float:
        """Weights in an average member, biases and head aside."""
        bottleneck = self.mean_bottleneck(n_features)
        return (
            2 * max(fmean(self.hidden_widths(n_features)), bottleneck) * (n_features + bottleneck)
        )

    def reconstruction_weight(self, n_features: int) -> float:
        """What a row's summed squared error is multiplied by."""
        return 1 / n_features if self.reconstruction == "mean" else 1.0


def _widths(shares: tuple[float, float], n_features: int) -> range:
    low, high = (math.ceil(share * n_features) for share in shares)
    return range(low, max(high, low + 1))
