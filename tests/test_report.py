import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from conftest import (
    INPUTS,
    blobs,
    read_rows,
    refusal,
    sesam,
    snapshot,
    trials,
    write_config,
    write_table,
)
from invented_trials import invent
from scipy import stats
from sklearn.metrics import confusion_matrix

from sesam_cli.experiment.results import read_results
from sesam_cli.methods.named import named_method
from sesam_cli.report import tsne
from sesam_cli.report.rankings import rank_study
from sesam_cli.report.score_tables import scores
from sesam_cli.report.study import Study
from sesam_cli.report.sweeps import along_swept_keys, as_table

AWKWARD = ["a_b%", "$x$", "<b>", r"$\frac{$ & ~^|#", "_hidden", "β=0.1"]
RESULTS = Path("results")


def table(name):
    return read_rows((RESULTS / "report" / f"{name}.csv").read_text())


def text_of(name):
    return (RESULTS / "report" / name).read_text()


def noisy(method, count, repeat):
    return np.random.default_rng([*method.encode(), repeat]).uniform(0.5, 0.9)


def test_a_report_has_every_part_and_the_same_results_give_the_same_bytes():
    variants = [
        {"name": name, "method": "orig", "graph": {"k": 3 + i}} for i, name in enumerate(AWKWARD)
    ]
    methods = ["sesam", "sesam_seq", *variants]
    datasets = [{"path": f"{n}.csv", "target": "label"} for n in ("blobs", "more")]
    write_table("more.csv", *blobs(seed=1))
    sesam("run", write_config(dataset=datasets, methods=methods, labels_per_class=[5]))
    sesam("run", write_config("maps", methods=["sesam"], labels_per_class=[5], tsne=True))
    sizes = {"ensemble": {"epochs": 4}, "sweep": {"ensemble.size": [1, 2]}}
    sesam("run", write_config("sizes", methods=["sesam"], labels_per_class=[5], **sizes))
    sesam("report", "--baseline", "$x$")
    names = {path.name for path in (RESULTS / "report").iterdir()}
    figures = "fig3-scores fig4-cd-5 fig5-ensemble-size fig6-alt-vs-seq fig7-tsne-blobs-5"
    assert {f"{name}.{kind}" for name in figures.split() for kind in ("pdf", "png")} <= names
    tables = "datasets f-measure-5 differences-5 deviations alt-vs-seq rank-tests groups means"
    assert {f"{name}.{kind}" for name in tables.split() for kind in ("csv", "md", "tex")} <= names
    assert "claims.csv" not in names

    values = [
        float(row["f_measure"])
        for row in trials()
        if (row["dataset"], row["method"]) == ("blobs", "$x$")
    ]
    (row,) = (r for r in table("f-measure-5") if (r["dataset"], r["method"]) == ("blobs", "$x$"))
    expected = pytest.approx((np.mean(values), np.std(values, ddof=1), 2), abs=1e-6)
    assert [float(row[key]) for key in ("mean", "sd", "repeats")] == expected

    page = BeautifulSoup(text_of("report.html"), "html.parser")
    assert set(AWKWARD) <= {cell.text for cell in page.find_all("th")}
    assert not page.find_all(["b", "script", "link"])
    assert all(image["src"].startswith("data:") for image in page.find_all("img"))
    assert not re.search(r"\bnan\b", page.text, re.IGNORECASE)
    assert "ensemble.epochs=4" in text_of("f-measure-5.md")

    shutil.copytree("results", "moved", ignore=shutil.ignore_patterns("report"))
    sesam("report", "--baseline", "$x$", "--results", "moved")
    assert snapshot("moved/report") == snapshot("results/report")


def test_runs_that_cannot_be_pooled_are_titled_by_what_differs():
    mine = named_method("logistic", {"params.C": 2})
    invent("main", "d", {"orig": named_method("orig"), "mine": mine}, noisy, repeats=9)
    invent("wider", "d", {"orig": named_method("orig", {"graph.k": 9})}, noisy)
    invent("again", "d", ["orig"], noisy, seed=3)
    invent("harder", "d", {"mine": named_method("logistic", {"params.C": 5})}, noisy, repeats=2)
    study = Study.load(RESULTS)
    assert {p.title for p in study.panels} == {"d", "d (seed=3)", "d (graph.k=9, params.C=5)"}
    ranking, notes = rank_study(study, study.conditions()[0])
    assert ranking is None
    assert "each dataset counts once" in notes[-1]


