"""Text columns: accuracy beside TF-IDF and MiniLM, the harm of a useless column, and speed.

    python benchmarks/text.py accuracy TABLE.csv ...   # fully labelled, in a column `label`
    python benchmarks/text.py useless TEXTS.csv TABLE.csv ...
    python benchmarks/text.py speed [ROWS ...]

`useless` adds a column of TEXTS.csv's sentences, of links or of a few remarks to each table.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from sesam_cli import Labeller
from sesam_cli.features.sentence_choice import DEFAULT_MODEL, DEFAULT_REVISION
from sesam_cli.features.sentences import load_sentence_model
from sesam_cli.features.user_data import encode_frame, encode_new_frame
from sesam_cli.learners.student import Student
from sesam_cli.tables.reading import Reading

BUDGETS = 3, 10, "2%"
DRAWS = int(os.environ.get("DRAWS", 4))
TARGETS = {10_000: "20 s", 200_000: "300 s, 3 GB"}


def read(path):
    table = pd.read_csv(path)
    return table.drop(columns="label"), pd.factorize(table["label"])[0]


def draw(truth, budget, seed):
    """So many rows of each class (half, at most), or 2% of all rows with one of each at least."""
    order = np.random.default_rng(seed).permutation(len(truth))
    place = pd.Series(truth[order]).groupby(truth[order]).cumcount().to_numpy()
    if budget == "2%":
        return order[np.argsort(place > 0, kind="stable")][: max(len(truth) // 50, sum(place == 0))]
    return order[place < np.clip(np.bincount(truth)[truth[order]] // 2, 1, budget)]


def score(truth, predicted, given=()):
    return f1_score(np.delete(truth, given), np.delete(predicted, given), average="weighted")


def calibration_error(confidence, is_right):
    return np.abs(np.bincount((confidence * 9.99).astype(int), confidence - is_right)).sum() / len(
        is_right
    )


def taught(labeller, truth, rows):
    labeller.teach(np.arange(len(truth)), np.where(np.isin(range(len(truth)), rows), truth, None))
    return labeller


def labeller_for(table, truth, text_model=None):
    features = encode_frame(table, reading=Reading(text_model=text_model))
    return Labeller(features, classes=range(truth.max() + 1))


def peer_inputs(table, features):
    """Each peer's text features, alone and beside the other columns, standardised."""
    texts = table[features.only("text").column_names].fillna("").agg(" ".join, axis=1).tolist()
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    inputs = {
        "TF-IDF": [
            TfidfVectorizer(sublinear_tf=True).fit_transform(texts),
            grams.fit_transform(texts),
        ],
        "MiniLM": [load_sentence_model(DEFAULT_MODEL, DEFAULT_REVISION).embed(texts, 2)],
    }
    others = features.without("text")
    if others.blocks:
        rest, is_measure = others.matrix.copy(), others.kinds != "category"
        rest[:, is_measure] -= rest[:, is_measure].mean(axis=0)
        rest[:, is_measure] /= rest[:, is_measure].std(axis=0) + 1e-9
        for forms in inputs.values():
            forms += [sparse.hstack([sparse.csr_array(x), 0.3 * rest], "csr") for x in forms]
    return inputs


def logistic(points, truth, rows, strength):
    if sparse.issparse(points):  # Terms that no label has get no weight.
        points = points[:, np.unique(points[rows].indices)]
    model = LogisticRegression(alpha=1 / strength, class_weight="balanced", tol=1e-3)
    return score(truth, model.fit(points[rows], truth[rows]).predict(points), rows)


def best_logistic(forms, truth, draws):
    """The peer gets its best form and penalty for this table, chosen on the answers."""
    options = product(forms, (10, 100))
    return max(np.mean([logistic(x, truth, rows, c) for rows in draws]) for x, c in options)


def honesty(labeller, truth, rows):
    prediction, quality = labeller.prediction, labeller.quality()
    f = score(truth, prediction.labels, rows)
    confidence = np.delete(prediction.confidence, rows)
    is_right = np.delete(prediction.labels == truth, rows)
    return {
        "sesam": f,
        "calibration": calibration_error(confidence, is_right),
        "right at .9": is_right[confidence >= 0.9].mean(),
        "interval holds": quality.overall.low <= f <= quality.overall.high if quality else np.nan,
    }


