"""An audit's folder: what is stored in it, and the formats of `audit.json` and `audit.zip`."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from labelsieve.detect.findings import Findings
from labelsieve.detect.schema import FINDINGS_PARTS
from labelsieve.errors import InputError
from labelsieve.io import (
    OutputKind,
    Part,
    ReadOptions,
    StoredFormat,
    file_digest,
    finish_replacing,
    json_kind,
    replacing_together,
    results_kind,
    write_json,
)
from labelsieve.io.images import image_names
from labelsieve.io.source import TableSource
from labelsieve.review.answer_store import ANSWERS
from labelsieve.review.row_keys import RowKeys

MANIFEST, FITTED = "audit.json", "audit.zip"
RANKED, EVIDENCE, SUMMARY = "ranked.csv", "evidence.csv", "summary.json"
CONSENSUS, ANNOTATORS, REPORT = "consensus.csv", "annotators.csv", "report.html"

VERSION = 4  # of `audit.json`. Versions 1 and 2 stood for an audit that was not stored
_SOURCE = Part(
    TableSource,
    "label id group ignore use proba votes embed images labels options trust_class",
    source="path",
)
_OPTIONS = Part(ReadOptions, "encoding decimal dates sheet")
_PATHS = ("source", "proba", "votes", "images")
_KEYS = Part(RowKeys, "layout hashes names has_named_ids hides_columns")
_FITTED = StoredFormat("audit", 2, FINDINGS_PARTS | {"RowKeys": _KEYS})

STORED_FILES: Mapping[str, OutputKind] = {
    MANIFEST: json_kind("an audit's settings", "version", "source", "seed"),
    FITTED: _FITTED.kind,
}
FILES_FOR_PEOPLE: Mapping[str, OutputKind] = {
    RANKED: results_kind(
        "a ranking", "row,([^,]*,)?given,suggested,p_wrong,flagged,kind(,duplicate_group,.*)?"
    ),
    EVIDENCE: results_kind("a list of nearest rows", "row,.*near_row,.*near_label"),
    CONSENSUS: results_kind("a consensus", "row,([^,]*,)?consensus,confidence,votes,worth"),
    ANNOTATORS: results_kind("a list of annotators", "annotator,votes,accuracy,confusions"),
    SUMMARY: json_kind("an audit's summary", "errors_revealed", "per_class"),
    REPORT: OutputKind.by_opening(
        "an audit's report", r"(?s)<!doctype html>.*<title>Audit of .* · labelsieve</title>"
    ),
}


@dataclass(frozen=True)
class Manifest:
    """What `audit.json` says: which table was audited, and how."""

    source: TableSource  # whose path is "-" also for a table in memory
    seed: int
    filter: str | None = None
    id_column: str | None = None
    # Digests, by what they are of. `rows` has the rows in their order, `population` in any order,
    # `file` is of the table's bytes, and `votes` or `proba` of that file's.
    digests: Mapping[str, str] = field(default_factory=dict)
    is_batch: bool = False  # judged by another audit


class Stored(NamedTuple):
    findings: Findings
    keys: RowKeys
    index: Any  # of a pandas table: its values and its names


def source_digest(path: str | None) -> str:
    """Of a file, or of the names in a folder of images. Anything else has none."""
    if path is None or not (Path(path).is_file() or Path(path).is_dir()):
        return ""
    if Path(path).is_dir():
        return hashlib.sha256(json.dumps(image_names(Path(path))).encode()).hexdigest()
    return file_digest(Path(path))


def protected_files(folder: Path, source: TableSource) -> list[str | Path | None]:
    """An audit's inputs and its own files, which no other command's output may replace."""
    own = [*STORED_FILES, *FILES_FOR_PEOPLE, ANSWERS]
    return [*source.files, *(folder / name for name in own)]


def read_manifest(folder: Path) -> Manifest:
    finish_replacing(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{str(folder)!r} holds no audit. Run `labelsieve audit` with it as --out."
        )
    try:
        fields = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if fields["version"] > VERSION:
            raise InputError(
                f"The audit has format {fields['version']}, and this labelsieve reads up to format "
                f"{VERSION}. Install a newer one."
            )
        fields |= {key: _within(folder, fields[key]) for key in _PATHS}
        fields["options"] = _OPTIONS.built(fields["options"])
        fields["embed"] = [
            _within(folder, name) if (folder / name).exists() else name for name in fields["embed"]
        ]
        fields.setdefault("trust_class", [])  # new in format 4
        source = _SOURCE.built({key: fields[key] for key in _SOURCE.fields})
        optional = (fields.get("filter"), fields.get("id_column"), fields.get("digests", {}))
        return Manifest(source, fields["seed"], *optional, fields.get("is_batch", False))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{str(folder / MANIFEST)!r} is damaged. Run the audit again.") from error


def outputs_in(folder: Path, *others: str) -> dict[Path | None, OutputKind | None]:
    """The stored files and some for people, each with its kind."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file. Name a folder.")
    kinds = {**STORED_FILES, **FILES_FOR_PEOPLE}
    return {folder / name: kinds[name] for name in (*STORED_FILES, *others)}


