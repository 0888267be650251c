"""Min-max scaling, kept so that new rows can be scaled the same way."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class MinMax:
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> MinMax:
        low = features.min(axis=0).astype(float)
        span = features.max(axis=0) - low
        return cls(low, np.where(span > 0, span, 1))  # A constant column becomes 0.

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scaled = features - self.low
        with np.errstate(over="ignore"):
            scaled /= self.span
        return scaled.clip(-1e9, 1e9, out=scaled).astype(np.float32)  # New rows may lie far out.


def outlier_bounds(features: np.ndarray) -> np.ndarray:
    """Each column's 1st-99th percentile range, widened by itself on each side: (2, features).

    Clipping to it stops one wild cell from flattening the rest of its column under min-max.
    """
    some = features[:: 1 + len(features) // 100_000]
    # Never the very last value, so that a small table is protected too.
    skipped = max(len(some) // 100, int(len(some) > 4))
    low, high = np.sort(some, axis=0)[[skipped, -1 - skipped]].astype(float)
    margin = np.where(high > low, high - low, np.inf)  # A rare flag is not an outlier.
    return np.array(
        [
            np.maximum(low - margin, features.min(axis=0)),
            np.minimum(high + margin, features.max(axis=0)),
        ]
    )


def within(bounds: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Clipped to the bounds, which become 0 and 1."""
    return MinMax.fit(bounds)(features).clip(0, 1)
