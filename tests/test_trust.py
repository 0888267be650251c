"""Confidences, intervals and advice mean what they say."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import blobs, hide, read_rows, refusal, sesam, write_table
from scipy.special import softmax
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression
from test_label import label

from sesam_cli import Labeller
from sesam_cli.evaluation.prediction import (
    Fit,
    HeldOut,
    Prediction,
    class_f_measures,
    confusion,
    f_measure,
)
from sesam_cli.graph.propagation import normalised
from sesam_cli.labelling.doubts import doubtful_labels
from sesam_cli.labelling.quality import estimate_quality
from sesam_cli.learners import familiarity, student
from sesam_cli.learners.auto.blend import overlap_factors, weight_draws

PAYEES = {f"{name}{n}": name for name in ("food", "fuel", "rent") for n in range(4)}


def confidences(result):
    return np.array([float(row["sesam_confidence"]) for row in read_rows(result.stdout)])


def statement(path, payees, n_labels=0):
    amounts = np.random.default_rng(len(payees)).lognormal(3, 1, len(payees)).round(2)
    kinds = [PAYEES[payee] for payee in payees[:n_labels]] + [""] * (len(payees) - n_labels)
    pd.DataFrame({"payee": payees, "amount": amounts, "label": kinds}).to_csv(path, index=False)
    return path


def test_predict_is_as_sure_of_each_row_as_label_was():
    features, truth = blobs(500, spread=1.3)
    path = write_table("t.csv", features, hide(truth, 30))
    first = confidences(label(path, "--save", "m"))[30:]
    again = confidences(sesam("predict", "m", path))[30:]
    assert first.std() > 0.1
    assert np.corrcoef(first, again)[0, 1] > 0.9
    assert np.abs(first - again).mean() < 0.05


def test_a_payee_with_no_label_gets_a_low_confidence_then_and_later():
    first = confidences(label(statement("t.csv", [*PAYEES] * 15 + ["odd"] * 3, 48), "--save", "m"))
    assert np.quantile(first[:-3], 0.05) > 0.9 and first[-3:].max() < 0.5
    result = sesam("predict", "m", statement("new.csv", [*PAYEES, "odd", "new", "newer"]))
    assert confidences(result)[:-3].min() > 0.8 and confidences(result)[-3:].max() < 0.5
    assert "new or missing: 2 (row 15, 16)" in result.stderr


@pytest.mark.parametrize("n_payees", [10, 120])
def test_a_list_with_one_label_for_each_payee_is_looked_up(n_payees):
    rng = np.random.default_rng(0)
    payees = np.append(np.arange(n_payees), rng.integers(n_payees, size=300))
    table = pd.DataFrame(rng.normal(size=(len(payees), 3)).round(2), columns=list("abc"))
    kinds = [f"k{payee % 4}" for payee in payees]
    table.assign(
        payee=[f"p{payee}" for payee in payees], label=kinds[:n_payees] + [""] * 300
    ).to_csv("t.csv", index=False)
    for result in label("t.csv", "--save", "m"), sesam("predict", "m", "t.csv"):
        assert [row["sesam_label"] for row in read_rows(result.stdout)] == kinds


def test_only_what_the_answer_rests_on_must_be_familiar():
    truth, rng = np.arange(200) % 2, np.random.default_rng(0)
    features = np.column_stack([10 + 5 * truth, np.full(200, 10)]) + rng.normal(size=(200, 2))
    label(write_table("t.csv", features.round(2), hide(truth, 40)), "--save", "m")
    Path("new.csv").write_text("x0,x1\n15,10\n15,\n15,900\n10,9\n10,11\n,10\n900,10\n-1,10\n")
    found = confidences(sesam("predict", "m", "new.csv", "--missing", "-1"))
    assert found[:5].min() > 0.9 and found[5:].max() < 0.55
    assert "cannot be ignored" in refusal("predict", "m", "new.csv", "--ignore", "X0")


def test_a_class_with_no_label_is_pointed_out_and_lowers_the_estimate():
    features, truth = blobs(400, n_classes=4, spread=0.2)
    whole = label(write_table("t.csv", features, hide(truth, 20))).stderr
    assert "unlike any labelled row" not in whole
    result = label(write_table("t.csv", features, np.where(truth < 3, hide(truth, 20), -1)))
    examples = re.search(
        r"100 rows are unlike any labelled row, such as row (.*?)\.", result.stderr
    )
    assert {truth[int(row) - 2] for row in examples[1].split(", ")} == {3}
    assert confidences(result)[truth == 3].mean() < 0.5
    value, low = re.search(r"Estimated quality: (\S+) \((\S+)", result.stderr).groups()
    assert float(value) < 0.85 and float(low) < 0.68


def test_exposure_is_twice_the_mann_whitney_statistic():
    distances = np.random.default_rng(0).poisson(np.repeat([5, 3], [20, 200]))
    peer = mannwhitneyu(distances[20:], distances[:20]).statistic / (20 * 200)
    assert familiarity.exposure_of(distances, np.arange(220) < 20) == pytest.approx(2 * peer)


def test_labels_that_were_spread_on_purpose_have_missed_few_classes():
    """Most classes have one label. After a random draw, that would mean that many have none."""
    features, truth = blobs(600, 10, 15, spread=0.2)
    labeller = Labeller(features)
    rows = labeller.suggest(20)
    labeller.teach(rows, truth[rows])
    assert (labeller.answers()["sesam_label"] == truth).mean() > 0.98
    assert labeller.quality().overall.value > 0.8


def test_new_values_are_trusted_as_far_as_their_record_allows():
    known, tested = np.array([0, 0, 0, 0, 0, 0, 0, 1.0]), np.arange(6)
    chances = np.tile([1.0, 0], (6, 1))
    right = familiarity.with_record(known, tested, chances, np.zeros(6, int))
    assert right[6] == pytest.approx(3 / (3 + familiarity.SUSPICION)) and right[7] == 1
    assert right[0] == pytest.approx(2.5 / (2.5 + familiarity.SUSPICION))  # Less its own result.
    assert familiarity.with_record(known, tested, chances, np.arange(6) % 2)[6] == 0


def test_enough_draws_of_weights_silence_all_committees_but_one():
    draws = weight_draws([np.ones(6)] * 4, np.ones((3000, 4), bool))
    assert (normalised(draws.reshape(-1, 4, 6).sum(axis=2)) > 0.8).sum(axis=0).min() > 30


def test_committees_that_repeat_each_other_count_once():
    truth, prediction = calibrated_world(0, [1 / 3] * 3)
    fourfold = np.split(4 * np.log(prediction.probabilities), 5)
    assert overlap_factors(fourfold, np.split(truth, 5), 4) == pytest.approx([0.25] * 6, abs=0.05)
    assert overlap_factors(fourfold, np.split(truth, 5), 1) == pytest.approx([1] * 6)


def test_a_fully_labelled_table_makes_a_calibrated_model():
    features, truth = blobs(1400, 3, spread=1)
    summary = label(write_table("t.csv", features[:600], truth[:600]), "--save", "m").stderr
    result = sesam("predict", "m", write_table("new.csv", features[600:], np.full(800, -1)))
    found = np.array([int(row["sesam_label"][1]) for row in read_rows(result.stdout)])
    accuracy = np.mean(found == truth[600:])
    assert 0.5 < accuracy < 0.9
    assert confidences(result).mean() == pytest.approx(accuracy, abs=0.05)
    promised = re.search(r"on new rows like these: (\S+)", summary)[1]
    assert float(promised) == pytest.approx(accuracy, abs=0.07)


def calibrated_world(seed, sizes):
    """Rows whose true classes are drawn from the probabilities that the method gives them."""
    rng = np.random.default_rng(seed)
    chances = softmax(3 * rng.normal(size=(3000, len(sizes))) + 2 * np.log(sizes), axis=1)
    truth = (rng.random((3000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return truth, Prediction.from_probabilities(chances)


def judged(truth, prediction, rows):
    labels = np.where(np.isin(np.arange(len(truth)), rows), truth, -1)
    held_out = HeldOut(rows, Prediction(*(part[rows] for part in prediction)))
    return estimate_quality(labels, Fit(prediction, held_out)), labels < 0


def test_the_estimate_holds_when_the_hardest_rows_were_labelled():
    truth, prediction = calibrated_world(0, [0.5, 0.3, 0.2])
    hardest = np.argsort(prediction.confidence)[:80]
    quality, rest = judged(truth, prediction, hardest)
    score = f_measure(truth[rest], prediction.labels[rest], 3)
    assert f_measure(truth[hardest], prediction.labels[hardest], 3) < score - 0.25
    assert quality.overall.low < score < quality.overall.high < quality.overall.low + 0.3


def test_a_small_classs_interval_holds_under_a_quota_of_labels():
    held = []
    for seed in range(20):
        truth, prediction = calibrated_world(seed, [0.9, 0.07, 0.03])
        rows = np.concatenate([np.flatnonzero(truth == c)[:5] for c in range(3)])
        quality, rest = judged(truth, prediction, rows)
        score = class_f_measures(confusion(truth[rest], prediction.labels[rest], 3))[2]
        held.append(quality.per_class[2].low <= score <= quality.per_class[2].high)
    assert np.mean(held) >= 0.85


def test_a_method_that_is_often_sure_and_wrong_casts_no_doubt_on_labels():
    guesses = np.arange(100) % 2
    held_out = HeldOut(
        np.arange(100), Prediction.from_probabilities(np.eye(2)[guesses] * 0.98 + 0.01)
    )
    assert doubtful_labels(np.where(np.arange(100) < 1, 1 - guesses, guesses), held_out) == [(0, 0)]
    assert not doubtful_labels(np.where(np.arange(100) < 20, 1 - guesses, guesses), held_out)


def test_the_students_linear_model_is_logistic_regression():
    features, truth = blobs(300, spread=1.5)
    slopes, intercept = student._logistic(features, np.eye(3)[truth])
    penalty = student.LINEAR_PENALTY * features.var(axis=0).mean() * 300
    peer = LogisticRegression(alpha=penalty).fit(features, truth).predict_proba(features)
    np.testing.assert_allclose(softmax(features @ slopes + intercept, axis=1), peer, atol=0.01)


def test_a_method_that_is_always_sure_is_judged_by_its_record():
    truth, rows = np.arange(1000) % 2, np.arange(20)
    guesses = np.where(np.arange(1000) % 5 < 2, 1 - truth, truth)  # Three in five are right.
    chances = np.eye(2)[guesses]
    fit = Fit(Prediction(guesses, chances), HeldOut.of([rows], [chances[rows]], 2))
    labels = np.where(np.arange(1000) < 20, truth, -1)
    believed = estimate_quality(labels, fit).overall
    doubted = estimate_quality(labels, fit._replace(is_calibrated=False)).overall
    assert doubted.value == pytest.approx(0.6, abs=0.06)
    assert doubted.low < 0.6 < believed.low
