import json
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import (
    DATA_DIR,
    ROOT,
    blobs,
    needs_datasets,
    read_rows,
    refusal,
    scores,
    sesam,
    snapshot,
    trials,
    write_config,
    write_table,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import minmax_scale

from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.evaluation.prediction import f_measure
from sesam_cli.evaluation.protocols import draw_labels
from sesam_cli.graph import neighbours
from sesam_cli.methods import workbench
from sesam_cli.methods.named import METHODS


@pytest.fixture
def trained(monkeypatch):
    """The kinds of pass of every member that gets trained."""
    log, train = [], CpuEngine.train

    def logging(self, members, trainings, monitor):
        log.extend(training.kinds for training in trainings)
        return train(self, members, trainings, monitor)

    monkeypatch.setattr(CpuEngine, "train", logging)
    return log


def test_a_run_stores_every_trial_and_prints_their_means():
    output = sesam("run", write_config())
    rows = trials()
    assert len(rows) == 6 * 2 * 2
    values = [
        float(r["f_measure"]) for r in rows if (r["method"], r["labels_per_class"]) == ("ae", "5")
    ]
    assert f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}" in output.stdout
    assert "Engine: cpu" in output.stderr
    assert {r["embedding_size"] for r in rows} == {"6", "3", "9"}


def test_nothing_is_trained_or_searched_twice(trained, monkeypatch):
    searches, search = [], neighbours._shortlists
    monkeypatch.setattr(neighbours, "_shortlists", lambda *a: searches.append(1) or search(*a))
    variants = [
        {"name": "two", "method": "sesam", "ensemble": {"size": 2}},
        {"name": "other_rule", "method": "sesam", "propagation": {"kind": "poisson"}},
        {"name": "other_graph", "method": "sesam", "graph": {"kind": "gaussian_knn", "k": 9}},
    ]
    sesam(
        "run", write_config(methods=["orig", "ssgc", "ae", "ssae", "sesam", "sesam_seq", *variants])
    )
    members, repeats, counts = 3, 2, 2
    assert trained.count((0,)) == members * repeats
    assert trained.count((0, 1)) == trained.count((1,)) == members * repeats * counts
    assert len(searches) == 1 + repeats + repeats * counts * 4


def test_a_second_run_computes_only_what_is_new(trained):
    sesam("run", write_config(methods=["sesam"]))
    before = trials()
    trained.clear()
    sesam("run", write_config(methods=[{"name": "renamed", "method": "sesam"}, "orig"]))
    assert not trained
    sesam("run", write_config(methods=["sesam"], repeats=3))
    assert len(trained) == 3 * 2
    assert trials()[:4] == before


def test_scores_do_not_depend_on_jobs_or_on_the_other_methods():
    sesam("run", write_config(), "--jobs", 1)
    sesam("run", "small.yaml", "--jobs", 3, "--results", "three")
    sesam("run", "small.yaml", "--set", "methods=[sesam_seq]", "--results", "alone")
    assert scores() == scores(results="three")
    assert set(scores(results="alone")) < set(scores())


def test_permuting_hidden_labels_changes_no_prediction(monkeypatch):
    features, truth = blobs()
    labels = draw_labels(truth, 4, 0, 0)
    monkeypatch.setattr("sesam_cli.evaluation.protocols.draw_labels", lambda *_: labels)
    predictions, predict = [], workbench.Prepared.fit
    monkeypatch.setattr(
        workbench.Prepared,
        "fit",
        lambda *a: predictions.append(predict(*a)) or predictions[-1],
    )
    config = write_config(methods=list(METHODS), repeats=1, labels_per_class=[4])
    sesam("run", config, "--jobs", 1)
    before = scores()
    truth[labels < 0] = np.random.default_rng(0).permutation(truth[labels < 0])
    write_table("blobs.csv", features, truth)
    sesam("run", config, "--jobs", 1)
    assert scores() != before
    for first, second in zip(predictions[: len(METHODS)], predictions[len(METHODS) :], strict=True):
        np.testing.assert_array_equal(
            first.prediction.probabilities, second.prediction.probabilities
        )


def test_the_score_is_scikit_learns_weighted_f1():
    truth, predicted = np.random.default_rng(0).choice(5, (2, 200), p=[0.6, 0.3, 0.09, 0.01, 0])
    assert f_measure(truth, predicted, 5) == pytest.approx(
        f1_score(truth, predicted, average="weighted")
    )


def test_unreached_rows_are_counted_and_scored_both_ways():
    sesam(
        "run", write_config(methods=[{"name": "x", "method": "lpa", "graph": {"threshold": 1e-9}}])
    )
    for row in trials():
        assert int(row["unreached"]) == 90 - 3 * int(row["labels_per_class"])
        assert float(row["f_measure_first_class"]) == pytest.approx(1 / 6)
        assert 0.2 < float(row["f_measure"]) < 0.5


