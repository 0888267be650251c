"""`sesam ask` with simulated answers, and `--shares`, beside their peers.

    python benchmarks/asking.py choosing TABLE.csv ...   beside scikit-activeml
    python benchmarks/asking.py shares TABLE.csv ...     beside GraphLearning's PoissonMBO
    python benchmarks/asking.py speed                    seconds to the first and the next question

Each table is fully labelled in the column `label`. Each draw takes 85% of its rows at random, up to
1,200: sesam chooses alike whatever the seed, so draws on the same rows would count as one.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import minmax_scale, scale

from sesam_cli.features.user_data import encode_frame
from sesam_cli.labelling.asking import SETTLED_ANSWERS, has_settled
from sesam_cli.labelling.labeller import Labeller
from sesam_cli.labelling.review import Triage
from sesam_cli.learners import auto
from sesam_cli.learners.shares import scaled, share_factors

ROWS, SHARE, RANDOM_DRAWS = 1200, 0.85, 3
OUR_BUDGETS, PEER_BUDGETS, PEER_BATCH = (20, 40, 80), (40, 60, 80, 120), 5
CLASSIFIERS = {"extra trees": ExtraTreesClassifier, "logistic": LogisticRegression}
TARGETS = {5000: (3, 0.2), 100_000: (20, 0.2)}


class Table:
    def __init__(self, path, seed):
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        frame = frame.sample(min(ROWS, int(SHARE * len(frame))), random_state=seed)
        self.truth = pd.factorize(frame.pop("label"), sort=True)[0]
        self.features = encode_frame(frame)
        self.prepared = auto.prepare(self.features)

    def labeller(self, seed, rows=()):
        labeller = Labeller(
            self.features, random_state=seed, n_jobs=1, prepare=lambda *_: self.prepared
        )
        labeller.teach(rows, self.truth[list(rows)])
        return labeller

    def score(self, predicted, rows=slice(None)):
        return f1_score(self.truth[rows], predicted[rows], average="weighted")

    def for_peers(self, scaler):
        """A text block is one direction, so it is scaled as a whole."""
        plain = self.features.without("text").matrix
        parts = [scaler(plain)] if plain.size else []
        radius = np.sqrt(parts[0].var(axis=0).sum()) if parts else 3
        return np.hstack(parts + [radius * b.numbers for b in self.features.only("text").blocks])


def classes_of(labeller):
    """With one class taught, that is the best guess for every row."""
    return np.array(labeller.classes)[labeller.prediction.labels.clip(0)]


def our_answers(table, seed):
    """One answer at a time. The F-measure is over all rows, since methods label different ones."""
    labeller, history, settled = table.labeller(seed), [], []
    for count in range(1, max(OUR_BUDGETS) + 1):
        rows = labeller.suggest(1)
        labeller.teach(rows, table.truth[rows])
        history.append(labeller.selector.chances(labeller.labels, rows[0]).argmax(axis=1))
        is_due = count > SETTLED_ANSWERS and not settled
        if is_due and has_settled(history[-1 - SETTLED_ANSWERS], history[-1]):
            settled.append(table.score(classes_of(labeller)))
        if count not in OUR_BUDGETS:
            continue
        predicted, free = classes_of(labeller), labeller.labels < 0
        yield "sesam", count, table.score(predicted)
        if quality := labeller.quality():
            is_held = quality.overall.low <= table.score(predicted, free) <= quality.overall.high
            yield "interval holds", count, is_held
        if len(sure := Triage.of(labeller.prediction.confidence, ~free).accepted):
            yield "accepted are right", count, np.mean(predicted[sure] == table.truth[sure])
        for draw in range(RANDOM_DRAWS):
            at_random = np.random.default_rng([seed, draw]).permutation(len(free))[:count]
            score = table.score(classes_of(table.labeller(seed, at_random)))
            yield "sesam, random rows", count, score
            yield "chosen - random", count, table.score(predicted) - score
    yield "told to stop", count, bool(settled)
    for score in settled:
        yield "gain after that", count, table.score(predicted) - score


def peer_answers(table, seed):
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import ProbCover, TypiClust, UncertaintySampling

    points, classes = table.for_peers(scale), np.unique(table.truth)

    def shown(rows):
        return np.where(np.isin(np.arange(len(points)), rows), table.truth, np.nan)

    def fitted(name, rows):
        model = CLASSIFIERS[name](random_state=seed)
        return SklearnClassifier(model, classes=classes, random_state=seed).fit(points, shown(rows))

    def picks(query, batch, rows=()):
        while len(rows) < max(PEER_BUDGETS):
            rows = [*rows, *query(rows, batch)]
        return rows

    def by_margin(name):
        strategy = UncertaintySampling(method="margin_sampling", random_state=seed)
        return picks(
            lambda rows, n: strategy.query(
                points, shown(rows), fitted(name, rows), fit_clf=False, batch_size=n
            ),
            PEER_BATCH,
            np.random.default_rng(seed).permutation(len(points))[:10],
        )

    def by_coverage(strategy):
        unit = table.for_peers(minmax_scale)
        return picks(lambda rows, n: strategy.query(unit, shown(rows), batch_size=n), 20)

    covering = {
        "TypiClust": by_coverage(TypiClust(random_state=seed)),
        "ProbCover": by_coverage(ProbCover(n_classes=len(classes), random_state=seed)),
    }
    for name in CLASSIFIERS:
        for strategy, rows in (covering | {"margin": by_margin(name)}).items():
            for count in PEER_BUDGETS:
                predicted = fitted(name, rows[:count]).predict(points)
                predicted[rows[:count]] = table.truth[rows[:count]]
                yield f"{strategy}, {name}", count, table.score(predicted)


def choosing(table, seed):
    yield from our_answers(table, seed)
    yield from peer_answers(table, seed)


def shares(table, seed):
    """The F-measure on the unlabelled rows. Wrong shares are 30% over and under by turns."""
    import graphlearning as gl

    rng, truth, points = np.random.default_rng(seed), table.truth, table.for_peers(minmax_scale)
    true = np.bincount(truth) / len(truth)
    wrong = true * rng.permutation(np.resize([1.3, 0.7], len(true)))
    apart = points + rng.normal(0, 1e-6, points.shape)  # Its weights divide by distances.
    found = gl.weightmatrix.knnsearch(apart, 11, method="kdtree")
    peer = gl.ssl.poisson_mbo(gl.weightmatrix.knn(apart, 10, knn_data=found), class_priors=true)
    for count in 1, 3, 10:
        members = [rng.permutation(np.flatnonzero(truth == c)) for c in range(len(true))]
        rows = np.concatenate([m[: min(count, max(1, len(m) // 2))] for m in members])
        labeller = table.labeller(seed, rows)
        free, plain = labeller.labels < 0, labeller.prediction
        yield "no shares", count, table.score(plain.labels, free)
        for name, hint in ("true shares", true), ("30% off", wrong / wrong.sum()):
            factors = share_factors(plain.probabilities, labeller.classes, dict(enumerate(hint)))
            yield name, count, table.score(scaled(plain, factors).labels, free)
        yield "PoissonMBO", count, table.score(peer.fit_predict(rows, truth[rows]), free)


def compare(measure, paths, draws):
    records = []
    for path, seed in product(paths, range(draws)):
        records += [(path.stem, *row) for row in measure(Table(path, seed), seed)]
    frame = pd.DataFrame(records, columns=["table", "what", "labels", "value"]).astype(
        {"value": float}
    )
    means = frame.pivot_table("value", ["what", "labels"], "table")
    means.insert(0, "mean", means.mean(axis=1))
    print(means.round(3).to_string())


def speed(folder):
    """The real command, answered at once through a pipe, while it also estimates the quality."""
    for n_rows, (first, later) in TARGETS.items():
        features, truth = make_classification(
            n_rows, 50, n_informative=12, n_redundant=12, n_classes=5, random_state=1
        )
        path = Path(folder, f"{n_rows}.csv")
        pd.DataFrame(features.round(4)).add_prefix("x").assign(label="").to_csv(path, index=False)
        command = [sys.executable, "-m", "sesam_cli", "ask", path, "--target", "label"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        waits, started = [], time.perf_counter()
        with subprocess.Popen([*command, "-o", f"{path}.out.csv"], **pipes) as process:
            while len(waits) < 100 and (line := process.stdout.readline()):
                if line.startswith("Row "):
                    row = int(line.split()[1]) - 2
                elif line.startswith("Label?"):
                    waits.append(time.perf_counter() - started)
                    print(f"class {truth[row]}", file=process.stdin, flush=True)
                    started = time.perf_counter()
            process.kill()
        print(
            f"{n_rows:,} rows: first question {waits[0]:.1f} s (target {first}); the next, median "
            f"{np.median(waits[1:]):.2f} s, longest {max(waits[1:]):.2f} s (target {later})"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["choosing", "shares", "speed"])
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.part == "speed":
        with tempfile.TemporaryDirectory() as folder:
            speed(folder)
    else:
        compare(globals()[arguments.part], arguments.tables, arguments.draws)


if __name__ == "__main__":
    main()
