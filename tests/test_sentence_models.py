"""Sentence models: running them, fetching them, and knowing them again."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES, ROOT, SESAM, refusal, sesam
from safetensors.numpy import save_file

from sesam_cli.errors import InputError
from sesam_cli.features.sentence_choice import DEFAULT_MODEL, DEFAULT_REVISION, MULTILINGUAL
from sesam_cli.features.sentences import load_sentence_model
from sesam_cli.features.user_data import encode_frame
from sesam_cli.tables.reading import Reading

TICKETS = ROOT / "configs" / "tickets.csv"
MESSAGES = pd.read_csv(TICKETS)["message"]
TEAMS = (FIXTURES / "tickets.expected").read_text().split()
LABEL = ["label", str(TICKETS), "--target", "team", "-o", "o.csv"]


def write_model(folder, seed=0):
    """A BERT of one layer and eight dimensions, with random weights."""
    Path(folder).mkdir()
    words = ["[UNK]", *sorted(set(" ".join(MESSAGES).lower().split()))]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "unk_token": "[UNK]",
            "vocab": {w: i for i, w in enumerate(words)},
        },
    }
    config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    shapes = {"embeddings.word_embeddings.weight": (len(words), 8)}
    shapes |= {f"embeddings.{k}_embeddings.weight": (128, 8) for k in ("position", "token_type")}
    dense = ["attention.self." + part for part in ("query", "key", "value")]
    for name in [*dense, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"encoder.layer.0.{name}.weight": (8, 8), f"encoder.layer.0.{name}.bias": 8}
    for name in "embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output":
        shapes |= {f"{name}.LayerNorm.weight": 8, f"{name}.LayerNorm.bias": 8}
    rng = np.random.default_rng(seed)
    weights = {name: rng.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    save_file(weights, f"{folder}/model.safetensors")
    Path(folder, "tokenizer.json").write_text(json.dumps(tokenizer))
    Path(folder, "config.json").write_text(json.dumps(config))


def published(name, revision=None):
    try:
        return load_sentence_model(name, revision)
    except InputError as error:
        pytest.skip(f"needs a model from Hugging Face: {error}")


def label_with_hub(port):
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": "hub", "NO_PROXY": "127.0.0.1"}
    hub |= dict.fromkeys(("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), "1500000000")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "SESAM_TEXT"))}
    run = subprocess.run(
        [*SESAM, *LABEL], env=inherited | hub, capture_output=True, text=True, timeout=120
    )
    assert run.returncode == 0, run.stderr
    return run.stderr


def test_the_default_model_is_fetched_once_at_its_pinned_revision():
    write_model("served")
    requests, blocked = [], {"model.safetensors"}

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.command, self.path))
            files = [{"rfilename": file.name} for file in Path("served").iterdir()]
            body = json.dumps({"id": DEFAULT_MODEL, "siblings": files}).encode()
            if "/resolve/" in self.path:
                body = Path("served", self.path.rpartition("/")[2]).read_bytes()
            self.send_response(503 if self.path.rpartition("/")[2] in blocked else 200)
            self.send_header("X-Repo-Commit", DEFAULT_REVISION)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert "503" in label_with_hub(server.server_port)
        assert len([path for _, path in requests if "/resolve/" in path]) == 1  # No retries.
        blocked.clear()
        assert "could not" not in label_with_hub(server.server_port)
        assert len(list(Path("hub").rglob(f"{DEFAULT_REVISION}/*"))) >= 3
        assert all(DEFAULT_REVISION in path for _, path in requests if DEFAULT_MODEL in path)
        requests.clear()
        assert f"words, and {DEFAULT_MODEL}" in label_with_hub(server.server_port)
        assert not requests
        server.shutdown()


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "silent"])
def test_without_the_hub_words_alone_are_used(listens):
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if listens:
            hub.listen()
        summary = label_with_hub(hub.getsockname()[1])
    assert "could not be fetched" in summary and "Went on with words alone" in summary
    assert (pd.read_csv("o.csv")["sesam_label"] == TEAMS).mean() > 0.45


def test_a_saved_model_runs_with_its_own_encoder_alone():
    write_model("mine")
    write_model("other", seed=1)
    sesam(*LABEL, "--text-model", "mine", "--save", "m.sesam")
    predict = ["predict", "m.sesam", str(TICKETS)]
    answers = sesam(*predict).stdout
    for another in "other", "none":
        assert "cannot run with another" in refusal(*predict, "--text-model", another)
    Path("mine").rename("moved")
    assert "name a folder that holds it" in refusal(*predict)
    assert sesam(*predict, "--text-model", "moved").stdout == answers
    Path("other").rename("mine")
    assert "cannot run with another" in refusal(*predict)
    with zipfile.ZipFile("m.sesam") as archive:
        content = b"".join(archive.read(name) for name in archive.namelist()).lower()
    assert not any(word in content for word in (b"refund", b"password", b"courier"))


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        ("tokenizer.json", "cannot be run"),
        ("model.safetensors", "cannot be run"),
        (None, "needs a"),
    ],
)
def test_a_folder_that_holds_no_model_is_refused(damaged, message):
    write_model("mine")
    if damaged:
        Path("mine", damaged).write_text("?")
    else:
        Path("mine/model.safetensors").unlink()
    assert message in refusal(*LABEL, "--text-model", "mine")


def test_links_and_codes_get_no_sentence_model():
    links = [f"https://example.org/{word}/{i}" for i, word in enumerate(["shop", "help"] * 20)]
    features = encode_frame(pd.DataFrame({"link": links}), reading=Reading(text_model="./absent"))
    assert features.encoding.encoders[0].describe() == "text (words)"


def test_a_table_without_text_loads_none_of_this():
    code = f"""
import sys
from sesam_cli.features.user_data import read_user_data
from sesam_cli.learners.auto import prepare
from sesam_cli.tables.reading import Reading
from pathlib import Path
prepare(read_user_data(Path(r"{ROOT}/configs/example.csv"), Reading("variety")).features)
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "sesam_cli.learners.auto" in loaded
    assert not loaded & {"onnxruntime", "tokenizers", "huggingface_hub", "sesam_cli.features.text"}


def test_a_vector_does_not_depend_on_the_other_texts():
    model, texts = published(DEFAULT_MODEL, DEFAULT_REVISION), [*MESSAGES[:60], "very " * 5000, ""]
    vectors = model.embed(texts, threads=2)
    assert np.array_equal(vectors[::-7], model.embed(texts[::-7], threads=1))
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


def test_bert_in_numpy_agrees_with_the_onnx_export_of_the_same_model():
    texts = MESSAGES[:5].tolist()
    quantised = published(DEFAULT_MODEL, DEFAULT_REVISION).embed(texts, 1)
    original = published("sentence-transformers/all-MiniLM-L6-v2")
    assert (np.sum(original.embed(texts, 1) * quantised, axis=1) > 0.98).all()


def test_the_readme_example_and_text_that_is_not_english(monkeypatch):
    published(DEFAULT_MODEL, DEFAULT_REVISION)
    monkeypatch.delenv("SESAM_TEXT_MODEL")
    assert DEFAULT_MODEL in sesam(*LABEL).stderr
    assert (pd.read_csv("o.csv")["sesam_label"] == TEAMS).mean() > 0.93
    russian = [
        f"{thing} {state}"
        for thing in ("посылка", "карта", "оплата", "ссылка")
        for state in ("не работает", "потеряна", "не пришла")
    ]
    notes = " ".join(encode_frame(pd.DataFrame({"text": russian})).notes())
    assert MULTILINGUAL in notes and DEFAULT_MODEL not in notes
