import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, blobs, hide
from hypothesis import example, given
from hypothesis import strategies as st

from sesam_cli.datasets.registry import SOURCES
from sesam_cli.embedding import engines, gpu
from sesam_cli.embedding.cpu_engine import CpuEngine, as_course
from sesam_cli.embedding.cpu_engine.kernel import train_member
from sesam_cli.embedding.cpu_engine.layout import new_workspace, padded_features, weight_views
from sesam_cli.embedding.ensemble import Order, Trainer, embed
from sesam_cli.embedding.members import new_member
from sesam_cli.embedding.monitor import Monitor
from sesam_cli.embedding.schedule import Training, shuffled
from sesam_cli.embedding.settings import EnsembleSettings
from sesam_cli.embedding.stacks import Pace, plan_stacks
from sesam_cli.errors import CancelledError, DivergedError
from sesam_cli.report.paper.protocol import WIDTHS


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_both_engines_match_a_plain_keras_model(backend):
    environment = {
        "KERAS_BACKEND": backend,
        "JAX_DEFAULT_MATMUL_PRECISION": "highest",
        "XLA_FLAGS": "--xla_backend_optimization_level=0",  # Compiling outweighs so few steps.
    }
    done = subprocess.run(
        [sys.executable, ROOT / "tests" / "parity.py"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["untrained"] > 1e-2
    assert found["cpu"] < 1e-5
    assert found["keras"] < 1e-5
    assert found["losses"] < 1e-5
    assert found["mixed"] < 1e-5
    assert found["repeated"] == 0
    assert found["compiled_later"] == 0
    assert found["growth_mb"] < 20
    assert "retracing" not in done.stderr


def train_with_numpy(member, training):
    """Backpropagation written plainly, in float64. Returns the weights and the losses."""
    s, weights = training.settings, [layer.astype(float) for layer in member.layers]
    squares, taken = [[np.zeros_like(w) for w in weights] for _ in range(2)], [0, 0]

    losses = np.full((s.epochs, 2), np.nan)
    losses[:, training.kinds] = 0

    def with_ones(values):
        return np.column_stack([np.ones(len(values)), values])

    for epoch in range(s.epochs):
        for kind in training.kinds:
            order = np.zeros_like(training.rows[kind])
            shuffled(training.rows[kind], member.shuffle_key, kind, epoch, order)
            size = s.batch_sizes[kind]
            for batch in np.split(order, range(size, len(order), size)):
                values = [training.features[batch].astype(float)]
                for w in weights[:3]:
                    values.append(np.maximum(with_ones(values[-1]) @ w, 0))
                output = 1 / (1 + np.exp(-with_ones(values[3]) @ weights[3]))
                odds = np.exp(with_ones(values[2]) @ weights[4])
                deltas = [None] * 5
                deltas[3] = 2 * (output - values[0]) * output * (1 - output) / len(batch)
                errors = (output - values[0]) ** 2
                deltas[3] /= output.shape[1] if s.reconstruction == "mean" else 1
                targets = training.labels[batch, None] == np.arange(odds.shape[1])
                deltas[4] = (odds / odds.sum(1, keepdims=True) - targets) / len(batch)
                loss = errors.sum() / (output.shape[1] if s.reconstruction == "mean" else 1)
                loss -= (
                    kind
                    * s.classification_weight
                    * np.log(odds / odds.sum(1, keepdims=True))[targets].sum()
                )
                losses[epoch, kind] += loss / len(order)
                deltas[4] *= kind * s.classification_weight
                deltas[2] = deltas[3] @ weights[3][1:].T * (values[3] > 0)
                both = deltas[2] @ weights[2][1:].T + deltas[4] @ weights[4][1:].T
                deltas[1] = both * (values[2] > 0)
                deltas[0] = deltas[1] @ weights[1][1:].T * (values[1] > 0)
                rate = s.learning_rate / (1 + s.decay * taken[kind])
                for i, source in enumerate([0, 1, 2, 3, 2]):
                    gradient = with_ones(values[source]).T @ deltas[i]
                    squares[kind][i] = s.rho * squares[kind][i] + (1 - s.rho) * gradient**2
                    weights[i] -= rate * gradient / (np.sqrt(squares[kind][i]) + s.epsilon)
                taken[kind] += 1
    return weights, losses


def fenced(array, poison):
    """A copy of `array` between two margins that would show a stray read or write."""
    whole = np.full(array.size + 8192, poison, array.dtype)
    whole[4096:-4096] = array.ravel()
    return whole, whole[4096:-4096].reshape(array.shape)


@given(
    n_rows=st.integers(1, 50),
    n_features=st.integers(1, 70),
    n_classes=st.integers(1, 20),
    batch_sizes=st.tuples(st.integers(3, 40), st.integers(1, 40)),
    reconstruction=st.sampled_from(["mean", "sum"]),
    density=st.sampled_from([0.03, 1]),
)
# Wide layers take other paths.
@example(
    n_rows=37, n_features=170, n_classes=3, batch_sizes=(16, 8), reconstruction="mean", density=1
)
@example(
    n_rows=37, n_features=650, n_classes=3, batch_sizes=(20, 3), reconstruction="sum", density=0.03
)
def test_the_kernel_is_right_and_in_bounds_at_any_shape(
    n_rows, n_features, n_classes, batch_sizes, reconstruction, density
):
    rng = np.random.default_rng(n_rows)
    features = rng.random((n_rows, n_features), "f") * (rng.random((n_rows, n_features)) < density)
    settings = EnsembleSettings(
        epochs=2,
        batch_size=batch_sizes[0],
        labelled_batch_size=batch_sizes[1],
        reconstruction=reconstruction,
        classification_weight=0.5,
        decay=0.1,
        rho=0.8,
        epsilon=1e-5,
    )
    training = Training(features, hide(rng.integers(n_classes, size=n_rows), 19), (0, 1), settings)
    member = new_member(settings, n_features, n_classes, 0, 0, n_rows)
    course, space = (
        as_course(training, padded_features(features)),
        new_workspace(member, max(batch_sizes)),
    )
    all_floats, floats = fenced(space.floats, np.nan)
    all_integers, integers = fenced(space.integers, -(2**40))
    space = space._replace(floats=floats, integers=integers)
    course = course._replace(features=fenced(course.features, np.nan)[1])

    losses = train_member(space, course, member.shuffle_key, np.zeros(1, bool), np.zeros(1))

    assert np.isnan(all_floats).sum() == (all_integers < 0).sum() == 8192
    weights, expected_losses = train_with_numpy(member, training)
    np.testing.assert_allclose(losses, expected_losses, rtol=1e-4)
    for ours, expected in zip(weight_views(space), weights, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_the_kernel_is_right_without_wide_registers(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    test = f"{__file__}::test_the_kernel_is_right_and_in_bounds_at_any_shape"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_shuffles_are_uniform_permutations():
    order, seen = np.zeros(4, np.int64), np.zeros((4, 4))
    for epoch in range(8000):
        shuffled(np.arange(4), 7, 0, epoch, order)
        assert sorted(order) == [0, 1, 2, 3]
        seen[np.arange(4), order] += 1
    np.testing.assert_allclose(seen / 8000, 0.25, atol=0.02)


@pytest.mark.parametrize("name", WIDTHS)
def test_mean_widths_are_within_a_standard_deviation_of_table_1(name):
    mean, sd = WIDTHS[name]
    assert abs(30 * EnsembleSettings().mean_bottleneck(SOURCES[name].shape[1]) - mean) < sd


@pytest.mark.parametrize(
    ("n_features", "hidden", "bottleneck"),
    [(1, {3}, {3}), (4, {3}, {3}), (11, {*range(6, 11)}, {3}), (13, {*range(7, 13)}, {4, 5, 6})],
)
def test_member_shapes_follow_the_paper(n_features, hidden, bottleneck):
    members = [new_member(EnsembleSettings(), n_features, 2, 0, 0, index) for index in range(60)]
    assert {member.hidden for member in members} == hidden
    assert {member.bottleneck for member in members} == bottleneck


def small_trainer(threads=2):
    features, truth = blobs()
    features = ((features + 5) / 10).astype("f")
    return Trainer(features, 3, CpuEngine(threads), seed=0), hide(truth, 9)


def test_seq_is_all_unsupervised_passes_then_all_supervised_ones():
    trainer, labels = small_trainer()
    settings = EnsembleSettings(size=1, epochs=3)
    first = trainer.members(Order(settings, "unsupervised", labels))[0]
    np.testing.assert_array_equal(first.layers[4], new_member(settings, 6, 3, 0, 0, 0).layers[4])
    expected = train_with_numpy(first, Training(trainer.features, labels, (1,), settings))[0]
    for ours, layer in zip(
        trainer.members(Order(settings, "seq", labels))[0].layers, expected, strict=True
    ):
        np.testing.assert_allclose(ours, layer, atol=1e-5)


def test_a_small_ensemble_is_a_prefix_of_a_large_one_whatever_the_threads():
    def codes(size, threads):
        trainer, labels = small_trainer(threads)
        members = trainer.members(Order(EnsembleSettings(size=size, epochs=5), "alt", labels))
        return embed(members, trainer.features, threads)

    small = codes(2, threads=1)
    np.testing.assert_array_equal(small, codes(5, threads=3)[:, : small.shape[1]])


def test_divergence_is_an_error():
    trainer, labels = small_trainer()
    members = trainer.members(
        Order(EnsembleSettings(size=2, epochs=2, learning_rate=1e30), "alt", labels)
    )
    with pytest.raises(DivergedError):
        embed(members, trainer.features, 1)


def test_the_kernel_stops_when_told():
    trainer, labels = small_trainer()
    trainer.monitor = Monitor()
    threading.Timer(0.2, trainer.monitor.stop).start()
    with pytest.raises(CancelledError):
        trainer.members(Order(EnsembleSettings(epochs=10**6), "alt", labels))


def test_progress_shows_before_any_member_ends():
    trainer, labels = small_trainer()
    order = Order(EnsembleSettings(size=2, epochs=10**6), "alt", labels)
    training = ThreadPoolExecutor(1).submit(trainer.members, order)
    while not trainer.monitor.work_so_far() and not training.done():
        time.sleep(0.01)
    finished = trainer.monitor.work_done
    trainer.monitor.stop()
    assert isinstance(training.exception(), CancelledError)
    assert finished == 0
    assert trainer.monitor.work_so_far() == 0


def test_a_member_counts_for_its_share_of_the_weights(monkeypatch):
    trainer, labels = small_trainer(threads=1)
    counted = []
    monkeypatch.setattr(trainer.monitor, "advance", counted.append)
    settings = EnsembleSettings(size=5, epochs=3)
    members = trainer.members(Order(settings, "alt", labels))
    weights = np.array(sorted((member.n_weights for member in members), reverse=True))
    forecast = 5 * Training(trainer.features, labels, (0, 1), settings).work()
    assert np.ptp(weights)
    np.testing.assert_allclose(counted, forecast * weights / weights.sum())


def test_ensembles_ordered_together_equal_those_trained_alone():
    trainer, labels = small_trainer()
    orders = [
        Order(EnsembleSettings(size=size, epochs=2), schedule, hide(labels, count), repeat)
        for repeat in (0, 1)
        for count in (6, 9)
        for schedule, size in (("seq", 3), ("alt", 1), ("unsupervised", 2), ("alt", 2))
    ]
    trainer.train(orders)
    work = trainer.monitor.work_done
    for order in orders:
        alone = small_trainer()[0].members(order)
        np.testing.assert_array_equal(
            embed(trainer.members(order), trainer.features, 1), embed(alone, trainer.features, 1)
        )
    assert trainer.monitor.work_done == work
    assert trainer.members(orders[0])[0].losses.shape == (4, 2)


@given(seed=st.integers(0, 99), memory=st.integers(10**5, 10**8), rate=st.sampled_from([1e5, 1e11]))
def test_stacks_hold_every_member_once_and_fit(seed, memory, rate):
    rng, features = np.random.default_rng(seed), np.zeros((200, 30), "f")
    members = [new_member(EnsembleSettings(), 30, 2, seed, 0, index) for index in range(25)]
    trainings = [
        Training(features, hide(np.arange(200) % 2, count), (0, 1), EnsembleSettings(epochs=epochs))
        for count, epochs in rng.choice([10, 50], (25, 2)).tolist()
    ]
    stacks = plan_stacks(members, trainings, memory, Pace(rate, 1e-5, 1, 0))
    assert sorted(np.concatenate([stack.indices for stack in stacks])) == list(range(25))
    for stack in stacks:
        assert len({trainings[index].settings for index in stack.indices}) == 1
        assert 16 * sum(members[index].n_weights for index in stack.indices) < memory
        for index in stack.indices:
            assert members[index].hidden <= stack.hidden
            assert members[index].bottleneck <= stack.bottleneck
            assert len(trainings[index].rows[1]) <= 8 * stack.steps[1]


@pytest.mark.parametrize(
    ("visible", "mebibytes"),
    [
        ("0", 1000),
        ("1,0", 3000),
        ("GPU-b", 3000),
        ("2", 4096),
        ("MIG-d4", 4096),
        ("", 0),
        ("-1", 0),
    ],
)
def test_the_gpu_is_read_from_the_driver(monkeypatch, visible, mebibytes):
    driver = Path("nvidia-smi").resolve()
    cards = "0, GPU-a1, 1000", "1, GPU-b2, 3000", "2, GPU-c3, [N/A]"
    driver.write_text("#!/bin/sh\n" + "".join(f"echo '{card}'\n" for card in cards))
    driver.chmod(0o755)
    monkeypatch.setenv("PATH", str(driver.parent))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpu.gpu_memory.__wrapped__() == mebibytes << 20


@pytest.mark.parametrize(
    ("platform", "backend", "words"),
    [("win32", "tensorflow", "WSL2"), ("linux", "jax", "JAX needs"), ("linux", "", ".[gpu]")],
)
def test_an_unused_gpu_gets_advice_for_the_platform(monkeypatch, platform, backend, words):
    monkeypatch.setattr(engines, "gpu_memory", lambda: 1 << 30)
    monkeypatch.setattr(engines, "_backend_sees_gpu", lambda: False)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setenv("KERAS_BACKEND", backend)
    assert words in engines.unused_gpu("auto")
    assert engines.unused_gpu("cpu") is None


def test_compiled_code_follows_an_edit_to_a_module_that_it_imports():
    package = Path("sesam_cli")
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "jit.py").write_bytes((ROOT / "sesam_cli" / "jit.py").read_bytes())
    (package / "outer.py").write_text(
        "from sesam_cli.inner import N\nfrom sesam_cli.jit import compiled\n"
        "@compiled()\ndef f():\n    return N\nprint(f(), len(f.stats.cache_hits))"
    )
    for constant, printed in ("1", "1 0"), ("1", "1 1"), ("22", "22 0"):
        (package / "inner.py").write_text(f"N = {constant}")
        answer = subprocess.check_output(
            [sys.executable, "-c", "import sesam_cli.outer"], text=True
        )
        assert answer.strip() == printed


def test_the_cpu_engine_follows_the_affinity_mask_and_never_loads_tensorflow():
    script = (
        "import os, sys; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from sesam_cli.embedding.engines import choose_engine;"
        "print(choose_engine().describe(), 'tensorflow' in sys.modules)"
    )
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    answer = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert answer.strip() == "cpu (1 thread) False"
