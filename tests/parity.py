"""Holds both engines to a plain keras.Model. Run as a script, once for each Keras backend."""

import json

import numpy as np
import psutil

from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.embedding.keras_engine import KerasEngine, as_keras_model, passes
from sesam_cli.embedding.keras_engine.backend import NAME, jit, keras
from sesam_cli.embedding.keras_engine.passes import compiled_pass
from sesam_cli.embedding.members import new_member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import Training, shuffled
from sesam_cli.embedding.settings import EnsembleSettings
from sesam_cli.embedding.stacks import GPU_PACE

ops = keras.ops


def train_plain_model(member, features, labels, epochs):
    """The paper's constants and Keras's own losses, one batch at a time."""
    model = as_keras_model(member)
    weights = model.get_weights()

    def loss(weights, rows, classes):
        (rebuilt, probabilities), _ = model.stateless_call(weights, [], rows)
        total = ops.mean(keras.losses.mean_squared_error(rows, rebuilt))
        if classes is not None:
            total += ops.mean(keras.losses.sparse_categorical_crossentropy(classes, probabilities))
        return total

    gradient_of = ops.grad(loss)
    if NAME == "jax":  # It would otherwise compile each operation alone, for each shape.
        import jax

        gradient_of = jax.jit(gradient_of)
    jit(lambda *_: None)  # Turns TF32 off on TensorFlow.
    squares = [[np.zeros_like(w) for w in weights] for _ in range(2)]
    taken = [0, 0]
    for epoch in range(epochs):
        for kind, size, rows in (
            (0, 16, np.arange(len(labels))),
            (1, 8, np.flatnonzero(labels >= 0)),
        ):
            order = np.zeros_like(rows)
            shuffled(rows, member.shuffle_key, kind, epoch, order)
            for start in range(0, len(order), size):
                batch = order[start : start + size]
                tensors = [ops.convert_to_tensor(w) for w in weights]
                inputs = ops.convert_to_tensor(features[batch])
                gradients = gradient_of(tensors, inputs, labels[batch] if kind else None)
                for w, a, g in zip(weights, squares[kind], gradients, strict=True):
                    g = ops.convert_to_numpy(g)
                    a[:] = 0.9 * a + 0.1 * g**2
                    w -= 5e-4 / (1 + 5e-5 * taken[kind]) * g / (np.sqrt(a) + 1e-7)
                taken[kind] += 1
    assert sum(taken) == 50
    return [
        np.vstack([bias, kernel]) for kernel, bias in zip(weights[::2], weights[1::2], strict=True)
    ]


def largest_difference(first, second):
    return max(float(np.abs(a - b).max()) for a, b in zip(first, second, strict=True))


def compare_engines(features, labels):
    """One stack, whose members differ in width, in labels and in the passes that they take."""
    settings = EnsembleSettings(epochs=5, decay=0.05, classification_weight=0.5)
    members = [new_member(settings, 37, 3, 0, 1, index) for index in range(4)]
    trainings = [
        Training(features, np.where(np.arange(101) < last, labels, -1), kinds, settings)
        for last, kinds in ((101, (0, 1)), (30, (0, 1)), (101, (0,)), (60, (1,)))
    ]
    passes.sees_gpu = lambda: True  # For the form that the gradient takes there.
    engine = KerasEngine(2, 10**9, GPU_PACE)
    cpu, stacked, again = (
        e.train(members, trainings, Monitor()) for e in (CpuEngine(2), engine, engine)
    )
    compiled, memory = compiled_pass.cache_info().misses, []
    for _ in range(30):
        engine.train(members[::-1], trainings, Monitor())
        memory.append(psutil.Process().memory_info().rss / 1e6)
    return {
        "mixed": largest_difference(all_layers(cpu), all_layers(stacked)),
        "repeated": largest_difference(all_layers(again), all_layers(stacked)),
        "losses": largest_difference(
            *([np.nan_to_num(m.losses, nan=-1) for m in found] for found in (cpu, stacked))
        ),
        "compiled_later": compiled_pass.cache_info().misses - compiled,
        "growth_mb": memory[-1] - memory[10],
    }


def all_layers(members):
    return [layer for member in members for layer in member.layers]


def main():
    rng = np.random.default_rng(0)
    features = rng.random((101, 37), dtype=np.float32)  # 7 batches, the last of 5 rows
    labels = np.full(101, -1)
    labels[rng.choice(101, 19, replace=False)] = np.arange(19) % 3  # 3 batches, the last of 3
    settings = EnsembleSettings(epochs=5)
    members = [new_member(settings, 37, 3, 0, 0, index) for index in range(3)]
    training = Training(features, labels, (0, 1), settings)
    expected = [train_plain_model(member, features, labels, 5) for member in members]
    gaps = {"untrained": largest_difference(members[0].layers, expected[0])}
    # The Keras engine has room for two members, so it also splits its stacks.
    for engine in CpuEngine(2), KerasEngine(2, 450_000, GPU_PACE):
        trained = engine.train(members, [training] * 3, Monitor())
        gaps[engine.name] = max(
            largest_difference(a.layers, b) for a, b in zip(trained, expected, strict=True)
        )
    print(json.dumps(gaps | compare_engines(features, labels)))


if __name__ == "__main__":
    main()