def test_a_supervised_plug_in_gets_the_same_draw_and_only_its_labelled_rows():
    entry = {
        "name": "mine",
        "estimator": "sklearn.linear_model.LogisticRegression",
        "params": {"alpha": 0.1},
    }
    assert "labelled rows only" in sesam("run", write_config(methods=[entry])).stderr
    features, truth = blobs()
    features = minmax_scale(features)
    for row in trials():
        seen = draw_labels(truth, int(row["labels_per_class"]), 0, int(row["repeat"])) >= 0
        predicted = (
            LogisticRegression(alpha=0.1).fit(features[seen], truth[seen]).predict(features[~seen])
        )
        expected = f1_score(truth[~seen], predicted, average="weighted")
        assert float(row["f_measure"]) == pytest.approx(expected)


def test_a_semi_supervised_plug_in_beside_the_config_sees_every_row():
    Path("my_spreading.py").write_text(
        "from sklearn.semi_supervised import LabelSpreading\n"
        "class Mine(LabelSpreading):\n"
        "    def fit(self, X, y):\n"
        "        assert len(X) == 90 and (y == -1).any()\n"
        "        return super().fit(X, y)\n"
    )
    sesam("run", write_config(methods=[{"name": "mine", "estimator": "my_spreading.Mine"}]))
    assert all(float(row["f_measure"]) > 0.5 for row in trials())


def test_other_settings_and_other_data_are_set_aside_and_come_back(trained):
    sesam("run", write_config())
    original = trials()
    sesam("run", "small.yaml", "--set", "ensemble.epochs=1")
    assert len(read_rows(Path("results/small/other-settings.csv").read_text())) == 16
    assert sum(row in original for row in trials()) == 8  # orig and ssgc have no epochs.
    write_table("blobs.csv", *blobs(seed=1))
    sesam("run", "small.yaml")
    assert not any(row in original for row in trials())
    write_table("blobs.csv", *blobs())
    trained.clear()
    sesam("run", "small.yaml")
    assert trials() == original
    assert not trained


@pytest.mark.parametrize(
    ("name", "damage", "expected"),
    [
        ("trials.csv", lambda text: text[:-9], "trials.csv is damaged"),
        ("trials.csv", lambda text: "", "trials.csv is damaged"),
        ("trials.csv", lambda text: text.replace(",0.", ",7.", 1), "f_measure"),
        ("manifest.json", lambda text: text[:50], "manifest.json is damaged"),
        ("manifest.json", lambda text: json.dumps({"format": 99}), "from a newer sesam"),
    ],
)
def test_a_damaged_or_newer_file_is_named_and_left_alone(name, damage, expected):
    sesam("run", write_config(methods=["orig"]))
    path = Path("results/small", name)
    path.write_text(damage(path.read_text()))
    before = snapshot("results")
    assert expected in refusal("run", "small.yaml")
    assert expected in refusal("report")
    assert snapshot("results") == before


def test_a_line_cut_short_by_a_crash_is_computed_again():
    sesam("run", write_config(methods=["orig"]))
    before, path = scores(), Path("results/small/trials.csv")
    path.write_text(path.read_text()[:-9])
    path.with_name(".appending").touch()
    assert "4 trials, 1 to run" in sesam("run", "small.yaml").stderr
    assert scores() == before


def test_merging_shards_equals_one_run():
    sesam(
        "run", write_config(repeats=3, tsne=True, methods=["orig", "sesam"], labels_per_class=[2])
    )
    sesam("run", "small.yaml", "--set", "repeats=2", "--set", "methods=[orig]", "--results", "a")
    sesam("run", "small.yaml", "--set", "repeats=2", "--set", "methods=[sesam]", "--results", "b")
    sesam("run", "small.yaml", "--set", "repeats=2", "--set", "first_repeat=1", "--results", "c")
    assert "6 trials" in sesam("merge", "a", "b", "c/small", "--results", "all").stdout
    assert scores(results="all") == scores()
    assert snapshot("all/small/tsne") == snapshot("results/small/tsne") != {}


@pytest.mark.parametrize(("change", "expected"), [("seed=1", "seeds"), ("graph.k=4", "'orig'")])
def test_conflicting_folders_are_not_merged(change, expected):
    sesam("run", write_config(methods=["orig"]))
    sesam("run", "small.yaml", "--set", change, "--results", "other")
    before = snapshot("results")
    assert expected in refusal("merge", "other")
    assert snapshot("results") == before


def test_memory_stays_flat_over_hundreds_of_trials():
    write_table("blobs.csv", *blobs(200, 40))
    sesam("run", write_config(repeats=3))
    before = psutil.Process().memory_info().rss
    sesam("run", write_config(repeats=23))
    assert len(trials()) == 276
    assert psutil.Process().memory_info().rss - before < 20e6


@needs_datasets
def test_sonar_reproduces_an_independent_trial_and_the_committed_results():
    shutil.copy(ROOT / "configs/sonar.yaml", ".")
    options = ["repeats=8", "labels_per_class=[10]", "methods=[orig, sesam]"]
    sesam("run", "sonar.yaml", "--data-dir", DATA_DIR, *(f"--set={option}" for option in options))
    for method, expected in ("orig", 0.64), ("sesam", 0.70):
        values = [float(row["f_measure"]) for row in trials("sonar") if row["method"] == method]
        assert abs(np.mean(values) - expected) < 0.04
    assert {row for row in scores("sonar") if row[0] == "orig"} < set(
        scores("sonar", ROOT / "results")
    )
