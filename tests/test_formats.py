"""Researchers' files as datasets."""

import hashlib
import json
import pickle
from compression import bz2, gzip, lzma, zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import blobs, refusal, sesam, trials, write_config, write_table
from scipy import sparse
from scipy.io import mmwrite, savemat
from sklearn.datasets import dump_svmlight_file

from sesam_cli.datasets.choice import DatasetChoice, load_datasets
from sesam_cli.datasets.download import no_progress
from sesam_cli.experiment.results import read_results

X, Y = blobs(30, 3)
ARFF = "% A comment\n@RELATION r\n" + "".join(f"@ATTRIBUTE\t'x {i}'\tREAL\n" for i in range(3))
ARFF += "@attribute class {c0, c1, c2}\n\n@data\n"
ARFF += "".join(f"{a},{b},{c},c{y}\n" for (a, b, c), y in zip(X, Y, strict=True))


def load(**entry):
    (dataset,) = load_datasets(DatasetChoice(**entry), Path(), Path("datasets"), no_progress)
    return dataset


def packed(name, compress):
    Path(name).write_bytes(compress(Path(name).with_suffix("").read_bytes()))


def write_every_format():
    write_table("t.csv", X, Y)
    packed("t.csv.gz", gzip.compress)
    np.savez("t.npz", X=X, y=Y)
    np.savez("named.npz", images=X.reshape(30, 3, 1), tags=np.array(["a", "b", "c"])[Y])
    np.save("t.npy", np.column_stack([X, Y]))
    np.save("X.npy", X)
    np.save("y.npy", np.eye(3)[Y])
    savemat("t.mat", {"X": sparse.csc_array(X), "Y": Y[:, None] + 1.0})
    savemat("turned.mat", {"fea": X.T, "gnd": np.array(["a", "b", "c"], object)[Y]})
    Path("t.arff").write_bytes(ARFF.replace("\n", "\r\n").encode("utf-8-sig"))
    dump_svmlight_file(X, Y, "t.libsvm", zero_based=False)
    dump_svmlight_file(X, Y, "t.scale", zero_based=False)
    packed("t.scale.bz2", bz2.compress)
    packed("t.scale.xz", lzma.compress)
    packed("t.arff.zst", zstd.compress)
    packed("t.arff.gz", bytes)  # As a browser saves it: unpacked, under its old name.
    pd.DataFrame({"vector": list(X), "label": Y}).to_parquet("t.parquet")


def test_every_format_gives_the_same_dataset():
    write_every_format()
    entries = [{"path": f"t.{s}"} for s in ("npz", "npy", "mat", "arff", "libsvm")]
    entries += [{"path": f"t.{s}"} for s in ("scale.bz2", "scale.xz", "arff.zst", "arff.gz")]
    entries += [{"path": f"t.{s}", "target": "label"} for s in ("csv", "csv.gz", "parquet")]
    entries += [
        {"path": "named.npz", "features": "images", "target": "tags"},
        {"path": "turned.mat", "features": "fea", "target": "gnd"},
        {"path": "X.npy", "target": "y.npy"},
    ]
    for entry in entries:
        dataset = load(**entry)
        np.testing.assert_array_equal(dataset.features, X, err_msg=str(entry))
        np.testing.assert_array_equal(dataset.labels, Y)
        assert dataset.sha256 == hashlib.sha256(Path(entry["path"]).read_bytes()).hexdigest()


