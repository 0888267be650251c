"""The Keras engine: members stacked into batched matrix products. It is the GPU path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sesam_cli.embedding.keras_engine import backend
from sesam_cli.embedding.keras_engine.backend import keras
from sesam_cli.embedding.keras_engine.passes import compiled_pass, ops
from sesam_cli.embedding.members import Member, layer_shapes
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import SUPERVISED, Training, shuffled

# A weight, its two running sums and its gradient, each twice while a pass is under way.
BYTES_PER_WEIGHT = 32


@dataclass(frozen=True)
class KerasEngine:
    threads: int
    memory: int  # bytes that a stack may take
    name = "keras"

    def describe(self) -> str:
        return f"keras ({backend.NAME} on the {'GPU' if backend.sees_gpu() else 'CPU'})"

    def train(
        self, members: Sequence[Member], training: Training, monitor: Monitor
    ) -> list[Member]:
        # Padding to the widest possible member gives every repeat one shape and one compilation.
        n_features, n_classes = training.features.shape[1], members[0].layers[4].shape[1]
        shapes = layer_shapes(n_features, *training.settings.widest(n_features), n_classes)
        fitting = max(1, self.memory // (BYTES_PER_WEIGHT * int(shapes.prod(axis=1).sum())))
        n_stacks = -(-len(members) // fitting)
        height = -(-len(members) // n_stacks)
        trained: list[Member] = []
        for start in range(0, len(members), height):
            stack = members[start : start + height]
            trained += _train_stack(stack, height, shapes, training, monitor)
        return trained


def _train_stack(
    members: Sequence[Member], height: int, shapes: np.ndarray, training: Training, monitor: Monitor
) -> list[Member]:
    settings = training.settings
    weights = _stacked(members, height, shapes)
    moving = {kind: 10 if kind == SUPERVISED else 8 for kind in training.kinds}
    squares = {kind: [ops.zeros_like(w) for w in weights[: moving[kind]]] for kind in moving}
    features = ops.convert_to_tensor(training.features)
    one_hot = ops.convert_to_tensor(
        (training.labels[:, None] == np.arange(shapes[4, 1])).astype(np.float32)
    )
    shape = height, training.features.shape, shapes.tobytes()
    for epoch in range(settings.epochs):
        for kind in training.kinds:
            n_rows = len(training.rows(kind))
            taken = epoch * -(-n_rows // training.batch_size(kind))
            run = compiled_pass(settings.model_copy(update={"size": 1, "epochs": 1}), kind, shape)
            weights[: moving[kind]], squares[kind] = run(
                weights[: moving[kind]],
                squares[kind],
                features,
                one_hot,
                ops.convert_to_tensor(_batches(members, height, training, kind, epoch)),
                ops.convert_to_tensor(n_rows, "int32"),
                ops.convert_to_tensor(taken, "float32"),
            )
        monitor.advance(len(members) * training.work() / settings.epochs)
    return _unstacked(members, [ops.convert_to_numpy(w) for w in weights])


def _batches(
    members: Sequence[Member], height: int, training: Training, kind: int, epoch: int
) -> np.ndarray:
    """[step, member, row], with room for all rows so that the label count is not in the shape."""
    rows, size = training.rows(kind), training.batch_size(kind)
    orders = np.zeros((height, -(-len(training.labels) // size) * size), np.int64)
    for order, member in zip(orders, members, strict=False):
        shuffled(rows, member.shuffle_key, kind, epoch, order)
    return orders.reshape(height, -1, size).swapaxes(0, 1).astype(np.int32, order="C")


def _stacked(members: Sequence[Member], height: int, shapes: np.ndarray) -> list[Any]:
    tensors = []
    for index, (inputs, outputs) in enumerate(shapes):
        stack = np.zeros((height, 1 + inputs, outputs), np.float32)
        for padded, member in zip(stack, members, strict=False):
            layer = member.layers[index]
            padded[: layer.shape[0], : layer.shape[1]] = layer
        tensors += [ops.convert_to_tensor(stack[:, 1:]), ops.convert_to_tensor(stack[:, :1])]
    return tensors


def _unstacked(members: Sequence[Member], arrays: list[np.ndarray]) -> list[Member]:
    stacks = [np.concatenate(pair, axis=1) for pair in zip(arrays[1::2], arrays[::2], strict=True)]
    return [
        replace(
            member,
            layers=tuple(
                stack[index, : layer.shape[0], : layer.shape[1]].copy()
                for stack, layer in zip(stacks, member.layers, strict=True)
            ),
        )
        for index, member in enumerate(members)
    ]


def as_keras_model(member: Member) -> Any:
    """A member as an ordinary `keras.Model`, from rows to reconstructions and class chances."""

    def dense(index: int, activation: str, name: str, values: Any) -> Any:
        weights = member.layers[index]
        layer = keras.layers.Dense(weights.shape[1], activation=activation, name=name)
        outputs = layer(values)
        layer.set_weights([weights[1:], weights[0]])
        return outputs

    rows = keras.Input((len(member.layers[0]) - 1,))
    code = dense(1, "relu", "embedding", dense(0, "relu", "encoder", rows))
    rebuilt = dense(3, "sigmoid", "reconstruction", dense(2, "relu", "decoder", code))
    return keras.Model(rows, [rebuilt, dense(4, "softmax", "classes", code)])
