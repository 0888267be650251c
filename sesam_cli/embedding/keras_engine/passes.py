"""One pass of a whole stack of members, as one compiled loop.

A stack's layer is a kernel [members, inputs, outputs] and a bias [members, 1, outputs]. Narrow
members are padded with zeros, which stay zero unmasked because the ReLU's slope at 0 is 0.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sesam_cli.embedding.keras_engine.backend import jit, keras
from sesam_cli.embedding.schedule import SUPERVISED
from sesam_cli.embedding.settings import EnsembleSettings

ops = keras.ops


@lru_cache(maxsize=8)
def compiled_pass(settings: EnsembleSettings, kind: int, shape: object) -> Callable[..., Any]:
    """`shape` is only part of the cache's key: each function is traced once, for one shape."""

    def loss(weights: list[Any], rows: Any, targets: Any, shares: Any) -> Any:
        def dense(layer: int, values: Any) -> Any:
            return ops.matmul(values, weights[2 * layer]) + weights[2 * layer + 1]

        code = ops.relu(dense(1, ops.relu(dense(0, rows))))
        rebuilt = ops.sigmoid(dense(3, ops.relu(dense(2, code))))
        losses = settings.reconstruction_weight(rows.shape[-1]) * ops.sum((rebuilt - rows) ** 2, -1)
        if kind == SUPERVISED:
            entropy = -ops.sum(targets * ops.log_softmax(dense(4, code)), -1)
            losses = losses + settings.classification_weight * entropy
        return ops.sum(losses * shares)  # Members share nothing, so each gets its own gradient.

    def run(
        weights: list[Any],
        squares: list[Any],
        features: Any,
        one_hot: Any,
        batches: Any,
        n_rows: Any,
        taken: Any,
    ) -> Any:
        """`batches` is [step, member, row]; only its first `n_rows` rows per member count."""
        size = batches.shape[-1]

        def step(index: Any, state: Any) -> Any:
            batch = ops.take(batches, index, axis=0)
            filled = ops.minimum(size, n_rows - index * size)
            shares = ops.cast(ops.arange(size) < filled, "float32") / ops.cast(filled, "float32")
            rows, targets = ops.take(features, batch, axis=0), ops.take(one_hot, batch, axis=0)
            gradients = ops.grad(loss)(state[0], rows, targets, shares)
            elapsed = taken + ops.cast(index, "float32")
            return _rmsprop(settings, state[0], state[1], gradients, elapsed)

        return ops.fori_loop(0, (n_rows + size - 1) // size, step, (weights, squares))

    return jit(run)


def _rmsprop(
    settings: EnsembleSettings, weights: Any, squares: Any, gradients: Any, taken: Any
) -> tuple[list[Any], list[Any]]:
    """Keras 2's rule. Keras 3's optimiser ignores `decay` and puts epsilon under the root."""
    rate = settings.learning_rate / (1 + settings.decay * taken)
    squares = [
        settings.rho * a + (1 - settings.rho) * g * g
        for a, g in zip(squares, gradients, strict=True)
    ]
    weights = [
        w - rate * g / (ops.sqrt(a) + settings.epsilon)
        for w, a, g in zip(weights, squares, gradients, strict=True)
    ]
    return weights, squares
