"""Reading and writing users' tables."""

import csv
import datetime
import io
import re
import zipfile
from compression import bz2, gzip, lzma, zstd
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import refusal, sesam
from hypothesis import given
from hypothesis import strategies as st

from sesam_cli.errors import InputError
from sesam_cli.features.user_data import Reading, read_user_data
from sesam_cli.tables import cells, dates, limits

CLEAN = [
    ["size", "price", "soil", "day", "label"],
    ["1.5", "1200.5", "clay", "2024-01-13", "maçã"],
    ["-2.25", "950", "sand", "2024-02-01", "pêra"],
    ["3", "2300.25", "clay", "2024-03-05", ""],
    ["0.5", "15000", "sand", "2024-03-25", "maçã"],
    ["7.75", "80.5", "loam", "2024-04-02", ""],
    ["4", "1000", "loam", "2024-12-31", ""],
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def changed(change, *columns):
    body = [
        [change(cell) if i in columns else cell for i, cell in enumerate(row)] for row in CLEAN[1:]
    ]
    return [CLEAN[0], *body]


def read(content, name="t.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_user_data(Path(name), Reading("label", **options))


def european(cell):
    return f"{float(cell):,g}".translate(str.maketrans(",.", ".,"))


def dated(form):
    return changed(lambda cell: datetime.date.fromisoformat(cell).strftime(form), 3)


SAVED_DIFFERENTLY = {
    "cp1252": as_csv(CLEAN).encode("cp1252"),
    "utf-16 and tabs": as_csv(CLEAN, delimiter="\t").encode("utf-16"),
    "byte-order mark": as_csv(CLEAN).encode("utf-8-sig"),
    "old Mac line ends": as_csv(CLEAN, lineterminator="\r"),
    "all quoted": as_csv(CLEAN, quoting=csv.QUOTE_ALL),
    "sep line": "sep=|\n" + as_csv(CLEAN, delimiter="|"),
    "decimal commas": as_csv(changed(european, 0, 1), delimiter=";"),
    "currency": as_csv(changed(lambda cell: f"${float(cell):,.2f}", 1)),
    "trailing minus": as_csv(changed(lambda cell: cell[1:] + "-" if "-" in cell else cell, 0)),
    "units in cells": as_csv(changed(lambda cell: f"{cell} kg".replace("-", "−"), 0)),
    "padding and capitals": as_csv(
        [[f" {c.upper()} " for c in CLEAN[0]], *changed(str.upper, 2)[1:]]
    ),
    "day first": as_csv(dated("%d/%m/%Y")),
    "month first": as_csv(dated("%m/%d/%y")),
    "month names": as_csv(dated("%d-%b-%Y")),
    "dates as numbers": as_csv([["size", "price", "soil", "date", "label"], *dated("%Y%m%d")[1:]]),
    "a full stop and wide letters": as_csv(CLEAN)
    .replace("clay", "Clay.", 1)
    .replace("sand", "ｓａｎｄ", 1),
    "padded with NUL": as_csv(CLEAN).replace("clay", "clay\0\0"),
    "in a code fence": f"```csv\n{as_csv(CLEAN)}```\n",
    "titles": as_csv([["label"], ["Made by", "us"], [], *CLEAN]),
    "units row": as_csv([CLEAN[0], ["cm", "EUR", "-", "", "(kind)"], *CLEAN[1:]]),
    "empty rows": as_csv([*CLEAN[:3], [], [""] * 5, *CLEAN[3:]]),
    "repeated header": as_csv([*CLEAN[:3], CLEAN[0], *CLEAN[3:]]),
    "total and note": as_csv([*CLEAN, ["Total", "20531.25"], [], ["Source: our own count"]]),
    "total under label": as_csv([*CLEAN, ["14.5", "20531.25", "", "", "TOTAL"]]),
    "bare sums": as_csv([*CLEAN, ["14.5", "20531.25"]]),
    "row numbers": as_csv([[str(i or ""), *row] for i, row in enumerate(CLEAN)]),
    "a remark at the side": as_csv([[*row, "ask" * (i == 2)] for i, row in enumerate(CLEAN)]),
    "trailing separators": as_csv([[*row, "", ""] for row in CLEAN]),
}


@pytest.mark.parametrize("way", SAVED_DIFFERENTLY)
def test_a_file_as_people_save_it_reads_like_the_clean_one(way):
    clean, other = read(as_csv(CLEAN)), read(SAVED_DIFFERENTLY[way])
    assert clean.features.matrix[0].tolist() == [1.5, 1200.5, 1, 0, 0, 19735]
    np.testing.assert_array_equal(other.features.matrix, clean.features.matrix)
    assert other.target.labels.tolist() == [0, 1, -1, 0, -1, -1]
    assert other.target.classes == ("maçã", "pêra")


@pytest.mark.parametrize(
    ("text", "mark", "expected"),
    [
        ("1,234", ".", 1234), ("1,234", ",", 1.234), ("1 234,5", ",", 1234.5),
        ("(12.5)", ".", -12.5),
        ("1'000", ".", 1000), ("45%", ".", 45), ("1,23,456", ".", 123456), ("2e-3", ".", 0.002),
        ("#N/A", ".", np.nan), ("inf", ".", np.nan), ("1.2.3", ".", np.nan),
    ],
)  # fmt: skip
def test_numbers(text, mark, expected):
    np.testing.assert_equal(cells.to_numbers(pa.array([text]), mark)[0], expected)


def test_spellings_of_one_class_are_joined_and_reported():
    data = read("a,label\n1,Oak\n5,oak \n2,Oak\n9,ash\n4,n/a\n", unlabelled=["N/A"])
    assert (data.target.classes, data.target.labels.tolist()) == (("ash", "Oak"), [1, 1, 1, 0, -1])
    assert "'Oak', 'oak '" in data.notes()[0]


def test_a_category_named_like_a_total_is_data():
    rows = "".join(f"{i * 1.5},{'total' if i % 2 else 'partial'},\n" for i in range(8))
    assert len(read(f"a,loss,label\n1,total,x\n2,partial,y\n{rows}").target.labels) == 10


def test_a_column_filled_in_only_with_the_label_is_left_out():
    data = read("a,remark,label\n1,bad,x\n2,bad,x\n7,good,y\n8,good,y\n3,,\n9,,\n")
    assert list(data.features.left_out) == ["remark"]


def label(source, output):
    sesam("label", source, "--target", "label", "-o", output)


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=6, max_size=6)
)
def test_every_cell_comes_back_as_it_was(notes):
    rows = [[*row, note] for row, note in zip(CLEAN, ["note", *notes], strict=True)]
    Path("t.csv").write_bytes(as_csv(rows, delimiter=";").encode())
    sesam(
        "label", "t.csv", "--target", "label", "--ignore", "note", "--method", "orig", "-o", "o.csv"
    )
    with Path("o.csv").open(newline="", encoding="utf-8") as file:
        assert [row[:-4] for row in csv.reader(file, delimiter=";")] == rows


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16", "utf-8-sig", "utf-8"])
def test_a_text_file_comes_back_in_its_own_encoding(encoding):
    Path("t.csv").write_bytes("a;label\r\n1;сухой\r\n9;мокрый\r\n2;\r\n".encode(encoding))
    label("t.csv", "o.csv")
    header = "a;label;sesam_label;sesam_confidence;sesam_source;sesam_original (label)\r\n"
    assert Path("o.csv").read_bytes().startswith(f"{header}1;сухой;сухой;1;given".encode(encoding))


