"""The whole training of one member, as one compiled call."""

from typing import Any, NamedTuple

import numpy as np

from sesam_cli.embedding.cpu_engine import nodes
from sesam_cli.embedding.cpu_engine.dense import Step, backward, decay, forward, units_in_cache
from sesam_cli.embedding.cpu_engine.layout import (
    INPUT,
    RECONSTRUCTION,
    SCORES,
    SOURCE,
    Workspace,
    layer_at,
    node_at,
)
from sesam_cli.embedding.cpu_engine.simd import BLOCK, LANES, pointer
from sesam_cli.embedding.schedule import SUPERVISED, shuffled
from sesam_cli.jit import compiled, inlined

RELU, LINEAR = np.float32(0), np.float32(-np.inf)


class Rule(NamedTuple):
    rate: float
    decay: float
    rho: float
    epsilon: float
    reconstruction_weight: float
    classification_weight: float


class Course(NamedTuple):
    """`Training`, in the types that numba takes. Pairs are indexed by the kind of pass."""

    features: np.ndarray
    labels: np.ndarray
    rows: tuple[np.ndarray, np.ndarray]
    batch_sizes: tuple[int, int]
    kinds: np.ndarray
    epochs: int
    rule: Rule


@compiled()
def train_member(
    space: Workspace, course: Course, shuffle_key: int, stop: np.ndarray, done: np.ndarray
) -> np.ndarray:
    """Train the weights in `space` in place, or until `stop[0]` is set. Returns the losses.

    `done[0]` is kept at the share of the epochs that are over.
    """
    rule = course.rule
    scale = 1 / np.sqrt(1 - rule.rho)
    order = np.zeros(len(course.labels), np.int64)
    room = max(course.batch_sizes) + LANES
    batch = np.zeros(room, np.int64)
    shares, labels = np.zeros(room, np.float32), np.zeros(room, np.float32)
    for index in (RECONSTRUCTION, SCORES):
        output = node_at(space, index)
        for unit in range(output.size):
            output.live[1 + unit] = unit
        nodes.end_live_list(output, output.size)

    steps_taken = np.zeros(2, np.int64)
    losses, lane_losses = np.full((course.epochs, 2), np.nan), np.zeros(LANES, np.float32)
    last_kind, last = 0, Step(0, 0, np.float32(0), np.float32(0), np.float32(0))
    for epoch in range(course.epochs):
        for kind in course.kinds:
            n_rows, batch_size = len(course.rows[kind]), course.batch_sizes[kind]
            shuffled(course.rows[kind], shuffle_key, kind, epoch, order)
            for start in range(0, n_rows, batch_size):
                if stop[0]:
                    return losses
                size = min(batch_size, n_rows - start)
                tiles = (size + LANES - 1) // LANES
                for lane in range(tiles * LANES):
                    # Spare lanes repeat a row, with no share in the loss.
                    batch[lane] = order[start + min(lane, size - 1)]
                    shares[lane] = 1 / size if lane < size else 0
                if kind == SUPERVISED:
                    for lane in range(size):
                        labels[lane] = course.labels[batch[lane]]
                rate = scale * rule.rate / (1 + rule.decay * steps_taken[kind])
                epsilon = scale * rule.epsilon
                step = Step(
                    size, tiles, np.float32(rate), np.float32(rule.rho), np.float32(epsilon)
                )
                nodes.load_batch(
                    node_at(space, INPUT), pointer(course.features), pointer(batch), tiles
                )
                _first_layer(space, step.tiles, last_kind, last)
                _other_layers(
                    space, kind, step, rule, pointer(shares), pointer(labels), pointer(lane_losses)
                )
                steps_taken[kind] += 1
                last_kind, last = kind, step
            losses[epoch, kind] = lane_losses.sum() / n_rows
            lane_losses[:] = 0
        done[0] = (epoch + 1) / course.epochs
    _first_layer(space, 0, last_kind, last)
    return losses


@inlined
def _first_layer(space: Workspace, tiles: int, last_kind: int, last: Step) -> None:
    """The last batch's update and this batch's values, in one sweep over the weights."""
    layer, inputs, hidden = layer_at(space, last_kind, 0), node_at(space, INPUT), node_at(space, 1)
    nodes.find_live(inputs, tiles)
    decay(layer, hidden, last)
    ready, sweep = 0, units_in_cache(inputs)
    for first in range(0, hidden.live[0], sweep):
        end = min(first + sweep, hidden.live[0])
        backward(layer, inputs, hidden, last, False, first, end)
        # Units below the next live one are up to date.
        updated = hidden.live[1 + end] // BLOCK * BLOCK
        forward(layer, inputs, hidden, tiles, RELU, ready, updated)
        ready = updated
    forward(layer, inputs, hidden, tiles, RELU, ready, hidden.size)
    nodes.copy_by_row(inputs, tiles)


@inlined
def _other_layers(
    space: Workspace, kind: int, step: Step, rule: Rule, shares: Any, labels: Any, losses: Any
) -> None:
    """Forward and back from the first layer's values. Its update waits for the next batch."""
    tiles, inputs = step.tiles, node_at(space, INPUT)
    for index in range(3):
        source, target = node_at(space, index), node_at(space, index + 1)
        if index:
            forward(layer_at(space, kind, index), source, target, tiles, RELU, 0, target.size)
        nodes.copy_by_row(target, tiles)
        nodes.find_live(target, tiles)

    # A reconstructed unit's error needs no other unit, so this layer too is swept only once.
    for index in range(3, 5 if kind == SUPERVISED else 4):
        layer = layer_at(space, kind, index)
        source, target = node_at(space, SOURCE[index]), node_at(space, index + 1)
        decay(layer, target, step)
        sweep = units_in_cache(source) if index == 3 else target.size
        for first in range(0, target.size, sweep):
            end = min(first + sweep, target.size)
            forward(layer, source, target, tiles, LINEAR, first, end)
            if index == 3:
                weight = rule.reconstruction_weight
                nodes.reconstruction_deltas(
                    target, inputs, shares, weight, tiles, losses, first, end
                )
            else:
                weight = rule.classification_weight
                nodes.class_deltas(target, labels, shares, weight, tiles, losses)
            backward(layer, source, target, step, True, first, end)

    for index in range(2, -1, -1):
        layer = layer_at(space, kind, index)
        source, target = node_at(space, index), node_at(space, index + 1)
        nodes.through_relu(target, tiles)
        if index:
            decay(layer, target, step)
            backward(layer, source, target, step, True, 0, target.live[0])
