"""What to accept and what to look at, `--explain` and `--shares`."""

import re
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from conftest import blobs, hide, read_rows, refusal, sesam, write_table

from sesam_cli.labelling.review import Triage
from sesam_cli.learners.shares import share_factors

LABEL = ["label", "t.csv", "--target", "label"]
AGAIN = ["label", "o.xlsx", "--target", "label", "-o", "o.xlsx", "--overwrite-input"]


def test_accepted_rows_are_95_percent_right_together_and_fairly_sure_each():
    confidence = np.array([1, 0.99, 0.9, 0.99, 0.85, 0.3])
    accepted, doubtful = Triage.of(confidence, confidence == 1)
    assert (accepted.tolist(), doubtful.tolist()) == ([1, 3, 2], [4, 5])
    assert Triage.of(np.append(np.full(99, 0.999), 0.6), np.zeros(100, bool)).doubtful == [99]


@pytest.fixture
def workbook():
    features, truth = blobs(150, spread=0.5)
    labels = hide(truth, 45)
    labels[0] = 1
    write_table("t.csv", features, labels)
    summary = sesam(*LABEL, "-o", "o.xlsx", "--report", "r.html").stderr
    return openpyxl.load_workbook("o.xlsx"), summary


def test_the_review_sheet_and_the_page_show_the_rows_that_the_summary_names(workbook):
    book, summary = workbook
    data, review = book.worksheets
    numbers = [int(n) for n in re.search(r"run again: (.*)\.", summary)[1].split(", ")]
    header, *lines = review.values
    assert header[:5] == ("row", "to do", "looks like", "your label", "x0")
    assert [line[0] for line in lines] == [*numbers, 2]
    assert lines[-1][1:3] == ("check the label 'c1'", "c0")
    page = Path("r.html").read_text()
    for line in lines:
        assert line[4:] == tuple(cell.value for cell in data[line[0]][:6])
        assert f">{line[4]}<" in page
    colours = [cell.fill.fgColor.rgb for cell in data["H"][1:]]
    assert colours[0] == "FFFFC7CE"
    assert f"{colours.count('FFFFEB9C')} need a look" in summary


def test_a_confidence_that_is_not_calibrated_accepts_no_prediction():
    features, truth = blobs(150, spread=0.5)
    write_table("t.csv", features, hide(truth, 45))
    summary = sesam(*LABEL, "--method", "label_spreading", "-o", "o.xlsx").stderr
    assert "not the chance of being right" in summary and "% right" not in summary
    sheet = openpyxl.load_workbook("o.xlsx").active
    assert max(cell.value for cell in sheet["I"][46:]) > 0.99
    assert {cell.fill.fgColor.rgb for cell in sheet["H"][46:]} == {"FFFFEB9C"}


def test_labels_typed_in_the_review_sheet_find_their_rows_after_a_sort(workbook):
    book, _ = workbook
    data, review = book.worksheets
    review["D2"], review["D12"] = "new", "c0"
    wanted = {review["E2"].value: "new", review["E12"].value: "c0"}
    lines = list(data.values)[:0:-1]
    data.delete_rows(2, len(lines))
    for line in lines:
        data.append(line)
    book.save("o.xlsx")
    for _ in range(2):
        sesam(*AGAIN)
        data, review = openpyxl.load_workbook("o.xlsx").worksheets
        found = {line[0]: line[7] for line in data.values if line[9] == "given"}
        assert len(found) == 46
        assert found.items() >= wanted.items()


def test_a_reviewed_label_whose_row_is_gone_is_not_dropped(workbook):
    book, _ = workbook
    book.worksheets[1]["D2"], book.worksheets[1]["E2"] = "new", 1234
    book.save("o.xlsx")
    assert "'new'" in refusal(*AGAIN)


def test_a_fully_labelled_table_has_an_empty_review_sheet():
    write_table("t.csv", *blobs(spread=0.1))
    sesam(*LABEL, "--save", "m", "--explain", "--report", "r.html", "-o", "o.xlsx")
    assert openpyxl.load_workbook("o.xlsx").worksheets[1].max_row == 1


def test_explain_names_the_runner_up_and_the_most_alike_labelled_row():
    line = np.linspace(0, 1, 61)[:, None] ** [1, 1]
    labels = np.full(61, -1)
    labels[[0, 30, 60]] = 0, 1, 2
    write_table("t.csv", line, labels)
    sesam(*LABEL, "--explain", "-o", "o.csv")
    rows = read_rows(Path("o.csv").read_text())
    columns = "sesam_label", "sesam_runner_up", "sesam_alike_row"
    found = [tuple(rows[n][name] for name in columns) for n in (0, 6, 36, 54)]
    assert found == [("c0", "", ""), ("c0", "c1", "2"), ("c1", "c2", "32"), ("c2", "c1", "62")]
    later = read_rows(sesam("label", "o.csv", "--target", "label").stdout)
    assert {row["sesam_runner_up"] for row in later} == {""}


def test_the_summary_names_the_columns_that_mattered():
    truth = np.arange(200) % 2
    features = np.random.default_rng(0).normal(size=(200, 6)) + np.outer(truth, [0, 0, 6, 0, 0, 0])
    write_table("t.csv", features.round(3), hide(truth, 30))
    assert "mattered most: x2." in sesam(*LABEL).stderr


def test_shares_move_a_boundary_that_the_labels_leave_open():
    rng = np.random.default_rng(0)
    truth = (np.arange(400) % 10 == 0).astype(int)
    labels = np.full(400, -1)
    labels[[0, 10, 1, 2]] = 1, 1, 0, 0
    write_table("t.csv", rng.normal(1.2 * truth[:, None], 1, (400, 3)).round(3), labels)
    for percent in 10, 60:
        rows = read_rows(sesam(*LABEL, "--shares", f"C1={percent}%").stdout)
        assert np.mean([row["sesam_label"] == "c1" for row in rows]) == pytest.approx(
            percent / 100, abs=0.07
        )


def test_a_share_leaves_sure_rows_and_the_other_classes_odds_alone():
    sure = np.eye(3)[np.arange(90) % 3] + 1e-3
    factors = share_factors(sure, "abc", {"a": 0.1})
    assert factors[0] < factors[1] == pytest.approx(factors[2])
    assert np.array_equal((sure * factors).argmax(axis=1), sure.argmax(axis=1))


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        (["c0"], "CLASS=PERCENT"),
        (["c00=5"], "Did you mean 'c0'"),
        (["c0=nan"], "share of 'c0'"),
        (["c0=70", "c1=60"], "130%"),
    ],
)
def test_impossible_shares_are_refused(shares, message):
    features, truth = blobs()
    write_table("t.csv", features, hide(truth, 9))
    assert message in refusal(*LABEL, *(f"--shares={share}" for share in shares))
