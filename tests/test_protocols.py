"""Which labels are shown, which rows are scored, and the scores."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import blobs, refusal, sesam, trials, write_config, write_table
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sesam_cli.datasets.typed_table import from_file
from sesam_cli.evaluation.metrics import class_scores
from sesam_cli.evaluation.protocols import Budget, Protocol
from sesam_cli.experiment.results import read_results
from sesam_cli.tables.reading import Reading

TRUTH = np.random.default_rng(0).choice(3, 2000, p=[0.7, 0.2, 0.1])
PROTOCOLS = [
    {"labels_per_class": [3]},
    {"labels_per_class": [], "labels": ["10%", 2]},
    {"labels_per_class": [3], "test_share": 0.3, "label_noise": 0.2},
]


def kept(results="results"):
    (stored,) = read_results(Path(results, "small"))
    return [(trial, stored.read_predictions(trial)) for trial in stored.current()]


def test_a_count_or_a_share_is_drawn_from_all_rows():
    for budget, count in (Budget("percent", 25), 500), (Budget("count", 300), 300):
        labels = Protocol().draw(TRUTH, budget, 0).labels
        assert (labels >= 0).sum() == count
        assert np.mean(labels[labels >= 0] == 0) == pytest.approx(0.7, abs=0.07)
        np.testing.assert_array_equal(labels[labels >= 0], TRUTH[labels >= 0])


def test_noise_spoils_its_share_of_the_same_rows():
    clean, some, more = (
        Protocol(label_noise=noise).draw(TRUTH, Budget("count", 1500), 4).labels
        for noise in (0, 0.1, 0.3)
    )
    np.testing.assert_array_equal(clean < 0, more < 0)
    assert np.sum(more != clean) / 1500 == pytest.approx(0.3, abs=0.04)
    np.testing.assert_array_equal(some[some != clean], more[some != clean])


def test_test_rows_are_a_share_of_each_class():
    draw = Protocol(test_share=0.2).draw(TRUTH, Budget("per_class", 5), 0)
    assert sorted([*draw.seen, *draw.scored]) == list(range(2000))
    np.testing.assert_allclose(np.bincount(TRUTH[draw.scored]), 0.2 * np.bincount(TRUTH), atol=0.5)
    assert np.bincount(draw.labels + 1)[1:].tolist() == [5, 5, 5]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("n_classes", "protocol"), list(zip([2, 3, 4], PROTOCOLS, strict=True)))
def test_every_metric_is_scikit_learns_and_every_method_has_the_same_draw(n_classes, protocol):
    write_table("blobs.csv", *blobs(n_classes=n_classes, spread=1.5))
    methods = ["orig", "sesam", "poisson", "logistic", "pseudo_label", "auto"]
    sesam("run", write_config(methods=methods, keep_predictions=True, repeats=1, **protocol))
    draws = {}
    for trial, found in kept():
        truth, predicted, chances = found.truth, found.predicted, found.probabilities
        draw = found.labelled.tolist(), found.given.tolist(), found.scored.tolist()
        assert draws.setdefault(trial.budget, draw) == draw
        assert not set(found.labelled) & set(found.scored)
        confidence = chances[np.arange(len(truth)), predicted]
        right, sure = calibration_curve(
            predicted == truth, confidence, n_bins=10, strategy="uniform", pos_label=True
        )
        sizes = np.histogram(-confidence, -np.linspace(0, 1, 11)[::-1])[0][::-1]
        ranked = chances[:, 1] if n_classes == 2 else chances
        expected = {
            "f_measure": metrics.f1_score(truth, predicted, average="weighted"),
            "accuracy": metrics.accuracy_score(truth, predicted),
            "macro_f": metrics.f1_score(truth, predicted, average="macro"),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "auc": metrics.roc_auc_score(truth, ranked, multi_class="ovr"),
            "log_loss": metrics.log_loss(truth, chances),
            "calibration_error": np.average(abs(right - sure), weights=sizes[sizes > 0]),
        }
        assert {name: getattr(trial, name) for name in expected} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_class_that_is_not_scored_is_averaged_as_scikit_learn_does():
    truth, predicted = np.array([0, 0, 1, 1, 1]), np.array([0, 2, 1, 1, 0])
    found = class_scores(truth, predicted, 4)
    assert found["macro_f"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert found["balanced_accuracy"] == metrics.balanced_accuracy_score(truth, predicted)


def test_a_method_with_no_probabilities_has_no_score_that_needs_them():
    sesam("run", write_config(methods=[{"name": "svc", "estimator": "sklearn.svm.SVC"}]))
    assert {(row["auc"], row["log_loss"], bool(row["macro_f"])) for row in trials()} == {
        ("", "", True)
    }


def test_own_splits_with_test_rows_equal_a_plain_pipeline_and_leak_nothing():
    features, truth = blobs()
    rows = [f"{r},{row},labelled" for r in (1, 2) for row in range(9 * r)]
    rows += [f"{r},{row},test" for r in (1, 2) for row in range(60, 90)]
    Path("splits.csv").write_text("\n".join(["repeat,row,role", *rows]))
    plain = {"name": "plain", "estimator": "sklearn.linear_model.LogisticRegression"}
    pca = {"name": "pca", "transformer": "sklearn.decomposition.PCA"}
    config = write_config(
        methods=[plain, pca, "sesam", "auto"],
        labels_per_class=[],
        splits="splits.csv",
        keep_predictions=True,
    )
    sesam("run", config)
    before = kept()
    scaler = MinMaxScaler().fit(features[:60])
    model = make_pipeline(LogisticRegression()).fit(scaler.transform(features[:18]), truth[:18])
    expected = model.predict_proba(scaler.transform(features[60:]))
    np.testing.assert_allclose(before[4][1].probabilities, expected, atol=1e-5)

    features[70:] *= 50  # Other test rows, and every hidden label.
    truth[18:] = np.random.default_rng(0).permutation(truth[18:])
    write_table("blobs.csv", features, truth)
    sesam("run", config)
    for (_, first), (_, second) in zip(before, kept(), strict=True):
        np.testing.assert_allclose(first.probabilities[:10], second.probabilities[:10], atol=1e-5)


def test_a_table_is_encoded_without_its_test_rows():
    size = [*np.arange(20.0) ** 2 % 7 + 0.5, *[900.5] * 30]
    size[3] = None
    soil = ["clay", "sand"] * 10 + ["peat"] * 30
    pd.DataFrame({"size": size, "soil": soil, "label": ["a", "b"] * 25}).to_csv(
        "t.csv", index=False
    )
    seen, test = from_file(Path("t.csv"), Reading("label")).parted(np.arange(20, 50))
    assert seen.matrix.max() < 10
    assert [block.width for block in test.blocks if block.column == "soil"] == [1]  # Clay or sand.


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("row\n0\n90\n", "rows count from 0 to 89"),
        ("row\n0\n-1\n", "'-1' is not a whole number"),
        ("row,role\n0,labelled\n1,tets\n", "Did you mean 'test'"),
        ("row,role\n0,labelled\n0,test\n", "two roles"),
        ("row,role\n0,test\n1,test\n", "needs some rows with a label"),
        ("row,fold\n0,1\n1,1\n", "this file has row, fold"),
        ("dataset,row\nother,0\nother,1\n", "the splits have none for it"),
    ],
)
def test_bad_splits_are_refused(text, expected):
    Path("splits.csv").write_text(text)
    assert expected in refusal("run", write_config(labels_per_class=[], splits="splits.csv"))
