"""`sesam ask`, and the choice of rows behind it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import FIXTURES, blobs, hide, read_rows, refusal, sesam, start, write_table
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from sesam_cli.cli import main
from sesam_cli.cli.ask_terminal import Terminal
from sesam_cli.features.user_data import encode_frame
from sesam_cli.labelling.labeller import Labeller
from sesam_cli.learners import selection

ASK = ["ask", "t.csv", "--target", "label", "-o", "o.csv"]
FEATURES, TRUTH = blobs(spread=0.3)


@pytest.fixture(autouse=True)
def unlabelled_table(in_empty_folder):
    write_table("t.csv", FEATURES, hide(TRUTH, 0))


def ask(*replies, options=()):
    result = CliRunner().invoke(
        main, [*ASK, *options], "".join(f"{r}\n" for r in replies), catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result


def asked(result):
    return [int(number) - 2 for number in re.findall(r"^Row (\d+)", result.stdout, re.MULTILINE)]


def given():
    rows = enumerate(read_rows(Path("o.csv").read_text()))
    return {n: row["sesam_label"] for n, row in rows if row["sesam_source"] == "given"}


def answer_truly(process, count):
    """Returns the rows that were asked about, of which the last is not yet answered."""
    rows = []
    for line in process.stdout:
        if line.startswith("Row "):
            rows.append(int(line.split()[1]) - 2)
        elif line.startswith("Label?"):
            if len(rows) > count:
                return rows
            print(f"c{TRUTH[rows[-1]]}", file=process.stdin, flush=True)
    raise AssertionError(process.stderr.read())


def taught(features, truth, count):
    labeller = Labeller(encode_frame(features))
    for _ in range(count // 2):
        rows = labeller.suggest(2)
        labeller.teach(rows, truth[rows])
    return labeller


def test_answers_outlive_a_kill_and_label_the_table():
    with start(*ASK, stdin=subprocess.PIPE) as process:
        rows = answer_truly(process, 24)
        process.kill()
    with Path("o.csv.answers").open("a") as journal:
        journal.write('\n{"format": 1, "tar')
    result = ask("")
    assert asked(result)[0] == rows[-1]
    assert given() == {row: f"c{TRUTH[row]}" for row in rows}
    labels = [row["sesam_label"] for row in read_rows(Path("o.csv").read_text())]
    assert labels == [f"c{n}" for n in TRUTH]
    assert "25 earlier answers" in ask().stderr


def test_it_says_when_answers_no_longer_help():
    write_table("t.csv", FEATURES, hide(TRUTH, 9))
    before, _, after = ask(*[""] * 16).stdout.partition("15 answers.")
    assert "no longer help" in after
    assert "no longer help" not in before


def test_undo_skip_and_quit():
    result = ask("oak", "/skip", "wrong", "/undo", "elm", "/what", "/quit", "never read")
    first, skipped, third, _, again, last = asked(result)
    assert (again, given()) == (third, {first: "oak", third: "elm"})
    assert "wrong" not in result.stderr
    assert skipped not in (third, last)
    assert asked(ask("/undo", "OAK"))[1] == third
    assert given() == {first: "oak", third: "oak"}


def test_a_new_name_is_checked_for_typos():
    result = ask("oak", "oka", "", "oaks", "oaks", "bir", "", options=["--class", "birch"])
    assert [given()[row] for row in asked(result)[:4]] == ["oak", "oak", "oaks", "birch"]


def test_answers_follow_their_rows_in_a_changed_table():
    oak, elm, gone, _ = asked(ask("oak", "elm", "ash"))
    order = [row for row in reversed(range(len(TRUTH))) if row != gone]
    write_table("t.csv", FEATURES[order], hide(TRUTH[order], 0))
    assert re.search("has changed.* 2 of them.* other 1", ask().stderr)
    assert given() == {order.index(oak): "oak", order.index(elm): "elm"}


def test_a_table_with_no_target_column_copies_and_control_characters():
    lines = [f"{n},\x1b[2J{'abc'[n]}" for n in (0, 1, 2)] * 20
    Path("t.csv").write_text("\n".join(["size,mark", *lines, ""]))
    result = ask("one\a", "/skip", "two", "three")
    assert sorted(row % 3 for row in asked(result)) == [0, 1, 2]
    assert "No row is left" in result.stdout
    assert "\\x1b[2J" in result.stdout
    assert not {"\x1b", "\a"} & set(result.stdout + result.stderr)
    assert sorted(given().values()) == ["one\a", "two"]
    assert "2 had a label" in sesam("label", "o.csv", "--target", "label").stderr


def test_answers_are_labels_to_a_later_run_on_the_output():
    ask("oak", "elm")
    answers = given()
    Path("o.csv.answers").unlink()
    Path("o.csv").replace("t.csv")
    ask()
    assert given() == answers


def test_it_needs_an_output():
    assert "-o" in refusal(*ASK[:-2])


def test_keys_in_a_terminal(monkeypatch):
    """A key, skip, undo, a typed name, and quit."""
    monkeypatch.setattr("sesam_cli.cli.ask_dialogue.Pipes", Terminal)
    with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
        keyboard.send_text("2\x0e\x15oak\r\x04")
        result = ask(options=["--class", "oak", "--class", "elm"])
    first, second, _, again, _ = asked(result)
    assert (again, given()) == (second, {first: "elm", second: "oak"})


def test_the_first_suggestions_find_every_cluster():
    features, truth = blobs(400, 10, 8, spread=0.2)
    assert len(set(truth[Labeller(encode_frame(features)).suggest(9)])) == 8


def test_distances_are_stretched_along_what_parts_the_classes():
    """The class follows the first of 30 columns."""
    points = np.random.default_rng(0).normal(size=(400, 30)).astype(np.float32)
    chances = 0.5 + 0.01 * np.sign(points[:, :1]) * [-1, 1]
    stretch = selection._stretch(points, chances)
    assert stretch[0] > 3 * np.median(stretch)


def test_a_loose_class_around_a_tight_one_is_found():
    """Breiman's ringnorm. The rows most typical of the table are all of the tight class."""
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 2
    features = rng.normal(truth[:, None] / 20**0.5, 2 - truth[:, None], (600, 20))
    assert np.mean(taught(features, truth, 30).answers()["sesam_label"] == truth) > 0.85


def test_suggestions_go_on_past_the_sample(monkeypatch):
    monkeypatch.setattr(selection, "SAMPLE", 16)
    labeller = taught(FEATURES[:40], TRUTH[:40], 40)
    assert (labeller.labels >= 0).all()
    assert not len(labeller.suggest(3))


def test_quitting_at_once_is_no_error():
    ask(options=["--save", "m", "--report", "r.html", "--explain", "-o", "o.xlsx"])
    assert sorted(path.name for path in Path().iterdir()) == ["o.xlsx", "t.csv"]


def test_an_answer_that_was_written_into_the_table_itself_can_be_undone():
    in_place = ["-o", "t.csv", "--overwrite-input"]
    oak, elm, _, _ = asked(ask("oak", "elm", "ash", options=in_place))
    assert "changed" not in ask("/undo", options=in_place).stderr
    Path("t.csv").replace("o.csv")
    assert given() == {oak: "oak", elm: "elm"}


def test_a_journal_of_format_1_is_read():
    for name, copy in ("table.csv", "t.csv"), ("out.csv.answers", "o.csv.answers"):
        shutil.copyfile(FIXTURES / "answers-1" / name, copy)
    ask()
    assert given() == {5: "dog", 2: "cat"}
