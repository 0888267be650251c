"""Compressed files, known by their first bytes: browsers unpack a download and keep its name."""

import re
from importlib import import_module
from typing import IO, NamedTuple


class Codec(NamedTuple):
    title: str
    suffix: str
    start: bytes  # A pattern.
    module: str

    def open(self, file: IO[bytes]) -> IO[bytes]:
        """Its module is imported only now, since Python may have been built without it."""
        return import_module(f"compression.{self.module}").open(file)


CODECS = (
    Codec("gzip", ".gz", rb"\x1f\x8b", "gzip"),
    Codec("bzip2", ".bz2", rb"BZh\d1AY", "bz2"),
    Codec("xz", ".xz", rb"\xfd7zXZ", "lzma"),
    Codec("zstd", ".zst", rb"\x28\xb5\x2f\xfd", "zstd"),
)


def codec_of(start: bytes) -> Codec | None:
    return next((codec for codec in CODECS if re.match(codec.start, start)), None)
