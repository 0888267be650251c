import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, blobs, hide
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sesam_cli import CAMLP, SesamClassifier, SesamEmbedding, labelled_scorer
from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.learners.forest import grow_forest
from sesam_cli.methods.named import named_method
from sesam_cli.methods.workbench import Workbench


@parametrize_with_checks(
    [SesamEmbedding(n_members=2, epochs=2), SesamClassifier(n_jobs=1), CAMLP()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 marks an unlabelled row"},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_pipeline_of_the_two_is_the_papers_method():
    features, truth = blobs(200, 16, spread=1.3)
    labels = hide(truth, 12)
    pipeline = make_pipeline(SesamEmbedding(), CAMLP()).fit(features, labels)
    expected = (
        Workbench(features, 3, CpuEngine(2))
        .prepare(named_method("sesam"))
        .fit(labels)
        .prediction.labels
    )
    compared = (labels < 0) & (expected >= 0)
    np.testing.assert_array_equal(pipeline[-1].transduction_[compared], expected[compared])
    np.testing.assert_array_equal(pipeline.predict(features), pipeline[-1].transduction_)


@pytest.mark.parametrize("blank", [-1, None, np.nan, ""])
@pytest.mark.parametrize(
    "make", [SesamClassifier, CAMLP, lambda: make_pipeline(SesamEmbedding(5, epochs=50), CAMLP())]
)
def test_data_frames_with_text_gaps_and_text_labels(make, blank):
    features, truth = blobs(120, spread=0.2)
    frame = pd.DataFrame(features, columns=list("abcdef")).assign(soil=np.array(list("xyz"))[truth])
    frame.loc[50, "a"] = frame.loc[51, "soil"] = None
    names = np.array(["ash", "elm", "oak"])[truth]
    y = pd.Series([*names[:9], *[blank] * 81], dtype=object)
    model = make().fit(frame[:90], y)
    assert model.predict(frame[90:]).tolist() == names[90:].tolist()
    assert model.predict_proba(frame[90:]).sum(axis=1) == pytest.approx(1)
    y[0] = "elm"
    assert model.score(frame[:90], y) == pytest.approx(8 / 9)


def test_the_classifier_needs_no_scaling_and_predicts_its_own_rows_as_it_labelled_them():
    features, truth = blobs(300)
    model = SesamClassifier().fit(features, hide(truth, 15))
    differs = model.predict(features) != model.transduction_
    assert differs.mean() < 0.01 and (model.label_distributions_[differs] < 0.6).all()
    rescaled = SesamClassifier().fit(features * 10.0 ** np.arange(6) + 1e9, hide(truth, 15))
    assert (rescaled.transduction_ == model.transduction_).mean() > 0.97


def test_bad_parameters_name_the_way_out():
    features, truth = blobs()
    with pytest.raises(ValueError, match="Did you mean 'seq'"):
        SesamEmbedding(schedule="sequ").fit(features, truth)
    with pytest.raises(ValueError, match="at least two"):
        SesamClassifier().fit(features, hide(truth, 1))


def test_our_forest_votes_like_scikit_learns_extra_trees():
    features, truth = blobs(400, spread=1.5)
    ours = grow_forest(features[:100], truth[:100], np.ones(100), 2000, 2, 0, 2).votes(
        features[100:], 3
    )
    theirs = ExtraTreesClassifier(500, max_features=2, random_state=0).fit(
        features[:100], truth[:100]
    )
    assert np.abs(ours - theirs.predict_proba(features[100:])).mean() < 0.02


def test_a_search_scores_the_labelled_rows_alone():
    features, truth = blobs(150, spread=1)
    labels, folds = hide(truth, 45), [(np.arange(15, 150), np.r_[0:15, 100:150])]
    scoring = labelled_scorer("f1_macro")
    search = GridSearchCV(CAMLP(), {"n_neighbors": [10]}, scoring=scoring, cv=folds)
    predicted = CAMLP(10).fit(features[15:], labels[15:]).predict(features[:15])
    expected = f1_score(truth[:15], predicted, average="macro")
    assert search.fit(features, labels).best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("make", [SesamClassifier, CAMLP])
def test_a_wide_sparse_matrix_is_classified(make):
    truth, rng = np.arange(300) % 3, np.random.default_rng(0)
    words = np.hstack(
        [20 * truth[:, None] + rng.integers(20, size=(300, 8)), rng.integers(50_000, size=(300, 4))]
    )
    counts = sparse.csr_array((np.ones(words.size), (np.repeat(np.arange(300), 12), words.ravel())))
    model = make().fit(counts[:240], hide(truth, 12)[:240])
    assert model.score(counts[240:], truth[240:]) > 0.95


def test_an_embedding_reports_its_loss_by_epoch_and_warns_if_it_is_constant():
    features, truth = blobs()
    model = SesamEmbedding(3, epochs=30).fit(features, hide(truth, 12))
    assert model.losses_.shape == (3, 30, 2)
    assert model.loss_curve_[-1] < model.loss_curve_[0]
    with pytest.warns(RuntimeWarning, match="same for every row"):
        SesamEmbedding(1, settings={"learning_rate": 1}).fit(features[:, :2], hide(truth, 12))


def test_texts_alone_are_a_table():
    tickets = pd.read_csv(ROOT / "configs" / "tickets.csv")
    model = SesamClassifier().fit(tickets["message"], tickets["team"])
    given = tickets.dropna(subset="team")
    assert model.predict(given["message"].tolist()).tolist() == given["team"].tolist()