def test_a_pilot_changes_no_other_methods_mean_or_order():
    def score(method, count, repeat):  # The first two draws are lucky, most of all for orig.
        means = {"orig": 0.6, "poisson": 0.65, "logistic": 0.55}
        return means[method] + (repeat < 2) * (0.3 if method == "orig" else 0.2)

    def published():
        study = Study.load(RESULTS)
        ranking = rank_study(study, study.conditions()[0])[0]
        made = scores(study, study.conditions()[0], ranking)
        return made.rows[0], made.footer[1]

    for name in "ab":
        invent(name, name, ["orig", "poisson"], score, repeats=20)
    assert published() == (
        ["a", "20", "0.630 ± 0.092", "0.670 ± 0.062"],
        ["mean rank", "", "2.00", "1.00"],
    )
    for name in "ab":
        invent(f"pilot-{name}", name, ["logistic"], score, repeats=2)
    assert published() == (
        ["a", "20", "0.630 ± 0.092", "0.670 ± 0.062", "0.750 ± 0.000 (2)"],
        ["mean rank", "", "2.00", "1.00", "3.00"],
    )


def test_differences_from_a_baseline_are_scipys_paired_tests():
    def score(method, count, repeat):
        return noisy(method, count, repeat) / 2 + 0.3 * (method == "poisson")

    invent("a", "a", ["orig", "poisson"], score, repeats=8)
    invent("pilot", "a", ["logistic"], score, repeats=3)
    sesam("report", "--baseline", "orig", "--methods", "logistic,poisson", "--alpha", 0.1)
    rows = table("differences-10")
    assert [(row["method"], row["significant"]) for row in rows] == [
        ("logistic", "False"),
        ("poisson", "True"),
    ]
    for row, n in zip(rows, (3, 8), strict=True):
        pair = ([score(m, 10, r) for r in range(n)] for m in (row["method"], "orig"))
        expected = stats.ttest_rel(*pair).confidence_interval(0.9)
        assert (float(row["low"]), float(row["high"])) == pytest.approx(expected, abs=1e-6)
    assert text_of("differences-10.md").splitlines()[-1].count("*") == 1


def test_a_lower_loss_wins_and_a_missing_one_is_said_to_be_missing():
    losses = {"orig": 2.0, "poisson": 1.0}
    for name in "abc":
        invent(name, name, list(losses), noisy, log_loss=lambda method, *_: losses[method])
    invent("old", "a", ["logistic"], noisy)
    output = sesam("report", "--metric", "log_loss", "--datasets", "b, a").stdout
    assert "log_loss is missing from 4 trials (logistic; on a)" in output
    assert text_of("log-loss-10.md").splitlines()[4:] == [
        "| b | 4 | 2.000 ± 0.000 | **1.000 ± 0.000** | not run |",
        "| a | 4 | 2.000 ± 0.000 | **1.000 ± 0.000** | missing |",
        "| mean |  | 2.000 | **1.000** |  |",
        "| mean rank |  | 2.00 | **1.00** |  |",
    ]
    assert "auc is missing" in sesam("report", "--metric", "auc").stdout


@pytest.mark.parametrize(
    ("option", "value", "meant"),
    [
        ("--metric", "macro-f", "macro_f"),
        ("--methods", "orig,poison", "poisson"),
        ("--datasets", "winee", "wine"),
        ("--baseline", "org", "orig"),
    ],
)
def test_a_wrong_name_is_refused_with_the_right_one(option, value, meant):
    invent("a", "wine", ["orig", "poisson"], noisy)
    assert f"Did you mean '{meant}'" in refusal("report", option, value)


def test_sweeps_have_the_swept_key_on_the_axis():
    sweep = {"graph.k": [9, 3], "label_noise": [0, 0.2]}
    config = write_config(
        methods=["poisson", "logistic"], labels=[12], labels_per_class=[], sweep=sweep
    )
    sesam("run", config)
    noise, *by_k = along_swept_keys(Study.load(RESULTS))
    assert (noise.axis, noise.ticks) == ("label_noise", [0, 0.2])
    assert set(noise.lines["blobs"]) == {"poisson[graph.k=3]", "poisson[graph.k=9]", "logistic"}
    assert [(c.name, c.ticks) for c in by_k] == [
        ("sweep-graph-k-n12", [3, 9]),
        ("sweep-graph-k-n12-noise20", [3, 9]),
    ]
    name = "poisson[label_noise=0.2 graph.k=9]"
    stored = [float(row["f_measure"]) for row in trials() if row["method"] == name]
    assert by_k[1].lines["blobs"]["poisson"][1].tolist() == stored
    assert list(by_k[1].levels["blobs"]) == ["logistic"]


