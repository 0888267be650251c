"""One semi-supervised autoencoder: its shape, its initial weights and its embedding."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sesam_cli.embedding.settings import EnsembleSettings
from sesam_cli.seeds import Stream, generator


@dataclass(frozen=True)
class Member:
    """p -> h -> b -> h -> p, and a head b -> classes.

    `layers` holds those five in that order, each float32 of shape (1 + inputs, outputs) with
    the biases in row 0. `shuffle_key` decides the member's batch order. `losses` is
    [epoch, kind of pass]: the mean loss of that pass's rows, or NaN if it was not taken.
    """

    layers: tuple[np.ndarray, ...]
    shuffle_key: int
    losses: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    def trained(self, layers: Iterable[np.ndarray], losses: np.ndarray) -> Member:
        """This member after the further epochs that `losses` describes."""
        copies = tuple(layer.copy() for layer in layers)
        return Member(copies, self.shuffle_key, np.vstack([self.losses, losses]))

    @property
    def hidden(self) -> int:
        return self.layers[0].shape[1]

    @property
    def bottleneck(self) -> int:
        return self.layers[1].shape[1]

    @property
    def n_weights(self) -> int:
        return sum(layer.size for layer in self.layers)

    def embed(self, features: np.ndarray) -> np.ndarray:
        values = features
        for layer in self.layers[:2]:
            values = values @ layer[1:]
            values += layer[0]
            np.maximum(values, 0, out=values)
        return values


def layer_shapes(n_features: int, hidden: int, bottleneck: int, n_classes: int) -> np.ndarray:
    """(inputs, outputs) of each of the five layers."""
    inputs = (n_features, hidden, bottleneck, hidden, bottleneck)
    outputs = (hidden, bottleneck, hidden, n_features, n_classes)
    return np.column_stack([inputs, outputs])


def new_member(
    settings: EnsembleSettings, n_features: int, n_classes: int, seed: int, repeat: int, index: int
) -> Member:
    """An untrained member. It does not depend on the ensemble's size, so ensembles nest."""
    rng = generator(seed, Stream.MEMBER, repeat, index)
    hidden, bottleneck = (
        int(rng.integers(widths.start, widths.stop))
        for widths in (settings.hidden_widths(n_features), settings.bottleneck_widths(n_features))
    )
    shapes = layer_shapes(n_features, max(hidden, bottleneck), bottleneck, n_classes)
    layers = tuple(
        _glorot(inputs, outputs, generator(seed, Stream.LAYER, repeat, index, number))
        for number, (inputs, outputs) in enumerate(shapes.tolist())
    )
    return Member(layers, shuffle_key=int(rng.integers(2**63)))


def _glorot(inputs: int, outputs: int, rng: np.random.Generator) -> np.ndarray:
    limit = (6 / (inputs + outputs)) ** 0.5
    layer = (2 * rng.random((1 + inputs, outputs), dtype=np.float32) - 1) * limit
    layer[0] = 0
    return layer