def test_text_stays_text_in_a_workbook():
    rows = changed(lambda cell: cell and f"={cell}()", 2, 4)
    Path("t.csv").write_text(
        as_csv([[*row, code] for row, code in zip(rows, ["code", *["007"] * 6], strict=True)])
    )
    label("t.csv", "o.xlsx")
    first = openpyxl.load_workbook("o.xlsx").active[2]
    assert [cell.value for cell in first[:7]] == [
        1.5,
        1200.5,
        "=clay()",
        datetime.datetime(2024, 1, 13),
        "=maçã()",
        "007",
        "=maçã()",
    ]
    assert "f" not in {cell.data_type for cell in first}


def test_a_workbook_keeps_its_other_sheets_formats_and_formulas():
    book = openpyxl.Workbook()
    book.active["A1"] = "=1+1"
    page = book.create_sheet("rows")
    page.append(["A title"])
    page.append(CLEAN[0])
    for size, price, soil, day, name in CLEAN[1:]:
        page.append(
            [float(size), float(price), soil, datetime.datetime.fromisoformat(day), name or None]
        )
    page["B3"].number_format = "0.000"
    page["F3"] = '=IF(1, "")'
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("t.xlsx", "w") as computed:
        for name in plain.namelist():  # Store the formula's result, as Excel does.
            computed.writestr(
                name, re.sub(rb"1\+1</f><v[^c]*</c", b"1+1</f><v>2</v></c", plain.read(name))
            )
        computed.writestr("xl/media/picture.png", b"kept")
    found = read_user_data(Path("t.xlsx"), Reading("label")).features.matrix
    np.testing.assert_array_equal(found, read(as_csv(CLEAN)).features.matrix)
    label("t.xlsx", "o.xlsx")
    assert openpyxl.load_workbook("o.xlsx", data_only=True).active["A1"].value == 2
    assert zipfile.ZipFile("o.xlsx").read("xl/media/picture.png") == b"kept"
    result = openpyxl.load_workbook("o.xlsx")
    assert (result.active["A1"].value, result["rows"]["B3"].number_format) == ("=1+1", "0.000")
    assert [row[:6] for row in result["rows"].values] == list(page.values)
    assert [cell.value for cell in result["rows"]["I"][1:5]] == [
        "sesam_source",
        "given",
        "given",
        "predicted",
    ]


