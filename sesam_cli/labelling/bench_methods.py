"""Running a method of the bench on a user's table, once in full and once for each fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sesam_cli.errors import DivergedError, InputError
from sesam_cli.evaluation.folds import held_out_folds
from sesam_cli.evaluation.prediction import Fit, HeldOut
from sesam_cli.features.blocks import Features
from sesam_cli.methods.cost import require_affordable
from sesam_cli.methods.named import named_method
from sesam_cli.methods.stage import Shape
from sesam_cli.methods.workbench import prepare

FOLDS = 5


@dataclass(frozen=True)
class CrossValidated:
    name: str
    settings: Mapping[str, Any]
    features: Features
    threads: int

    def fit(self, labels: np.ndarray, seed: int) -> Fit:
        """Each fold trains afresh: an embedding that saw a label would flatter the estimate."""
        method = named_method(self.name, self.settings, rows=len(labels))
        rows, n_classes = np.flatnonzero(labels >= 0), int(labels.max()) + 1
        folds = [rows[fold] for fold in held_out_folds(labels[rows], seed, FOLDS)]
        shape = Shape(len(labels), self.features.matrix.shape[1], n_classes, len(rows))
        require_affordable(method, shape, 1 + len(folds), self.threads)
        prepared = prepare(method, self.features, n_classes, seed, self.threads)
        try:
            prediction, judged = prepared.fit(labels).prediction, []
            for fold in folds:
                fewer = labels.copy()
                fewer[fold] = -1
                judged.append(prepared.fit(fewer).prediction.probabilities[fold])
        except (DivergedError, ValueError) as error:
            raise InputError(f"The method failed: {error}") from error
        return Fit(prediction, HeldOut.of(folds, judged, n_classes), is_calibrated=False)