def test_confusion_matrices_are_scikit_learns_summed_over_the_repeats():
    settings = {"labels": ["20%"], "labels_per_class": [], "test_share": 0.3}
    sesam("run", write_config(methods=["logistic"], keep_predictions=True, **settings))
    sesam("report")
    (results,) = read_results(RESULTS / "small")
    stored = [results.read_predictions(trial) for trial in results.current()]
    expected = sum(confusion_matrix(p.truth, p.predicted) for p in stored)
    rows = table("confusion-blobs-p20-test30")
    assert [[int(row[f"c{i}"]) for i in range(3)] for row in rows] == expected.tolist()
    assert (RESULTS / "report/confusion-blobs-p20-test30.pdf").exists()
    assert "held-out rows at 20% of rows labelled" in text_of("f-measure-p20-test30.md")


def test_a_map_marks_the_labelled_rows_even_if_it_did_not_store_them():
    config = write_config(methods=["orig"], labels_per_class=[4], tsne=True, keep_predictions=True)
    sesam("run", config)
    (results,) = read_results(RESULTS / "small")
    trial = results.current()[0]
    points, labelled = results.read_map(trial), results.read_predictions(trial).labelled
    (results.folder / trial.map_file).write_text(points.model_dump_json(exclude={"labelled"}))
    (picture,) = tsne.maps(Study.load(RESULTS))
    outlined = [c for c in picture.figure.axes[0].collections if c.get_linewidth()[0]]
    marked = {tuple(place) for c in outlined for place in c.get_offsets()}
    assert marked == {(points.x[row], points.y[row]) for row in labelled}


def test_scores_made_elsewhere():
    output = sesam(
        "report", "--scores", INPUTS / "demsar.csv", "--df", "infinite", "--alpha", 0.1
    ).stdout
    assert "alpha = 0.1, infinite degrees of freedom: CD = 1.118" in output
    Path("s.csv").write_text("data;a;=b\nx;0,5;0,6\ny;0,7;0,9\nz;0,1;\n")
    output = sesam("report", "--scores", "s.csv", "--post-hoc", "wilcoxon-holm").stdout
    assert "Left out z" in output
    assert table("mean-ranks")[1] == {"method": "'=b", "mean rank": "1.000"}
    assert "no effect" in refusal("report", "--scores", "s.csv", "--metric", "auc")
    Path("s.csv").write_text("data,a,b\nx,1,2\n")
    assert "two datasets" in refusal("report", "--scores", "s.csv")
    assert "no results" in refusal("report")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
def test_names_come_out_as_typed_in_plots():
    Path("s.csv").write_text(",".join(AWKWARD) + "\n1,2,3,4,5,6\n2,1,3,5,4,6\n")
    sesam("report", "--scores", "s.csv")
    text = subprocess.check_output(["pdftotext", "results/report/cd.pdf", "-"], text=True)
    assert all(name in text for name in AWKWARD)


def test_a_sweep_is_not_titled_by_another_runs_value_of_its_key():
    fixed = {"graph": {"k": 4}, "propagation": {"beta": 0.5}}
    sesam("run", write_config(name="fixed", methods=["orig"], **fixed))
    sesam("run", write_config(name="swept", methods=["orig"], sweep={"graph.k": [3, 9]}))
    study = Study.load(RESULTS)
    (panel,), (curves, _) = study.panels, along_swept_keys(study)
    assert panel.title.endswith("(graph.k=4, propagation.beta=0.5)")
    assert list(curves.lines) == [f"{panel.dataset.name} (propagation.beta=0.5)"]


def test_a_sweeps_caption_leaves_out_its_key_where_all_datasets_share_another_value():
    tables = [{"name": name, "path": "blobs.csv", "target": "label"} for name in "ab"]
    both = {"dataset": tables, "methods": ["orig"], "propagation": {"beta": 0.5}}
    sesam("run", write_config(name="fixed", graph={"k": 4}, **both))
    sesam("run", write_config(name="swept", sweep={"graph.k": [3, 9]}, **both))
    study = Study.load(RESULTS)
    assert "graph.k=4" in study.shared_settings
    caption = as_table(next(along_swept_keys(study)), study).caption
    assert caption.endswith("Every run has propagation.beta=0.5.")
