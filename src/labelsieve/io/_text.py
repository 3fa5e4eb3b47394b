"""A file or standard input as pieces of text that end at line ends."""

import codecs
import io
import os
import re
import select
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from xopen import xopen

from labelsieve.errors import InputError
from labelsieve.io._limits import MAX_ROW_CHARACTERS
from labelsieve.io._live import IDLE_SECONDS
from labelsieve.io._request import Request

PIECE_BYTES = 2**22  # larger pieces take more memory, and smaller ones more calls

_UNDECODED = re.compile("[\udc80-\udcff]")


def text_pieces(path: Path | None, request: Request) -> Iterator[str]:
    """Yield whole lines. A pipe (or `None`, standard input) yields as soon as any have arrived."""
    decoder = _decoder(request.options.encoding, "surrogateescape" if request.live else "strict")
    unfinished, line, is_skipping = "", 1, False
    for data in _byte_pieces(path, request):
        try:
            text = unfinished + decoder.decode(data, final=not data)
        except UnicodeError as error:
            raise InputError(_undecodable(request, _excerpt(error))) from error
        if is_skipping:
            is_skipping = "\n" not in text
            text = "" if is_skipping else text[text.index("\n") :]
        if text and not (data or text.endswith("\n")):
            text, request.is_cut_short = text + "\n", True
        end = text.rfind("\n") + 1
        unfinished = text[end:]
        if end:
            yield _without_undecoded(text[:end], line, request) if request.live else text[:end]
            line += text.count("\n") if request.live else 0
        if len(unfinished) > MAX_ROW_CHARACTERS:
            reason = (
                f"A line is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. "
                "Put each row on a line of its own."
            )
            request.refuse(line, reason, unfinished)
            unfinished, is_skipping = "", True


def _without_undecoded(text: str, first_line: int, request: Request) -> str:
    if text.isascii() or not _UNDECODED.search(text):
        return text
    lines = text.split("\n")
    for i, line in enumerate(lines):
        if found := _UNDECODED.search(line):
            reason = _undecodable(request, f"line {first_line + i}, character {found.end()}")
            if first_line + i == 1:  # then it is the encoding that is wrong, and not one record
                raise InputError(reason)
            request.refuse(first_line + i, reason, line)
            lines[i] = ""
    return "\n".join(lines)


def _undecodable(request: Request, where: str) -> str:
    return (
        f"The text is not {request.options.encoding} ({where}). Name its encoding, such as "
        "--encoding cp1252 or --encoding utf-16, or save it as UTF-8."
    )


def _decoder(encoding: str, errors: str) -> io.IncrementalNewlineDecoder:
    try:
        name = codecs.lookup(encoding).name
        "".encode(name)  # refuses codecs that are not for text
    except LookupError as error:
        raise InputError(f"{encoding!r} is no encoding. Try utf-8, cp1252 or utf-16.") from error
    decoder = codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)(errors)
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
        with _reporting_damage():
            read = stack.enter_context(_decompressed(raw, path)).read if size else raw.read1
        live = None if os.name == "nt" else request.live  # Windows cannot select on a pipe
        while True:
            while live and not select.select([raw], [], [], IDLE_SECONDS)[0]:
                live.on_idle()
            with _reporting_damage():
                data = read(PIECE_BYTES)
            if not data:
                break
            request.share_read = raw.tell() / size if size else None
            yield data
    yield b""


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each compression library has an error class of its own
        raise InputError(f"The file is damaged or cut short: {error}") from error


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
