"""Min-max scaling, kept so that new rows can be scaled the same way."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class MinMax:
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "MinMax":
        low = features.min(axis=0).astype(float)
        span = features.max(axis=0) - low
        return cls(low, np.where(span > 0, span, 1))  # A constant column becomes 0.

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scaled = features - self.low
        scaled /= self.span
        return scaled.astype(np.float32)
