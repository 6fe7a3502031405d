"""Text files as bytes: compression, encoding and line ends."""

import codecs
import gzip
import io
import itertools
import shutil
import sys
import uuid
import zlib
from pathlib import Path
from typing import IO, cast

from abkit.errors import InputError
from abkit.read.table import MAX_LINE_BYTES, Reader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSION = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError)
HEAD = 100_000


def compression(path: Path) -> str:
    return COMPRESSION.get(path.suffix.lower(), "uncompressed")


def _bytes(path: Path) -> IO[bytes]:
    if compression(path) == "zstd":
        return cast(IO[bytes], zstd.open(path))
    return cast(IO[bytes], gzip.open(path)) if compression(path) == "gzip" else path.open("rb")


def _text(path: Path, encoding: str, newline: str | None) -> io.TextIOWrapper:
    with _bytes(path) as file:
        start = file.read(3)
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encoding = "utf-16"
    return io.TextIOWrapper(_bytes(path), "utf-8-sig" if start == codecs.BOM_UTF8 else encoding, newline=newline)


def first_lines(path: Path, encoding: str, label: str) -> list[str]:
    with _text(path, encoding, "") as file:
        lines = [file.readline(MAX_LINE_BYTES), *io.StringIO(file.read(HEAD), newline="")]
    if len(lines[0]) == MAX_LINE_BYTES:
        raise InputError(f"{label}: its first line is over {MAX_LINE_BYTES:,} bytes. Save one row to a line.")
    if any("\0" in line for line in lines[:5]):
        raise UnicodeError
    return lines


def first_line(path: Path) -> bytes:
    with _bytes(path) as file:
        return file.readline(MAX_LINE_BYTES)


def first_character(path: Path, encoding: str) -> str:
    with _text(path, encoding, None) as file:
        return file.read(1000).lstrip()[:1]


def for_engine(path: Path, reader: Reader, skip: int = 0, keep_mark: bool = True) -> Path:
    """The file itself if the engine can read it as it is, or else a scratch copy in UTF-8 with plain line ends.

    zstd is always unpacked here, because the engine reads a cut-off zstd file without complaint. Titles are cut here,
    because its `skip` loses rows after a title with a quote. Python decodes, because the engine needs a download for
    cp1252 and reads no rows from big-endian UTF-16.
    """
    with _text(path, reader.encoding, "") as file:
        file.read(HEAD)
        utf8 = codecs.lookup(file.encoding).name in ("utf-8", "utf-8-sig" if keep_mark else "")
        ready = utf8 and not skip and compression(path) != "zstd" and file.newlines in (None, "\n", "\r\n")
        tail = _tail(path)
        if ready and tail.count(b"\r\n") == (tail.count(b"\n") if file.newlines == "\r\n" else 0):
            return path
    copy = reader.scratch / uuid.uuid4().hex
    with _text(path, reader.encoding, None) as file, copy.open("w", encoding="utf-8", newline="\n") as out:
        for _ in itertools.islice(file, skip):
            pass
        shutil.copyfileobj(file, out)
    return copy


def _tail(path: Path) -> bytes:
    if compression(path) != "uncompressed":
        return b""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - HEAD))
        return file.read().lstrip(b"\n")


def unfinished_line(path: Path) -> str:
    """The last line, if no line end follows it."""
    return _tail(path).rpartition(b"\n")[2].decode(errors="replace").strip(" \r\x1a")