def new_rows(table, truth):
    """`label` on three quarters of the rows, and `predict` on the rest."""
    is_new = np.random.default_rng(0).random(len(truth)) < 0.25
    first = labeller_for(table[~is_new], truth)
    new = encode_new_frame(first.features.encoding, table[is_new])

    def compare(budget, seed):
        rows = draw(truth[~is_new], budget, seed)
        own = honesty(taught(first, truth[~is_new], rows), truth[~is_new], rows)
        chances = Student.fit(first.features, first.prediction, 0, 2).probabilities(new)
        error = calibration_error(chances.max(axis=1), chances.argmax(axis=1) == truth[is_new])
        return {
            "predict - label": score(truth[is_new], chances.argmax(axis=1)) - own["sesam"],
            "its calibration": error - own["calibration"],
        }

    return compare


def accuracy(paths):
    lines = {}
    for path in paths:
        table, truth = read(path)
        full, bare = labeller_for(table, truth), labeller_for(table, truth, "none")
        peers, compare = peer_inputs(table, full.features), new_rows(table, truth)
        most = np.flatnonzero(np.random.default_rng(0).random(len(truth)) < 0.8)
        ceiling = best_logistic(peers["MiniLM"], truth, [most])
        for budget in BUDGETS:
            draws = [draw(truth, budget, seed) for seed in range(DRAWS)]
            line = {name: best_logistic(forms, truth, draws) for name, forms in peers.items()}
            trials = [
                {"none": score(truth, taught(bare, truth, rows).prediction.labels, rows)}
                | honesty(taught(full, truth, rows), truth, rows)
                | (compare(budget, seed) if seed < 2 else {})
                for seed, rows in enumerate(draws)
            ]
            line |= {"80%": ceiling} | pd.DataFrame(trials).astype(float).mean().to_dict()
            line["way"] = (line["sesam"] - line["MiniLM"]) / (ceiling - line["MiniLM"])
            lines[Path(path).stem, budget] = line
    print(pd.DataFrame(lines).T.round(3).to_string())


def useless(sentences, paths):
    rng, changes = np.random.default_rng(0), {}
    for path in paths:
        table, truth = read(path)
        rows = rng.permutation(len(truth))[:1000]
        table, truth = table.iloc[rows], pd.factorize(truth[rows])[0]
        columns = {
            "comment": rng.choice(sentences, len(truth)),
            "link": [f"https://example.org/{rng.choice(['p', 'item'])}/{i:o}x{i}" for i in rows],
            "remark": np.where(rows % 3, "", rng.choice(sentences[:400], len(truth))),
        }
        tables = {"without": table} | {name: table.assign(note=c) for name, c in columns.items()}
        for name, variant in tables.items():
            labeller = labeller_for(variant, truth)
            for budget, seed in product(BUDGETS, range(DRAWS)):
                given = draw(truth, budget, seed)
                f = score(truth, taught(labeller, truth, given).prediction.labels, given)
                changes.setdefault(name, {}).setdefault(budget, []).append(f)
    print(pd.DataFrame(changes).map(np.mean).round(3).to_string())


def speed(sizes):
    """Every text is distinct: an invented ticket, and two words of another."""
    root = Path(__file__).parents[1]
    tickets = pd.read_csv(root / "configs/tickets.csv")["message"].to_numpy()
    teams = np.array((root / "tests/fixtures/tickets.expected").read_text().split())
    words = np.unique(" ".join(tickets).lower().split())
    load_sentence_model(DEFAULT_MODEL, DEFAULT_REVISION)
    for n_rows in (200, *sizes):  # The first run fills numba's cache.
        rng = np.random.default_rng(0)
        picks = rng.integers(len(tickets), size=n_rows)
        texts = [f"{tickets[p]} {' '.join(rng.choice(words, 2))} {i}" for i, p in enumerate(picks)]
        labels = np.where(np.arange(n_rows) < max(30, n_rows // 50), teams[picks], "")
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame({"message": texts, "team": labels}).to_csv(f"{folder}/t.csv", index=False)
            command = [sys.executable, "-m", "sesam_cli", "label", "t.csv", "--target", "team"]
            started = time.perf_counter()
            process = subprocess.Popen(
                [*command, "-o", "o.csv"], cwd=folder, stderr=subprocess.DEVNULL
            )
            usage = os.wait4(process.pid, 0)[2]
            seconds = time.perf_counter() - started
            f = score(teams[picks], pd.read_csv(f"{folder}/o.csv")["sesam_label"])
        if n_rows in sizes:
            print(
                f"{n_rows:,} texts: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.0f} CPU), "
                f"{usage.ru_maxrss / 1e6:.2f} GB, F {f:.3f}; target {TARGETS.get(n_rows)}"
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    match sys.argv[1:]:
        case ["accuracy", *paths]:
            accuracy(paths)
        case ["useless", texts, *paths]:
            useless(pd.read_csv(texts).iloc[:, 0].to_numpy(), paths)
        case ["speed", *sizes]:
            speed([int(size) for size in sizes] or list(TARGETS))
        case _:
            sys.exit(__doc__)
