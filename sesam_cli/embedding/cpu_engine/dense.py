"""A dense layer, forward and backward, on a block of output units at a time.

A unit that is zero in the whole batch adds nothing to the next layer, and a ReLU passes no
gradient back through it, so every loop here visits live units only.
"""

from typing import Any, NamedTuple

import numpy as np

from sesam_cli.embedding.cpu_engine.layout import Layer, Node
from sesam_cli.embedding.cpu_engine.simd import (
    BLOCK,
    LANES,
    add_products,
    advance,
    keep_apart,
    load,
    maximum,
    picked_block,
    spaced_block,
    splat,
    sqrt,
    store,
    where_positive,
    zero_block,
)
from sesam_cli.jit import helper

# Keeps RMSprop's sums out of the slow denormal range. Its root vanishes beside epsilon.
FLOOR = np.float32(1e-32)


class Step(NamedTuple):
    """One batch. The sums are kept as a / (1 - rho); `rate` and `epsilon` are scaled to match."""

    rows: int
    tiles: int
    rate: np.float32
    rho: np.float32
    epsilon: np.float32


@helper
def forward(layer: Layer, source: Node, target: Node, tiles: int, floor: np.float32) -> None:
    """target = max(weights @ source, floor): a ReLU for 0, and linear for minus infinity."""
    keep_apart()
    for first in range(0, target.size, BLOCK):
        for tile in range(tiles):
            _forward_block(
                advance(layer.weights, first * source.stride),
                source.stride,
                source.live,
                advance(source.by_unit, tile * source.tile),
                advance(target.by_unit, tile * target.tile + (1 + first) * LANES),
                floor,
            )


@helper
def _forward_block(
    weights: Any, stride: int, live: Any, inputs: Any, outputs: Any, floor: np.float32
) -> None:
    keep_apart()
    rows = spaced_block(weights, stride)
    total = splat(rows, 0)
    for position in range(live[0]):
        unit = live[1 + position] + 1
        total = total + splat(rows, unit) * load(inputs, unit * LANES)
    store(spaced_block(outputs, LANES), 0, maximum(total, floor))


@helper
def backward(layer: Layer, source: Node, target: Node, step: Step, pass_back: bool) -> None:
    """Add to the source's deltas, then update the weights while they are still in the cache."""
    keep_apart()
    for unit in range(0, target.size, LANES):
        owed = load(layer.owed, unit) * step.rho
        store(layer.owed, unit, where_positive(owed - FLOOR, owed))
    for first in range(0, target.live[0], BLOCK):
        units = advance(target.live, 1 + first)
        deltas = advance(target.deltas, first * LANES)
        for tile in range(step.tiles if pass_back else 0):
            _pass_back(
                layer.weights,
                source.stride,
                units,
                advance(deltas, tile * target.tile),
                source.live,
                advance(source.deltas, tile * source.tile),
            )
        _update(layer, units, deltas, target.tile, source.by_row, source.stride, step)
        for position in range(BLOCK):
            layer.owed[units[position]] = 1


@helper
def _pass_back(weights: Any, stride: int, units: Any, deltas: Any, live: Any, sums: Any) -> None:
    keep_apart()
    rows = picked_block(weights, stride, units)
    block = load(spaced_block(deltas, LANES), 0)
    for position in range(live[0]):
        column = splat(rows, live[1 + position] + 1)
        store(sums, position * LANES, add_products(load(sums, position * LANES), column, block))


@helper
def _update(
    layer: Layer, units: Any, deltas: Any, tile: int, inputs: Any, stride: int, step: Step
) -> None:
    """Keras 2's RMSprop. The gradient lives in registers and is never stored."""
    keep_apart()
    weights = picked_block(layer.weights, stride, units)
    squares = picked_block(layer.squares, stride, units)
    decays = splat(picked_block(layer.owed, 1, units), 0)
    for column in range(0, stride, LANES):
        gradient = zero_block()
        for first in range(0, step.rows, 8):  # Rows past the batch's end have deltas of zero.
            block = spaced_block(advance(deltas, (first >> 4) * tile + (first & 15)), LANES)
            rows = advance(inputs, first * stride + column)
            for row in range(8):
                gradient = gradient + splat(block, row) * load(rows, row * stride)
        total = decays * load(squares, column) + (gradient * gradient + FLOOR)
        store(squares, column, total)
        change = gradient / (sqrt(total) + step.epsilon)
        store(weights, column, load(weights, column) - change * step.rate)
