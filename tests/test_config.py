import re
import sys
from pathlib import Path

import pytest
from conftest import ROOT, refusal, sesam, write_config

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.embedding.cpu_engine import RATE, CpuEngine
from sesam_cli.embedding.timing import timed_rate
from sesam_cli.experiment.config import load_configs
from sesam_cli.experiment.sweep import lineups
from sesam_cli.methods.named import PAPER_METHODS, named_method

LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


def load(text, *assignments):
    Path("c.yaml").write_text(text)
    methods = lineups(load_configs([Path("c.yaml")], assignments)[0])[False].methods
    return {name: method.settings() for name, method in methods.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ensemble: {epoch: 3}", "ensemble.epoch: unknown key. Did you mean 'epochs'?"),
        ("repeat: 3", "Did you mean 'repeats'?"),
        ("repeats: many", "repeats: Input should be a valid integer"),
        ("repeats: yes", "repeats: expected a number"),
        ("repeats: 0", "repeats: Input should be greater"),
        ("ensemble: {decay: .nan}", "ensemble.decay"),
        ("graph: {kind: mutual}", "Did you mean 'mutual_knn'?"),
        ("graph: {k: 1797}", "graph.k: 1797 neighbours"),
        ("methods: [sesame]", "methods[0]: there is no method 'sesame'. Did you mean 'sesam'?"),
        ("methods: [{name: sesam_k5, graph: {k: 5}}]", "say in 'method' which one"),
        ("methods: [orig, orig]", "twice"),
        ("methods: []", "methods: The list is too short"),
        ("methods: [{name: x, method: ae, graph: {kk: 1}}]", "graph.kk: unknown key"),
        ("methods: [{name: x, method: orig, ensemble: {size: 2}}]", "no effect on x"),
        ("methods: [{name: x, estimator: no_such.Thing}]", "No module named 'no_such'"),
        ("labels_per_class: [175]", "175 labels per class: class '8' has only 174 rows"),
        ("labels: [0.1]", 'a share such as "1%"'),
        ("propagation: {alpha: 0.5}", "'propagation.alpha' has no effect on orig, ssgc"),
        ("methods: [laplace, logistic]\ngraph: {k: 5}", "'graph.k' has no effect on laplace"),
        ("methods: [auto]\nscaling: none", "'scaling' has no effect on auto"),
        ("methods: [ssae]\nensemble: {size: 5}", "'ensemble.size' has no effect on ssae"),
        ("methods: [ae]\nensemble: {classification_weight: 2}", "has no effect on ae"),
        ("methods: [{name: lpa, propagation: {generations: 2}}]", "has no effect on lpa"),
        ("methods: [{name: x, estimator: sklearn.svm.SVC, params: {c: 2}}]", "params.c: unknown"),
        ("methods: [{name: orig, transformer_params: {a: 1}}]", "has no effect on orig"),
        ("methods: [logistic]\nsweep: {graph.k: [5, 10]}", "'graph.k' has no effect on logistic"),
        ("sweep: {graph.k: [5, 0]}", "graph.k: Input should be greater"),
        ("sweep: {label_noise: [0, 2]}", "label_noise: Input should be less"),
        ("splits: s.csv\ntest_share: 0.2", "no effect beside splits"),
        ("methods: orig\ngraph: {kind: given}", "needs a dataset with a graph"),
        ("graph: {kind: given}", "would leave its representation unused (method 'ae')"),
        ("propagation: {affinity: [[1, 1], [0, 1]]}", "rows each sum to 1"),
        ("propagation: {affinity: [[1, 0], [0, 1]]}", "each of 10 classes"),
        ("ensemble: {size: 10000, hidden: [60, 64], bottleneck: [50, 60]}", "GB of memory"),
        ("seed: 1\nseed: 2", "line 3 gives 'seed' again"),
        ("seed: [", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        (LAUGHS, "expands to over"),
        ("seed: &a [*a]", "expands to over"),
        ("seed: " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_is_refused_before_any_work(text, expected):
    Path("bad.yaml").write_text(f"dataset: digits\n{text}\n")
    message = refusal("run", "bad.yaml")
    assert "bad.yaml" in message
    assert expected in message
    assert not Path("results").exists()


def test_numbers_that_yaml_reads_as_text_and_set():
    text = "dataset: usps\nensemble: {decay: 5e-5, size: 4}"
    (keys,) = load(text, "ensemble.epochs=20", "methods=ae").values()
    assert [keys[f"ensemble.{key}"] for key in ("decay", "size", "epochs")] == [5e-5, 4, 20]


def test_set_may_leave_the_files_keys_unused_but_not_its_own():
    text = (ROOT / "configs/sonar.yaml").read_text()
    assert list(load(text, "methods=[laplace]")) == ["laplace"]
    assert load(text, "propagation.kind=poisson")["orig"]["propagation.kind"] == "poisson"
    assert "no effect" in refusal("run", "c.yaml", "--set=methods=[laplace]", "--set=graph.k=5")


def test_shared_keys_reach_the_papers_methods_and_a_variants_keys_win():
    methods = load(
        """
        dataset: usps
        ensemble: {size: 7, epochs: 9}
        graph: {k: 5}
        methods: [ae, ssae, ssgc, poisson, {name: v, method: sesam, ensemble: {size: 2}}]
        """
    )
    assert methods["ssae"].items() >= {"ensemble.size": 1, "ensemble.epochs": 9}.items()
    assert methods["v"].items() >= {"ensemble.size": 2, "ensemble.epochs": 9, "graph.k": 5}.items()
    assert methods["ssgc"].items() >= {"graph.k": 5, "graph.constraints": True}.items()
    assert methods["poisson"]["graph.k"] == 10


def test_every_shipped_config_loads_and_the_nine_have_the_papers_settings():
    files = load_configs(sorted((ROOT / "configs").rglob("*.yaml")))
    methods = {file.path: lineups(file)[False].methods for file in files}
    nine = [f for f in files if f.path.parent.name == "configs" and f.name in SOURCES]
    assert len(nine) == 9
    for file in nine:
        assert methods[file.path] == {name: named_method(name) for name in PAPER_METHODS}
        assert (file.config.repeats, file.config.labels_per_class) == (30, (10, 20, 30, 40, 50))


def test_the_defaults_are_the_papers():
    assert list(named_method("sesam").settings().values()) == [
        "alt", 30, 200, 5e-4, 5e-5, 0.9, 1e-7, 16, 8, 1, "mean", [0.5, 1], [0.25, 0.5], 3,
        "mutual_knn", 20, "euclidean", "camlp", 0.1, None,
    ]  # fmt: skip


def test_a_dry_run_forecasts_without_the_data_and_writes_nothing():
    result = sesam("run", ROOT / "configs/coil20.yaml", "--dry-run")
    assert "900 trials" in result.stdout
    assert "GB" in result.stdout
    assert "To shorten it" in result.stderr
    assert not list(Path().iterdir())


def test_a_dry_run_without_the_data_knows_the_stored_trials():
    command = "run", ROOT / "configs/usps.yaml", "--dry-run", "--results", ROOT / "results"
    line = sesam(*command, "--set", "repeats=11").stdout
    assert "330 trials, 30 to run" in line
    assert "kept apart" not in line
    assert "300 to run" in sesam(*command, "--set", "repeats=10", "--set", "seed=1").stdout


def test_a_long_forecast_follows_the_machines_pace(monkeypatch):
    def hours(slowness):
        """On a machine where training takes that many times as long as usual."""
        clock = [0.0]

        def train(engine, members, trainings, monitor):
            work = sum(training.work() for training in trainings)
            clock[0] += slowness * work / engine.rate * engine.threads

        monkeypatch.setattr(CpuEngine, "train", train)
        monkeypatch.setattr("time.process_time", lambda: clock[0])
        timed_rate.cache_clear()
        line = sesam("run", ROOT / "configs/usps.yaml", "--dry-run", "--engine=cpu", "--jobs=1")
        timed_rate.cache_clear()
        amount, unit = re.search(r"about ([\d.]+) (hours|days)", line.stdout).groups()
        return float(amount) * (24 if unit == "days" else 1)

    # 180 ensembles of 582 steps an epoch, and 60 supervised ones at each label count.
    steps = 30 * 200 * (180 * 582 + 60 * (13 + 25 + 38 + 50 + 63))
    usual = steps * 2 * 192 * (256 + 96) / RATE / 3600
    assert hours(1) == pytest.approx(usual, rel=0.05)
    assert hours(3) == pytest.approx(3 * usual, rel=0.05)


@pytest.mark.parametrize(
    ("change", "advised"),
    [
        ("repeats=30", ["repeats=3", "ensemble.size=10", "ensemble.epochs=20"]),
        ("repeats=3", ["ensemble.size=10", "ensemble.epochs=20"]),
        ("ensemble.size=5", ["repeats=3", "ensemble.epochs=20"]),
        ("methods=[orig]", ["repeats=3"]),
        ("sweep.ensemble.epochs=[50,100]", ["repeats=3", "ensemble.size=10"]),
    ],
)
def test_a_long_run_is_advised_only_what_would_shorten_it(change, advised, monkeypatch):
    monkeypatch.setattr("sesam_cli.cli.experiments.LONG_RUN_SECONDS", 0)
    command = "run", ROOT / "configs/coil20.yaml", "--dry-run", "--set", change
    assert re.findall(r"--set (\S+=\d+)", sesam(*command).stderr) == advised
    assert "To shorten" not in sesam(*command, *(f"--set={a}" for a in advised)).stderr


def test_only_a_config_with_an_estimator_opens_its_folder_to_imports():
    before = list(sys.path)
    sesam("run", write_config(methods=["orig", "logistic"]), "--dry-run")
    assert sys.path == before


def test_gard_asks_for_the_users_own_file():
    sesam("init")
    assert "GARD is not public" in refusal("run", "configs/gard.yaml")


def test_two_configs_with_one_stem_are_refused():
    Path("other").mkdir()
    Path("other/small.yaml").write_text("dataset: digits\nmethods: [orig]\nrepeats: 1")
    assert "share a results folder" in refusal("run", write_config(), "other/small.yaml")
    sesam("run", "small.yaml")
    assert "holds results for the dataset 'blobs'" in refusal("run", "other/small.yaml")
