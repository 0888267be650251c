"""Stored trials are resumed for as long as their stages' versions stay the same.

If a figure here changes, raise the version of the stage that changed it, and pin both anew.
"""

import numpy as np
import pytest
from conftest import blobs, hide

from sesam_cli.methods.named import METHODS, named_method
from sesam_cli.methods.workbench import prepare

# The versions of its stages; then its rows that are right, and their classes' mean probability.
PINNED = {
    "orig": ([1, 1, 1], 100, 0.5920),
    "ssgc": ([1, 1, 1, 1], 97, 0.5914),
    "ae": ([1, 1, 1], 103, 0.5851),
    "ssae": ([1, 1, 1], 81, 0.5161),
    "sesam": ([1, 1, 1], 94, 0.5624),
    "sesam_seq": ([1, 1, 1], 92, 0.5490),
    "lpa": ([1, 1, 1], 88, 0.4610),
    "label_spreading": ([1, 1, 1], 101, 0.6054),
    "laplace": ([1, 1, 1], 95, 0.5106),
    "poisson": ([1, 1, 1], 96, 0.5938),
    "pseudo_label": ([1, 1], 97, 0.6333),
    "logistic": ([1, 1], 101, 0.5893),
    "extra_trees": ([1, 1], 92, 0.5243),
    "auto": ([3], 100, 0.6225),
}


def answers(name):
    features, truth = blobs(150, 8, spread=1.5)
    keys = {}
    if "ensemble.epochs" in named_method(name).settings():
        keys = {"ensemble.epochs": 10, "ensemble.learning_rate": 0.005}
    method = named_method(name, keys)
    found = prepare(method, features, 3).fit(hide(truth, 15)).prediction
    versions = [step.version for step in method.steps.values()]
    return (
        versions,
        int(np.sum(found.labels == truth)),
        found.probabilities[range(150), truth].mean(),
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_answers_change_only_with_its_version(name):
    versions, right, probability = PINNED[name]
    # Processors round differently, and may tip one close call.
    assert answers(name) == (
        versions,
        pytest.approx(right, abs=1),
        pytest.approx(probability, abs=1e-3),
    )