def test_parquet_keeps_its_types():
    table = pa.table(
        {
            "a": pa.array([1, 2, 8, 9, None], pa.int8()),
            "b": [0.1, 0.2, 0.9, 0.8, 0.15],
            "tags": [[1], [], None, [2, 3], [4]],
            "label": [1.0, float("nan"), 2.0, None, None],
        }
    )
    pq.write_table(table, "t.parquet")
    label("t.parquet", "o.parquet")
    result = pq.read_table("o.parquet")
    assert result.select(range(3)).equals(table.select(range(3)))
    assert result["sesam_label"].to_pylist()[:4] == ["1", "1", "2", "2"]


@pytest.mark.parametrize("middle", ["m.tsv", "m.xlsx", "m.parquet"])
def test_any_format_converts_to_any_other(middle):
    Path("t.csv").write_text(as_csv(CLEAN))
    label("t.csv", middle)
    label(middle, "o.csv")
    with Path("o.csv").open(newline="") as file:
        assert [row[:-4] for row in csv.reader(file)] == CLEAN


def test_bombs_and_oversized_tables_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 10**6)
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2 * 10**6))
    assert "unzips to over" in refusal("label", "bomb.xlsx", "--target", "label")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "label", 1
    book.save("corner.xlsx")
    assert "which is the limit" in refusal("label", "corner.xlsx", "--target", "label")
    Path("long.csv").write_text("a,label\n" + "1,\n" * 2_001_000)
    assert "2,000,000 rows" in refusal("label", "long.csv", "--target", "label")


def test_whole_numbers_are_one_label_with_or_without_a_decimal_zero():
    Path("t.csv").write_text("x,label\n1,1.0\n1.5,1\n5,1.10\n9,1.1\n2,-1.0\n8,\n")
    target = read_user_data(Path("t.csv"), Reading("label", unlabelled=["-1"])).target
    assert target.classes == ("1.0", "1.1", "1.10")
    assert target.labels.tolist() == [0, 0, 2, 1, -1, -1]


def test_lines_above_the_header_come_back_as_they_were():
    top = "sep=;\r\nOrchard survey\r\n\r\n"
    Path("t.csv").write_bytes((top + as_csv(CLEAN, delimiter=";")).encode())
    sesam("label", "t.csv", "--target", "label", "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(f"{top}size;price".encode())


def zipped(content, name="t.csv"):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        archive.writestr(name, content)
    return result.getvalue()


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, zipped, zstd.compress],
)
def test_a_compressed_table_reads_like_the_plain_one(pack, monkeypatch):
    packed = pack(as_csv(CLEAN).encode())
    np.testing.assert_array_equal(read(packed).features.matrix, read(as_csv(CLEAN)).features.matrix)
    with pytest.raises(InputError, match="not a readable"):
        read(packed[:-30])
    monkeypatch.setattr(limits, "FILE_BYTES", 10**4)
    with pytest.raises(InputError, match="which is the limit"):
        read(pack(b"a,label\n" + b"1,x\n" * 2600))


@pytest.mark.parametrize("content", [zipped(b"", "X.npy"), b"\x89HDF\r\n\x1a\n\0\0\x81"])
def test_an_unknown_format_is_called_that(content):
    with pytest.raises(InputError, match="unknown format"):
        read(content)


def test_readings_past_a_limit_keep_their_place_among_numbers():
    Path("t.csv").write_text(
        "lead,band,label\n<0.5,<=50,a\n0.5,>50,b\n7,<=50,\n< 0.5,>50,\n>9,>50,\n9,<=50,\n"
    )
    features = read_user_data(Path("t.csv"), Reading("label")).features
    assert [block.kind for block in features.blocks] == ["number", "category"]
    lead = features.matrix[:, 0]
    np.testing.assert_allclose(lead, [0.5, 0.5, 7, 0.5, 9, 9], rtol=0.01)
    assert lead[0] == lead[3] < lead[1] < lead[5] < lead[4]


def test_durations_may_pass_a_day():
    days = dates.to_days(pa.array(["6:00", "36:00:00", "240:36", "30:99", ""]), "dmy")
    np.testing.assert_allclose(days, [0.25, 1.5, 10.025, np.nan, np.nan])


def test_a_row_of_dashes_is_not_data():
    Path("t.csv").write_text(as_csv([CLEAN[0], ["-", "[-]", "", "---", "---"], *CLEAN[1:]]))
    data = read_user_data(Path("t.csv"), Reading("label"))
    assert data.table.rows.tolist() == [2, 3, 4, 5, 6, 7]
    assert data.target.classes == ("maçã", "pêra")
