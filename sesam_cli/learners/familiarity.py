"""Confidence needs familiarity: the share of an answer's grounds that the labels vouch for.

A row loses it by lying far from every labelled row, or by holding something that no labelled row
has in a column on which the answers rest. Its probabilities then fade toward pure chance.
"""

import numpy as np

from sesam_cli.features.blocks import Block, Features
from sesam_cli.graph.propagation import normalised

TOO_STRANGE = 0.7  # Nothing is left when this share of the grounds is strange. By eye.
# These three are tuned to find a class with no label, at little cost in calibration error.
REMOTE = 2.3  # Familiarity starts to fall at this many usual distances.
LABEL_SPACING = 1.3  # A usual distance is at most this many times that between labelled rows,
ALWAYS_NEAR = 0.22  # and at least this share of the table's radius.
SUSPICION = 2  # So many strange rows count as missed, before any is tested. By eye.
DELIBERATE = 5  # So many classes may have one label each because someone looked for them. By eye.
SAMPLE = 3000  # Rows from which reliance is measured.
DISTANCES = 2_000_000_000  # Rows times labelled rows; the latter are thinned beyond this.


def faded(probabilities: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
    """A trace of each answer is kept, so that the likeliest class stays the same."""
    kept = familiarity.clip(0.001, 1)[:, None]
    return kept * probabilities + (1 - kept) / probabilities.shape[1]


def of_values(strangeness: np.ndarray, reliance: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each row, given its `strangeness` in each block."""
    return 1 - np.minimum(strangeness @ reliance / TOO_STRANGE, 1) ** 2


def of_table(features: Features, is_given: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The familiarity of a table's own values."""
    strangeness = _strange_values(features, is_given)
    if not strangeness.any():
        return np.ones(len(is_given))
    return of_values(strangeness, reliance(features, probabilities))


def remoteness_of(
    points: np.ndarray, node_of_row: np.ndarray, is_given: np.ndarray, probabilities: np.ndarray
) -> np.ndarray:
    """A new class may lie further along the axes that part the known ones, or off them all."""
    rows = _sample(len(is_given))
    spaces = points * bearings(points[node_of_row[rows]], probabilities[rows]), points
    return np.max([_remoteness(space, node_of_row, is_given) for space in spaces], axis=0)


def exposure_of(remoteness: np.ndarray, is_given: np.ndarray) -> float:
    """1 if the unlabelled rows are as far from a label as the labels are, as after a random draw.

    It falls toward 0 as labels are spread on purpose. It is twice the Mann-Whitney statistic.
    """
    others, own = np.sort(remoteness[~is_given]), remoteness[is_given]
    nearer = others.searchsorted(own) + others.searchsorted(own, "right")
    return min(1.0, 2 - float(nearer.mean()) / max(1, len(others)))


def of_places(
    remoteness: np.ndarray, labels: np.ndarray, held_out: np.ndarray, probabilities: np.ndarray
) -> np.ndarray:
    """If remote labels were mostly predicted rightly when `held_out`, answers carry that far."""
    is_right = probabilities[held_out].argmax(axis=1) == labels[held_out]
    remote_is_right = is_right[remoteness[held_out] > REMOTE]
    reach = REMOTE
    if remote_is_right.sum() > 2 * np.sum(~remote_is_right) + 1:
        reach = max(reach, np.quantile(remoteness[held_out[is_right]], 0.9))
    return 1 / (1 + (REMOTE * (remoteness / reach - 1)).clip(0) ** 2)


def with_record(
    familiarity: np.ndarray, tested: np.ndarray, chances: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """A new value costs less if rows with one were predicted rightly when they were `tested`.

    A tested row's own result is left out, or the quality estimate would flatter.
    """
    strange, chance = 1 - familiarity[tested], 1 / chances.shape[1]
    found, foreseen = np.zeros((2, len(familiarity)))
    found[tested] = strange * ((chances.argmax(axis=1) == truth) - chance)
    foreseen[tested] = strange * (chances.max(axis=1) - chance)
    skill = (found.sum() - found) / (foreseen.sum() - foreseen + SUSPICION)
    return familiarity + (1 - familiarity) * skill.clip(0, 1)


def missed_share(classes: np.ndarray) -> float:
    """If many classes were met only once, many were not met at all (Good 1953)."""
    counts = np.bincount(classes)
    return max(0, np.sum(counts == 1) - DELIBERATE) * (counts.max() > 2) / len(classes)


def reliance(features: Features, probabilities: np.ndarray) -> np.ndarray:
    """The share of the answers that rests on each block.

    It is in proportion to the square of their variance that the block alone explains.
    """
    if len(features.blocks) == 1:
        return np.ones(1)
    rows = _sample(len(probabilities))
    answers = probabilities[rows] - probabilities[rows].mean(axis=0)
    explained = np.array([_explained(block, rows, answers) for block in features.blocks])
    return normalised(explained[None] ** 2 + 1e-12)[0]


def _explained(block: Block, rows: np.ndarray, answers: np.ndarray) -> float:
    """Adjusted R² of a least-squares fit. A single number is cut into ten ranges first."""
    numbers = block.numbers[rows].astype(float)
    if block.width == 1:
        edges = np.sort(numbers[:, 0])[np.arange(1, 10) * len(rows) // 10]
        ranges = edges.searchsorted(numbers[:, 0]) + edges.searchsorted(numbers[:, 0], "right")
        sizes = np.bincount(ranges)
        sums = np.column_stack([np.bincount(ranges, column) for column in answers.T])
    else:
        numbers -= numbers.mean(axis=0)
        sizes, axes = np.linalg.eigh(numbers.T @ numbers)
        sums = axes.T @ (numbers.T @ answers)
    is_used = sizes > 1e-6 * sizes.max() + 1e-12
    fitted = (sums[is_used] ** 2).sum(axis=1) @ (1 / sizes[is_used])
    by_chance = min(is_used.sum() / len(rows), 0.5)
    return max(0, (fitted / ((answers**2).sum() + 1e-12) - by_chance) / (1 - by_chance))


def gap_strangeness(features: Features, is_given: np.ndarray) -> np.ndarray:
    """How strange a gap is in each block: it halves with each labelled row that has one."""
    return np.array([0.5 ** block.gaps[is_given].sum() for block in features.blocks])


def _strange_values(features: Features, is_given: np.ndarray) -> np.ndarray:
    """(rows, blocks): gaps and categories of which the other labelled rows know nothing."""
    strangeness = features.gaps * gap_strangeness(features, is_given).astype(np.float32)
    for index, block in enumerate(features.blocks):
        if block.codes is not None:
            codes = block.codes + 1
            is_new = np.bincount(codes, is_given)[codes] == is_given
            # If held-out labels are often new too, the blend has already allowed for it.
            strangeness[:, index] += (is_new & ~block.gaps) * (1 - is_new[is_given].mean())
    return strangeness


def bearings(points: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """How much each axis has to do with the answers, from 0 to 1 (the correlation ratio)."""
    centred = points - points.mean(axis=0, dtype=float)
    between = (1 / (answers.sum(axis=0) + 1e-12)) @ (answers.T @ centred) ** 2
    return np.sqrt(between / ((centred**2).sum(axis=0) + 1e-12), dtype=np.float32)


def _sample(n_rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n_rows)[:SAMPLE]


def _remoteness(points: np.ndarray, node_of_row: np.ndarray, is_given: np.ndarray) -> np.ndarray:
    """Each row's distance to the nearest other labelled row, where 1 is a usual distance."""
    anchors, counts = np.unique(node_of_row[is_given], return_counts=True)
    thinned = slice(None, None, 1 + len(anchors) * len(points) // DISTANCES)
    anchors, counts = anchors[thinned], counts[thinned]
    norms, squares = np.einsum("ij,ij->i", points, points), np.empty(len(points))
    is_alone, doubled = counts == 1, -2 * points[anchors].T
    for nodes in np.array_split(np.arange(len(points)), 1 + len(points) * len(anchors) // 2**17):
        block = points[nodes] @ doubled
        block += norms[anchors]
        own = np.flatnonzero(is_alone & (anchors >= nodes[0]) & (anchors <= nodes[-1]))
        block[anchors[own] - nodes[0], own] = np.inf
        squares[nodes] = block.min(axis=1) + norms[nodes]
    distances = np.sqrt(squares.clip(0))[node_of_row]
    distances[~is_given & np.isin(node_of_row, node_of_row[is_given])] = 0
    distances[np.isinf(distances)] = 0  # All the labelled rows are alike here.
    # The labelled rows' own distances count too, in case most of the table is remote.
    usual = min(np.median(distances), LABEL_SPACING * np.median(distances[is_given]))
    radius = np.sqrt(points.var(axis=0).sum())
    return distances / (max(usual, ALWAYS_NEAR * radius) + 1e-12)