def test_arff_with_categories_gaps_dates_and_sparse_rows():
    head = (
        '@relation r\n@attribute a numeric\n@attribute b {1,2,3}\n@attribute d date "yyyy-MM-dd"\n'
    )
    rows = [
        f"{'?' if i == 4 else i * i % 7},{1 + i % 3},2020-01-{i + 1:02},{'np'[i % 2]}"
        for i in range(20)
    ]
    Path("t.arff").write_text(head + "@attribute c {n,p}\n@data\n" + "\n".join(rows))
    dataset = load(path="t.arff")
    kinds = {(block.column, block.kind) for block in dataset.table.features.blocks}
    assert kinds >= {("a", "number"), ("b", "category"), ("d", "date")}
    assert dataset.classes == ("n", "p")
    assert np.isfinite(dataset.features).all()
    head = "@relation r\n@attribute c {n,p}\n@attribute a real\n@attribute b real\n@data\n"
    Path("s.arff").write_text(head + "{1 5}\n{0 p, 2 7}\n{0 p}\n")
    dataset = load(path="s.arff", target="c")
    assert dataset.features.tolist() == [[5, 0], [0, 7], [0, 0]]
    assert dataset.labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("make", "entry", "expected"),
    [
        (lambda: Path("t.pkl").write_bytes(pickle.dumps(X)), {"path": "t.pkl"}, "unknown format"),
        (lambda: Path("t.npz").write_bytes(pickle.dumps(X)), {}, "not a readable npz"),
        (lambda: np.savez("t.npz", X=X, y=Y.astype(object)), {}, "not a readable npz"),
        (lambda: np.savez("t.npz", data=X, y=Y), {}, "no array 'X'; name it as 'features'"),
        (lambda: np.savez("t.npz", X=X, y=Y[1:]), {}, "shape (30, 3)"),
        (lambda: np.savez("t.npz", X=X, y=X[:, 0]), {}, "fractions"),
        (lambda: np.savez("t.npz", X=X * np.inf, y=Y), {}, "infinite"),
        (lambda: np.savez("t.npz", X=X, y=Y), {"sheet": "a"}, "'sheet' has no effect"),
        (lambda: np.savez("t.npz", X=X, y=Y), {"sha256": "abc"}, "not abc"),
        (lambda: Path("t.arff").write_text(ARFF + "1,2\n"), {"path": "t.arff"}, "line 39"),
        (lambda: Path("t.arff").write_text(ARFF + "1,2,3,?\n"), {"path": "t.arff"}, "no class"),
        (lambda: write_table("t.csv", X, Y), {"path": "t.csv"}, "target: label"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(make, entry, expected):
    make()
    entry = {"path": "t.npz"} | entry
    message = refusal("run", write_config(dataset=entry))
    assert entry["path"] in message
    assert expected in message


def test_an_openml_id_is_read_from_a_stored_copy(monkeypatch):
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", lambda *_: pytest.fail("went online"))
    columns = [(f"x {i}", "numeric") for i in range(3)] + [("class", "nominal")]
    flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {"index": str(i), "name": name, "data_type": kind, "is_target": str(i == 3).lower()} | flags
        for i, (name, kind) in enumerate(columns)
    ]
    description = {"id": "7", "name": "made-up", "version": "1", "status": "active"}
    description |= {"format": "ARFF", "description": "", "url": "https://openml.invalid/t.arff"}
    description["md5_checksum"] = hashlib.md5(ARFF.encode()).hexdigest()
    files = {
        "api/v1/json/data/7": json.dumps({"data_set_description": description}),
        "api/v1/json/data/features/7": json.dumps({"data_features": {"feature": features}}),
        "api/v1/json/data/qualities/7": json.dumps({"data_qualities": {"quality": []}}),
        "t.arff": ARFF,
    }
    for name, text in files.items():
        path = Path("datasets/openml/openml.org", f"{name}.gz")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))
    dataset = load(openml=7)
    np.testing.assert_array_equal(dataset.features, X)
    assert (dataset.name, dataset.classes) == ("made-up", ("c0", "c1", "c2"))
    assert "openml.org/d/7" in dataset.source


def test_a_ready_made_graph_is_the_one_that_labels_spread_over():
    ends = np.arange(27), np.arange(3, 30)  # A chain through each class, in one direction only.
    graph = sparse.csr_array((np.ones(27), ends), shape=(30, 30))
    savemat("g.mat", {"X": np.random.default_rng(0).random((30, 2)), "y": Y, "W": graph})
    np.savez("bare.npz", y=Y)
    sparse.save_npz("w.npz", graph)
    mmwrite("w.mtx", graph)
    packed("w.mtx.xz", lzma.compress)
    pd.DataFrame({"source": ends[0], "target": ends[1]}).to_csv("w.csv", index=False)
    datasets = [{"path": "g.mat", "graph": "W"}]
    files = {"npz": "w.npz", "mtx": "w.mtx", "xz": "w.mtx.xz", "csv": "w.csv"}
    datasets += [{"name": name, "path": "bare.npz", "graph": file} for name, file in files.items()]
    knn = {"name": "knn", "graph": {"kind": "mutual_knn", "k": 5}}
    config = write_config(dataset=datasets, methods=["laplace", "poisson", knn], labels_per_class=1)
    assert "Skipped knn on mtx: it needs features" in sesam("run", config).stderr
    assert len(trials()) == 2 * (3 + 4 * 2)
    for row in trials():
        assert (row["f_measure"] == "1.0") == (row["method"] != "knn")


def test_a_glob_records_each_file_and_names_what_it_skips():
    Path("tables").mkdir()
    write_table("tables/a.csv", *blobs(60))
    write_table("tables/rare.csv", X, np.where(np.arange(30) < 2, 2, Y % 2))
    dataset = [{"path": "tables/*.csv", "target": "label"}, "digits"]
    said = sesam("run", write_config(dataset=dataset, methods=["laplace"])).stderr
    skipped = "Skipped rare at 5 labels per class: class 'c2' has only 2 rows."
    assert skipped in said
    assert len(trials()) == 2 * 5
    first, *others = read_results(Path("results/small"))
    assert [results.plan.dataset.name for results in others] == ["rare", "digits"]
    assert first.skipped == (skipped,)
    digest = hashlib.sha256(Path("tables/a.csv").read_bytes()).hexdigest()
    assert (first.plan.dataset.source, first.plan.dataset.sha256) == ("a.csv", digest)
