"""Text columns, by their words and n-grams alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import FIXTURES, ROOT, sesam, trials, write_config
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB

from sesam_cli.errors import InputError
from sesam_cli.features.encoding import Encoding
from sesam_cli.features.text_ngrams import Counts, words_of
from sesam_cli.features.user_data import encode_frame, encode_new_frame
from sesam_cli.learners import text_constants
from sesam_cli.learners.auto import prepare
from sesam_cli.learners.auto.committee import Lesson
from sesam_cli.learners.text import _self_trained_bayes
from sesam_cli.tables.reading import Reading

MESSAGES = pd.read_csv(ROOT / "configs" / "tickets.csv")[["message"]]
TEAMS = pd.factorize(np.array((FIXTURES / "tickets.expected").read_text().split()))[0]
AS_TEXT = Reading(columns={"message": "text"})


def first_of_each(truth, count):
    return np.where(pd.Series(truth).groupby(truth).cumcount() < count, truth, -1)


def answers(table, labels):
    return prepare(encode_frame(table, labels)).fit(labels).prediction


def invented_words(count, rng, letters="bcdfghklmnprstvaeiou", length=7):
    return np.array(["".join(word) for word in rng.choice(list(letters), (count, length))], object)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ｃ# or C++, Straße-7!", ["c", "#", "or", "c", "+", "+", "straße", "7"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我的卡ok👍", ["我", "的", "卡", "ok", "👍"]),
    ],
)
def test_words_in_any_script(text, words):
    assert words_of(pa.array([text])).to_pylist() == [words]


def test_tf_idf_agrees_with_scikit_learn():
    texts = MESSAGES["message"].str.lower().str.replace("[^a-z0-9]+", " ", regex=True).tolist()

    def terms(text):
        padded = [f" {word} " for word in text.split()]
        grams = [word[i : i + 4] for word in padded for i in range(len(word) - 3)]
        return [f"word:{word}" for word in text.split()] + grams

    vectorizer = TfidfVectorizer(analyzer=terms, sublinear_tf=True)
    expected = vectorizer.fit_transform(texts).toarray()
    expected *= [1.5 if ":" in name else 1 for name in vectorizer.get_feature_names_out()]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    counts = Counts.of(pa.array(texts))
    found = counts.tf_idf(*counts.vocabulary()).toarray()
    assert np.allclose(found @ found.T, expected @ expected.T, atol=1e-5)


def test_a_stored_encoder_reads_a_row_alike_in_any_company():
    features = encode_frame(MESSAGES)
    encoding = Encoding.load(*features.encoding.dump())
    for rows in [7], [100, 7, 7, 3]:
        again = encode_new_frame(encoding, MESSAGES.iloc[rows])
        assert np.allclose(again.matrix, features.matrix[rows], atol=1e-6)
        assert not again.strangeness.any()


@pytest.mark.parametrize("name", ["terms", "weights", "topics", "centre", "axes"])
def test_arrays_that_do_not_fit_together_are_refused(name):
    description, arrays = encode_frame(MESSAGES[:20]).encoding.dump()
    arrays[f"0.{name}"] = arrays[f"0.{name}"].T[1:] if name == "topics" else arrays[f"0.{name}"][1:]
    with pytest.raises(ValueError, match="do not fit"):
        Encoding.load(description, arrays)


def test_copies_are_encoded_once_and_long_cells_are_cut():
    start = "printer jam " * 100
    cells = ["Lost  parcel", "lost parcel", start + "refund", start + "password " * 50_000, ""]
    (block,) = encode_frame(pd.DataFrame({"message": cells}), reading=AS_TEXT).blocks
    assert block.codes.tolist() == [0, 0, 1, 1, -1] and block.terms.shape[0] == 3


@pytest.mark.parametrize(
    "cells", [["a b", "a b", "A  b"], ["x", "", "?!"], ["\x00\u200b q", "\U0010ffff", "=1+1"]]
)
def test_odd_texts_give_finite_answers(cells):
    table = pd.DataFrame({"message": cells * 2})
    features = encode_frame(table, reading=AS_TEXT)
    prediction = prepare(features).fit(np.array([0, 1, 0, 1, -1, -1])).prediction
    assert np.allclose(prediction.probabilities.sum(axis=1), 1)
    new = encode_new_frame(features.encoding, pd.DataFrame({"message": ["", "..."]}))
    assert np.isfinite(new.matrix).all()


def test_new_words_are_strange_and_new_reference_numbers_are_not():
    rng = np.random.default_rng(0)
    payees = rng.choice(["GREEN GROCER", "CITY TRAMS", "CORNER BOOKSHOP"], 60)
    table = pd.DataFrame({"message": [f"{p} REF {rng.integers(1e5, 1e6)}" for p in payees]})
    encoding = encode_frame(table).encoding
    new = pd.DataFrame({"message": ["CITY TRAMS REF 777001", "HAPPY DENTIST REF 777002"]})
    familiar, strange = encode_new_frame(encoding, new).strangeness[:, 0]
    assert familiar < 0.1 and strange > 0.5
    with pytest.raises(InputError, match="'message' has mostly"):
        encode_new_frame(encoding, MESSAGES)


@pytest.mark.parametrize(("n_payees", "reference"), [(200, False), (200, True), (400, False)])
def test_payees_labelled_once_are_looked_up(n_payees, reference):
    rng = np.random.default_rng(0)
    payee_of_row = np.append(np.arange(n_payees), rng.integers(n_payees, size=2 * n_payees))
    names = (invented_words(n_payees, rng) + " " + rng.choice(["ltd", "shop"], n_payees))[
        payee_of_row
    ]
    if reference:
        names += [f" ref {number}" for number in rng.integers(1e5, 1e6, len(names))]
    truth = rng.integers(6, size=n_payees)[payee_of_row]
    table = pd.DataFrame({"payee": names, "amount": rng.lognormal(3, 1, len(names)).round(2)})
    labels = np.where(np.arange(len(names)) < n_payees, truth, -1)
    assert (answers(table, labels).labels == truth).all()


@pytest.mark.parametrize("letters", ["абвгдежзиклмнопрст", "日月山川水火木金土人口手足目耳花草虫"])
def test_other_scripts_are_classified(letters):
    rng = np.random.default_rng(0)
    truth, is_chinese = np.arange(150) % 3, letters[0] == "日"
    words = np.array(list(letters), object) if is_chinese else invented_words(18, rng, letters)
    texts = [("" if is_chinese else " ").join(rng.choice(words[c::3], 4)) for c in truth]
    labels = first_of_each(truth, 2)
    assert (answers(pd.DataFrame({"text": texts}), labels).labels == truth).mean() > 0.98


def test_with_no_guesses_the_bayes_classifier_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(text_constants, "BAYES_FLOOR", 0)
    counts, classes = np.random.default_rng(0).poisson(2.0, (30, 12)), np.arange(30) % 3
    lesson = Lesson(np.arange(30), classes, 0, 1)
    _, slopes = _self_trained_bayes(sparse.csr_array(counts), lesson, np.empty((0, 3)))
    peer = MultinomialNB(alpha=1e-10).fit(counts, classes).feature_log_prob_.T
    np.testing.assert_allclose(slopes - slopes[:, :1], peer - peer[:, :1], atol=1e-5)


def test_the_bayes_classifier_learns_words_that_no_labelled_text_has():
    # Word 0 goes with word 2, and 1 with 3. The first two texts are labelled.
    texts = np.array([[1, 0, 0, 0], [0, 1, 0, 0], *[[1, 0, 1, 0], [0, 1, 0, 1]] * 5])
    lesson = Lesson(np.arange(2), np.arange(2), 0, 1)
    _, slopes = _self_trained_bayes(sparse.csr_array(texts), lesson, np.zeros((10, 2)))
    assert slopes.argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_the_labels_show_which_of_two_unrelated_blocks_matters():
    rng = np.random.default_rng(0)
    kind = rng.permutation(len(MESSAGES)) % 3
    numbers = pd.DataFrame(
        rng.normal(size=(len(kind), 3)) + 2.5 * np.eye(3)[kind], columns=[*"abc"]
    )
    for truth, useful in (kind, numbers), (TEAMS, MESSAGES):
        labels = first_of_each(truth, 8)
        alone, both = (answers(table, labels).labels for table in (useful, numbers.join(MESSAGES)))
        assert (alone == truth).mean() > 0.7
        assert (both == truth).mean() > (alone == truth).mean() - 0.02


def test_text_and_numbers_together_beat_either():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(
        rng.normal(size=(len(TEAMS), 5)) + 2 * np.eye(5)[TEAMS], columns=[*"abcde"]
    )
    labels = first_of_each(TEAMS, 5)
    *apart, together = (
        (answers(table, labels).labels == TEAMS).mean()
        for table in (numbers, MESSAGES, numbers.join(MESSAGES))
    )
    assert together > max(apart) + 0.03


def test_the_papers_methods_and_auto_run_on_a_text_table():
    MESSAGES.assign(team=TEAMS).to_csv("tickets.csv", index=False)
    dataset, methods = {"path": "tickets.csv", "target": "team"}, ["auto", "orig", "sesam"]
    sesam("run", write_config(dataset=dataset, methods=methods, labels_per_class=[10], repeats=1))
    scores = {row["method"]: float(row["f_measure"]) for row in trials()}
    assert scores["auto"] > 0.55 and scores["orig"] > 0.45 and scores["sesam"] > 0.3
