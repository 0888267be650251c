"""Runs methods on one set of features, and shares between them all that can be shared."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sesam_cli.datasets.dataset import Rows
from sesam_cli.embedding.engines import Engine
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.graph.approximate import approximate_neighbours
from sesam_cli.graph.neighbours import Neighbours, nearest_neighbours
from sesam_cli.methods.cost import engine_for
from sesam_cli.methods.method import Method
from sesam_cli.methods.points import Points
from sesam_cli.methods.roles import REPRESENTING, Link, chain_of
from sesam_cli.methods.stage import Context, Fitted, Stage


class Workbench:
    """Stages are given the features and the visible labels (-1 elsewhere), and nothing more."""

    def __init__(
        self,
        features: Rows,
        n_classes: int,
        engine: Engine,
        seed: int = 0,
        monitor: Monitor | None = None,
        search: Callable[[np.ndarray, int, int], Neighbours] = nearest_neighbours,
        graph: sparse.csr_array | None = None,
    ) -> None:
        self._points = Points(features)
        no_labels = np.full(len(self._points.matrix), -1)
        self._context = Context(
            n_classes, engine, seed, monitor or Monitor(), search, graph, {}, no_labels
        )
        self._outputs: dict[Hashable, tuple[Hashable, Any]] = {}

    def prepare(self, method: Method) -> Prepared:
        """The work that needs no label is done at the first fit, and kept."""
        return Prepared(self, chain_of(method))

    def expect(self, fits: Iterable[tuple[Prepared, np.ndarray, int]]) -> None:
        """Tell each first stage of the (method, labels, repeat) that are about to be fitted."""
        runs: dict[Callable[..., None], list[tuple[Context, Any]]] = {}
        for prepared, labels, repeat in fits:
            link = prepared.chain[0]
            run = self._context_of(link.stage, labels, repeat), link.settings
            runs.setdefault(link.stage.expect, []).append(run)
        for expect, coming in runs.items():
            expect(self._points, coming)

    def output(self, chain: Sequence[Link], labels: np.ndarray, repeat: int) -> Any:
        """What the last of these stages gives, from the cache if its declarations allow."""
        if not chain:
            return self._points
        link = chain[-1]
        inputs = link.identity, link.is_random and repeat, link.sees_labels and labels.tobytes()
        # What never changes is kept for good; of the rest, the latest of each role and kind.
        slot = (link.role, link.sees_labels) if link.is_random or link.sees_labels else inputs
        if self._outputs.get(slot, (None,))[0] != inputs:
            self._outputs.pop(slot, None)  # Freed first: an embedding is large.
            self._outputs[slot] = inputs, self.run(chain, labels, repeat)
        return self._outputs[slot][1]

    def run(self, chain: Sequence[Link], labels: np.ndarray, repeat: int) -> Any:
        link, given = chain[-1], self.output(chain[:-1], labels, repeat)
        return link.stage.run(self._context_of(link.stage, labels, repeat), given, link.settings)

    def _context_of(self, stage: Stage, labels: np.ndarray, repeat: int) -> Context:
        return replace(
            self._context,
            labels=labels if stage.sees_labels else self._context.labels,
            repeat=repeat if stage.is_random else 0,
        )


@dataclass(frozen=True)
class Prepared:
    """A method on a workbench, to be fitted as often as one likes."""

    bench: Workbench
    chain: Sequence[Link]

    def fit(self, labels: np.ndarray, repeat: int = 0) -> Fitted:
        return self.bench.run(self.chain, labels, repeat)

    def representation(self, labels: np.ndarray, repeat: int = 0) -> np.ndarray:
        representing = [link for link in self.chain if link.role in REPRESENTING]
        return self.bench.output(representing, labels, repeat).matrix


def prepare(
    method: Method, features: Rows, n_classes: int, seed: int = 0, threads: int = 1
) -> Prepared:
    """One method on a user's table, whose neighbours are approximate if it is large."""
    engine = engine_for(method, threads)
    return Workbench(features, n_classes, engine, seed, search=approximate_neighbours).prepare(
        method
    )