def results_in(folder: Path) -> list[str]:
    """The files for people that are there, and are our own."""
    return [name for name, kind in FILES_FOR_PEOPLE.items() if kind.is_kind_of(folder / name)]


def stamp(folder: Path) -> str:
    """Changes whenever the folder gets another audit."""
    found = (folder / FITTED).stat() if (folder / FITTED).exists() else None
    return f"{found.st_ino} {found.st_mtime_ns}" if found else ""


@contextmanager
def writing(
    folder: Path, manifest: Manifest, stored: Stored, is_upgrade: bool = False
) -> Iterator[Path]:
    """A place for the files for people. An earlier audit's go, or they would pass for these."""
    with replacing_together(folder, [] if is_upgrade else results_in(folder)) as files:
        _write_stored(files, folder, manifest, stored)
        yield files


def _write_stored(files: Path, folder: Path, manifest: Manifest, stored: Stored) -> None:
    """Paths start from the folder, so that it can move together with the data."""
    source = manifest.source
    fields = dict(_SOURCE.items(source))
    fields |= {key: _from(folder, fields[key]) for key in _PATHS}
    fields["options"] = dict(_OPTIONS.items(source.options))
    fields["embed"] = [
        _from(folder, name) if Path(name).exists() else name for name in source.embed
    ]
    fields |= {"seed": manifest.seed, "filter": manifest.filter, "id_column": manifest.id_column}
    fields["is_batch"] = manifest.is_batch
    write_json(files / MANIFEST, {"version": VERSION, **fields, "digests": manifest.digests})
    arrays: dict[str, bytes] = {}
    parts = {
        "findings": stored.findings.without_cells(),
        "keys": stored.keys,
        "index": stored.index,
    }
    header = {key: _FITTED.encoded(part, arrays) for key, part in parts.items()}
    _FITTED.write(
        files / FITTED, header | {"rows": manifest.digests["rows"]}, arrays, compress=False
    )


def read_stored(folder: Path, manifest: Manifest) -> Stored:
    with _FITTED.opened(folder / FITTED, " Run the audit again.") as (header, read):
        if header["rows"] != manifest.digests["rows"]:
            raise ValueError(f"it is not the one that {MANIFEST} describes")
        stored = Stored(*(_FITTED.decoded(header[k], read) for k in ("findings", "keys", "index")))
        stored.findings.check(len(stored.keys))
        return stored


def read_keys(folder: Path) -> RowKeys:
    with _FITTED.opened(folder / FITTED) as (header, read):
        return _FITTED.decoded(header["keys"], read)


def table_source(manifest: Manifest, data: str | Path | None) -> TableSource:
    """For work that needs the table itself. `data` is where that is now, if it has moved."""
    source = manifest.source if data is None else replace(manifest.source, path=str(data))
    if source.path == "-" or not Path(source.path).exists():
        was = "was not read from a file" if source.path == "-" else f"is not at {source.path!r}"
        raise InputError(f"The audited table {was}. Name its file with --data.")
    return source


def _from(folder: Path, path: str | None) -> str | None:
    if path is None or path == "-":
        return path
    there, here = Path(path).resolve(), folder.resolve()
    return Path(os.path.relpath(there, here) if there.drive == here.drive else there).as_posix()


def _within(folder: Path, path: str | None) -> str | None:
    return path if path is None or path == "-" else str((folder / path).resolve())
