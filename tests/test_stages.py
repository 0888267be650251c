"""Users' own stages, sweeps, and what is shared between trials."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import blobs, hide, scores, sesam, trials, write_config
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import minmax_scale

import sesam_cli
from sesam_cli.embedding.cpu_engine import CpuEngine
from sesam_cli.errors import NotConvergedWarning
from sesam_cli.experiment.config import load_configs
from sesam_cli.experiment.sweep import lineups
from sesam_cli.graph import neighbours, solvers
from sesam_cli.methods import rules
from sesam_cli.methods.named import named_method
from sesam_cli.methods.workbench import prepare

FEATURES, TRUTH = blobs()
LABELS = hide(TRUTH, 12)
RULE = """
from my_helper import STEPS, one_step
def walk(graph: ImportedForTypeCheckersOnly, labels, n_classes, steps=STEPS):
    scores = (labels[:, None] == range(n_classes)) * 1.0
    for _ in range(steps):
        scores[labels < 0] = one_step(graph, scores)[labels < 0]
    return scores
"""
HELPER = """
STEPS = 3
def one_step(graph, scores):
    return graph @ scores / graph.sum(axis=1).clip(1e-9)[:, None]
"""


@pytest.fixture(autouse=True)
def fresh_plug_ins(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    forget_plug_ins()


def forget_plug_ins():
    for name in "my_rules", "my_helper":
        sys.modules.pop(name, None)


def write_rule():
    Path("my_rules.py").write_text(RULE)
    Path("my_helper.py").write_text(HELPER)


def answers(name, settings, features=FEATURES):
    return prepare(named_method(name, settings), features, 3).fit(LABELS).prediction.probabilities


def test_a_transformer_comes_before_the_graph_and_sees_labels_only_if_it_needs_them():
    scaled = minmax_scale(FEATURES)
    lda = LinearDiscriminantAnalysis(n_components=2).fit(scaled[:12], TRUTH[:12])
    for path, points in (
        ("decomposition.PCA", PCA(2).fit_transform(scaled)),
        ("discriminant_analysis.LinearDiscriminantAnalysis", lda.transform(scaled)),
    ):
        keys = {"transformer": f"sklearn.{path}", "transformer_params": {"n_components": 2}}
        expected = answers("orig", {"scaling": "none"}, points)
        np.testing.assert_allclose(answers("orig", keys), expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["symmetric_knn", "threshold"])
def test_cosine_distance_is_scipys(kind):
    distances = cdist(FEATURES, FEATURES, "cosine") + 9 * np.eye(90)
    if kind == "threshold":
        keys, expected = {"threshold": 0.2}, distances <= 0.2
    else:
        keys, expected = {"k": 4}, distances <= np.sort(distances)[:, 3:4]
    keys = {"scaling": "none", "graph": {"kind": kind, "metric": "cosine"} | keys}
    prepared = prepare(named_method("orig", keys), FEATURES, 3)
    edges = prepared.bench.output(prepared.chain[:-1], LABELS, 0).edges
    np.testing.assert_array_equal(edges.toarray() > 0, expected | expected.T)


def test_an_own_rule_runs_and_editing_its_source_sets_its_trials_aside():
    write_rule()
    mine = {"name": "mine", "propagation": {"kind": "my_rules.walk", "steps": 4}}
    theirs = {"name": "theirs", "propagation": {"kind": "lpa", "steps": 4}}
    sesam("run", write_config(methods=[mine, theirs]))
    assert [row[1:] for row in scores()[:4]] == [row[1:] for row in scores()[4:]]
    for name, remaining in ("unrelated.py", 0), ("my_rules.py", 4), ("my_helper.py", 4):
        with Path(name).open("a") as file:
            file.write("EDITED = True\n")
        forget_plug_ins()
        assert f"8 trials, {remaining} to run" in sesam("run", "small.yaml").stderr


def test_a_failing_plug_ins_traceback_is_kept_and_pointed_to():
    write_rule()
    mine = {"name": "mine", "propagation": {"kind": "my_rules.walk", "steps": "many"}}
    said = sesam("run", write_config(methods=[mine, "laplace"]), status=1).stderr
    log = Path("results/small/failures.log")
    assert str(log) in said
    assert log.read_text().count('my_rules.py", line 5, in walk') == 1
    sesam("run", write_config(methods=["laplace"]))
    assert not log.exists()


def test_a_new_version_or_default_of_a_stage_changes_the_identity(monkeypatch):
    before = named_method("orig").identity()
    assert named_method("orig", {"propagation.beta": 0.1}).identity() == before
    assert "0.1" in before
    monkeypatch.setitem(rules.RULES, "camlp", replace(rules.RULES["camlp"], version=2))
    assert named_method("orig").identity() != before


def test_a_sweep_equals_separate_runs_and_shares_its_search(monkeypatch):
    searches, search = [], neighbours._shortlists
    monkeypatch.setattr(neighbours, "_shortlists", lambda *a: searches.append(1) or search(*a))
    sweep = {"graph.k": [4, 9], "label_noise": [0, 0.4]}
    frame = sesam_cli.run(write_config(methods=["orig", "laplace", "logistic"], sweep=sweep))
    assert len(searches) == 1
    assert frame.groupby("method").size().to_dict() == {"laplace": 16, "logistic": 8, "orig": 16}
    assert "orig[label_noise=0.4 graph.k=4]" in {row["method"] for row in trials()}
    alone = sesam_cli.run(write_config("alone", methods=["orig"], graph={"k": 4}, label_noise=0.4))
    chosen = frame.query("method == 'orig' and `graph.k` == 4 and label_noise == 0.4")
    assert chosen["log_loss"].tolist() == alone["log_loss"].tolist()


def test_a_swept_parameter_reaches_the_estimators_that_have_it():
    config = write_config(methods=["logistic", "extra_trees"], sweep={"params.alpha": [1e-3, 1]})
    names = lineups(*load_configs([Path(config)]))[False].methods
    assert list(names) == [
        "logistic[params.alpha=0.001]",
        "logistic[params.alpha=1]",
        "extra_trees",
    ]


def test_a_config_may_be_a_dict_and_a_failure_raises():
    write_rule()
    config = {"dataset": "digits", "methods": "laplace", "labels": "1%", "repeats": 2}
    assert sesam_cli.run(config)["labels"].tolist() == ["1%", "1%"]
    config["methods"] = {"name": "mine", "propagation": {"kind": "my_rules.walk", "steps": "x"}}
    with pytest.raises(RuntimeError, match=r"failures\.log"):
        sesam_cli.run(config)


def test_a_solver_that_does_not_converge_says_so(monkeypatch):
    system = sparse.csr_array(np.array([[2.0, -1], [-1, 2]]))
    np.testing.assert_allclose(
        solvers.conjugate_gradients(system, np.eye(2)) @ system, np.eye(2), atol=1e-12
    )
    monkeypatch.setattr(solvers, "STEPS_PER_ROW", 0)
    with pytest.warns(NotConvergedWarning):
        solvers.conjugate_gradients(system, np.eye(2))
    assert (
        "laplace: conjugate gradients did not"
        in sesam("run", write_config(methods=["laplace"])).stderr
    )


def test_an_engine_that_wants_much_at_once_gets_whole_repeats(monkeypatch):
    sesam("run", write_config(repeats=4), "--results", "one-by-one")
    calls, train = [], CpuEngine.train
    monkeypatch.setattr(CpuEngine, "work_at_once", 1e15)
    monkeypatch.setattr(CpuEngine, "train", lambda *a: calls.append(len(a[1])) or train(*a))
    sesam("run", "small.yaml")
    assert calls == [4 * 3 * (1 + 2), 4 * 3 * 2]  # All that start afresh, and then SEQ's.
    assert scores() == scores(results="one-by-one")


def test_further_processes_give_the_same_scores(monkeypatch):
    write_rule()
    with Path("my_rules.py").open("a") as file:
        file.write(f"""
import os, pathlib, time
def patient(graph, labels, n_classes):
    print("chatter")
    if os.getpid() != {os.getpid()}:
        pathlib.Path("helped").touch()
    for _ in range(600):
        if not pathlib.Path("helped").exists():
            time.sleep(0.1)
    return walk(graph, labels, n_classes)
""")
    monkeypatch.setattr("sesam_cli.experiment.executors.WORK_PER_PROCESS", 1)
    monkeypatch.setattr("sesam_cli.experiment.executors.BATCH_WORK", 1)
    mine = {"name": "mine", "propagation": {"kind": "my_rules.patient"}}
    said = sesam("run", write_config(methods=[mine, "sesam"]), "--jobs", 2).stderr
    assert "in 2 processes" in said
    assert Path("helped").exists()
    sesam("run", "small.yaml", "--jobs", 1, "--results", "alone")
    assert scores() == scores(results="alone")
