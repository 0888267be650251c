"""Whether `sesam label`'s confidences, intervals and advice, and `sesam predict`, can be trusted.

    python benchmarks/trust.py [--draws 3] [--rows 2500] [--method NAME] [--data-dir DIR] TABLE ...

A TABLE is a dataset's name, or a fully labelled CSV file whose target is `label`. A fifth of its
rows are taken out, and come back as new rows for `predict`.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from sesam_cli import Labeller
from sesam_cli.datasets.dataset import load_registered
from sesam_cli.evaluation.metrics import calibration_error
from sesam_cli.evaluation.prediction import class_f_measures, confusion, f_measure
from sesam_cli.evaluation.protocols import draw_labels
from sesam_cli.features.user_data import encode_new_frame
from sesam_cli.labelling.doubts import doubtful_labels, remote_rows
from sesam_cli.labelling.label import choose_method
from sesam_cli.learners.student import Student

SEPARABLE = 0.9  # A class's F-measure with every label given.
ROUNDING = 0.005  # The summary shows two decimals.


class Table:
    def __init__(self, name, options):
        if name.endswith(".csv"):
            frame = pd.read_csv(name, dtype=str, keep_default_na=False)
            truth = pd.factorize(frame.pop("label"), sort=True)[0]
        else:
            dataset = load_registered(name, options.data_dir)
            frame, truth = pd.DataFrame(dataset.features), dataset.labels
        rows = np.random.default_rng(0).permutation(len(truth))[: options.rows]
        new, own = np.split(rows, [len(rows) // 5])
        self.truth, self.new_truth, self.n_classes = truth[own], truth[new], truth.max() + 1
        self.labeller = Labeller(
            frame.iloc[own],
            classes=range(self.n_classes),
            n_jobs=options.jobs,
            prepare=choose_method(options.method, []),
        )
        self.new = encode_new_frame(self.labeller.features.encoding, frame.iloc[new])

    def teach(self, labels):
        self.labeller.teach(range(len(labels)), labels)
        return self.labeller

    def draws(self, count):
        for draw in range(count):
            for per_class in 3, 10:
                yield f"{per_class} per class", draw_labels(self.truth, per_class, 0, draw)
            places = np.random.default_rng(draw).permutation(len(self.truth))
            yield "2% at random", np.where(places < max(10, len(places) // 50), self.truth, -1)

    def answers(self, name, truth, chances):
        confidence, is_right = chances.max(axis=1), chances.argmax(axis=1) == truth
        yield f"{name} F", f_measure(truth, chances.argmax(axis=1), self.n_classes)
        # On equally many rows, since the error of a small sample is biased upward.
        some = slice(len(self.new_truth))
        yield f"{name} error", calibration_error(confidence[some], is_right[some])
        yield f"{name} sure", np.mean(confidence >= 0.9)
        yield f"{name} sure and right", np.mean(is_right & (confidence >= 0.9))

    def figures(self, labels):
        labeller, hidden = self.teach(labels), labels < 0
        student = Student.fit(labeller.features, labeller.prediction, 0, labeller.threads)
        truth, chances = self.truth[hidden], labeller.prediction.probabilities[hidden]
        yield from self.answers("label", truth, chances)
        yield from self.answers("predict", self.new_truth, student.probabilities(self.new))
        again = student.probabilities(labeller.features)[hidden]
        yield "confidences differ by", np.abs(again.max(axis=1) - chances.max(axis=1)).mean()
        yield "false doubts", len(doubtful_labels(labels, labeller.held_out))
        yield "false alarm", float(len(remote_rows(labels, labeller.remote)) > 0)
        if not (quality := labeller.quality()):
            return
        counts = confusion(truth, chances.argmax(axis=1), self.n_classes)
        yield "holds", holds(quality.overall, f_measure(truth, chances.argmax(axis=1), len(counts)))
        yield "width", quality.overall.high - quality.overall.low
        shown = [c for c in np.unique(truth) if quality.per_class[c]]
        held = np.array([holds(quality.per_class[c], class_f_measures(counts)[c]) for c in shown])
        is_small = counts.sum(axis=1)[shown] < len(truth) * min(0.1, 0.5 / self.n_classes)
        yield "classes hold", held.mean()
        yield "small", is_small.mean()
        yield "small and held", (held * is_small).mean()

    def missed_classes(self, count):
        """With no label for a separable class, does the summary lead to its rows?"""
        trees = ExtraTreesClassifier(50, random_state=0).fit(
            self.labeller.features.matrix, self.truth
        )
        scores = class_f_measures(
            confusion(self.new_truth, trees.predict(self.new.matrix), self.n_classes)
        )
        separable = np.flatnonzero((scores >= SEPARABLE) & (self.n_classes > 2))
        for draw, missed in enumerate(np.random.default_rng(0).permutation(separable)[:count]):
            labels = np.where(self.truth == missed, -1, draw_labels(self.truth, 10, 0, draw))
            labeller = self.teach(labels)
            remote = remote_rows(labels, labeller.remote)
            named = missed in self.truth[remote[:: 1 + len(remote) // 5]]
            suggested = missed in self.truth[labeller.suggest(10)]
            yield {
                "missed: named": float(named),
                "missed: named or suggested": float(named or suggested),
            }


def holds(estimate, score):
    return float(estimate.low - ROUNDING <= score <= estimate.high + ROUNDING)


def summarise(means):
    for name, whole in ("label", "label sure"), ("predict", "predict sure"):
        means[f"{name} right at .9"] = means.pop(f"{whole} and right") / means.pop(whole)
    means["small classes hold"] = means.pop("small and held") / means.pop("small")
    return means.round(3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--rows", type=int, default=2500, help="longer tables are cut at random")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--data-dir", type=Path, default=os.getenv("SESAM_DATA_DIR", "datasets"))
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    rows = []
    for name in options.tables:
        table, about = Table(name, options), {"table": Path(name).stem}
        for regime, labels in table.draws(options.draws):
            if len(np.unique(labels)) > 2:
                rows.append(about | {"regime": regime} | dict(table.figures(labels)))
        rows += [about | found for found in table.missed_classes(options.draws)]
    results = pd.DataFrame(rows)
    by_table = results.groupby("table").mean(numeric_only=True)
    by_table.loc["mean"] = by_table.mean()
    print(summarise(by_table).T.to_string())
    print(summarise(results.groupby("regime").mean(numeric_only=True)).T.dropna().to_string())


if __name__ == "__main__":
    main()
