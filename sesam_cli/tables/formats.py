"""Which format a user's file has, by its first bytes."""

import io
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sesam_cli.errors import InputError
from sesam_cli.tables import limits
from sesam_cli.tables.compressed import codec_of
from sesam_cli.tables.parquet import read_parquet
from sesam_cli.tables.sheet import UNKNOWN_FORMAT, Sheet, folded, reading_as
from sesam_cli.tables.text_file import read_text

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")


def read_sheet(
    path: Path, names: Collection[str], encoding: str | None = None, worksheet: str | None = None
) -> Sheet:
    """`names` are columns that should be there. They reveal the header, separator and worksheet."""
    try:
        _check_bytes(path, path.stat().st_size)
        with path.open("rb") as file:
            content = _all_of(path, file)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    content, wanted = _unpacked(path, content), {folded(name) for name in names}
    if content.startswith(b"PK\3\4"):
        from sesam_cli.tables.workbook import read_workbook  # Its libraries are slow to load.

        return read_workbook(path, content, wanted, worksheet)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or path.suffix == ".parquet"):
        return read_parquet(path, content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or password-protected workbook. Save it as plain xlsx.")
    return read_text(path, content, wanted, encoding)


def _unpacked(path: Path, content: bytes) -> bytes:
    """What a compressed file holds. A workbook is a zip too, and stays as it is."""
    if content.startswith(b"PK\3\4"):
        with reading_as(path, "xlsx workbook or zip archive"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) == 1 and names[0].lower().endswith(_TEXT_SUFFIXES):
                return _all_of(path, archive.open(names[0]))
            if not any(name.startswith("xl/workbook") and name.endswith(".xml") for name in names):
                raise InputError(UNKNOWN_FORMAT.format(path))
    if codec := codec_of(content):
        with reading_as(path, f"{codec.title} file"):
            return _all_of(path, codec.open(io.BytesIO(content)))
    return content


def _all_of(path: Path, file: Any) -> bytes:
    """A pipe or a compressed file does not tell its size beforehand."""
    content = io.BytesIO()
    while chunk := file.read(1 << 24):
        _check_bytes(path, content.write(chunk) and content.tell())
    return content.getvalue()


def _check_bytes(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{path} is over {limits.FILE_BYTES / 1e9} GB, which is the limit.")
