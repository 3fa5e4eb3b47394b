"""A file or standard input as pieces of text that end at line ends."""

import codecs
import io
import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from xopen import xopen

from labelsieve.data._request import MAX_ROW_CHARACTERS, Request
from labelsieve.errors import InputError

PIECE_BYTES = 2**22


def text_pieces(path: Path | None, request: Request) -> Iterator[str]:
    """Yield whole lines. A pipe (or `None`, standard input) yields as soon as any have arrived."""
    decoder = _decoder(request.options.encoding)
    unfinished = ""
    for data in _byte_pieces(path, request):
        try:
            text = unfinished + decoder.decode(data, final=not data)
        except UnicodeError as error:
            raise InputError(
                f"The text is not {request.options.encoding} ({_excerpt(error)}). Name its "
                "encoding, such as --encoding cp1252 or --encoding utf-16, or save it as UTF-8."
            ) from error
        end = text.rfind("\n") + 1
        unfinished = text[end:]
        if len(unfinished) > MAX_ROW_CHARACTERS:
            raise InputError(
                f"A line is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. "
                "Put each row on a line of its own."
            )
        if end:
            yield text[:end]
    if unfinished:
        yield unfinished + "\n"


def _decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    try:
        name = codecs.lookup(encoding).name
        "".encode(name)  # refuses codecs that are not for text
    except LookupError as error:
        raise InputError(f"{encoding!r} is no encoding. Try utf-8, cp1252 or utf-16.") from error
    decoder = codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)()
    return io.IncrementalNewlineDecoder(decoder, translate=True)


def _excerpt(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    return f"near {error.object[max(0, error.start - 20) : error.end + 10]!r}"


def _byte_pieces(path: Path | None, request: Request) -> Iterator[bytes]:
    """The decompressed bytes, closed by an empty piece."""
    with ExitStack() as stack:
        raw: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        try:
            read = stack.enter_context(_decompressed(raw, path)).read if size else raw.read1
            while data := read(PIECE_BYTES):
                request.share_read = raw.tell() / size if size else None
                yield data
        except InputError:
            raise
        except Exception as error:  # each compression library has an error class of its own
            raise InputError(f"The file is damaged or cut short: {error}") from error
    yield b""


def _decompressed(raw: Any, path: Path | None) -> Any:
    if path is None or path.suffix.lower() != ".zip":
        return xopen(raw, "rb", threads=0)
    archive = zipfile.ZipFile(raw)
    names = [
        name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
    ]
    if len(names) != 1:
        raise InputError(f"The archive holds {len(names)} files. Unpack it and name the table.")
    return archive.open(names[0])
