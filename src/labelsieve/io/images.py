"""Images in a folder or an archive."""

import base64
import io
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from labelsieve.errors import InputError

IMAGE_NAME = r"(?i)\.(jpe?g|png|gif|bmp|tiff?|webp|p[gpb]m)$"
MAX_IMAGE_BYTES = 2**27  # a file is read whole, and an archive may unpack to any size

_TAR_NAME = r"(?i)\.(tar(\.\w{2,3})?|tgz)$"
_PARTS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_THUMBNAIL = 160  # pixels; larger ones are easier to judge, and make a page heavier


def image_names(source: Path) -> list[str]:
    """The images in a folder or an archive, sorted. Any other file has none."""
    if source.is_dir():
        names = [path.relative_to(source).as_posix() for path in source.rglob("*")]
    elif _is_archive(source):
        names = [name for name, _ in _members(source, set())]
    else:
        return []
    hidden = r"(^|/)(\.|__MACOSX/)"
    return sorted(
        name for name in names if re.search(IMAGE_NAME, name) and not re.search(hidden, name)
    )


def class_places(names: list[str]) -> list[int]:
    """Which part of each path names its class: the first folder in which the paths differ.

    For an image that lies above those folders it is the last part.
    """
    paths = [PurePosixPath(name).parts for name in names]
    folders = [
        [(place, part) for place, part in enumerate(parts[:-1]) if part.lower() not in _PARTS]
        for parts in paths
    ]
    depth = 0
    while len({some[depth][1] for some in folders if len(some) > depth}) == 1:
        depth += 1
    return [
        some[depth][0] if len(some) > depth else len(parts) - 1
        for some, parts in zip(folders, paths, strict=True)
    ]


def class_folders(names: list[str]) -> pl.DataFrame:
    """Each image's `path`, and its `label`."""
    labels = [
        (*PurePosixPath(name).parts[:-1], None)[place]
        for name, place in zip(names, class_places(names), strict=True)
    ]
    if not any(labels):
        raise InputError(
            "The images are not in a folder for each class. Sort them so, or pass a table with "
            "their paths and labels."
        )
    return pl.DataFrame({"path": names, "label": labels})


def image_bytes(source: Path, names: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Each distinct name with its file's content, in the order that is quickest to read."""
    wanted: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        wanted.setdefault(_plain_path(name), []).append(name)
    if source.is_dir():
        paths = (path for path in list(wanted) if Path(source, path).is_file())
        found = ((path, _limited(path, Path(source, path).open("rb"))) for path in paths)  # noqa: SIM115
    elif _is_archive(source):
        found = ((path, content) for path, content in _members(source, set(wanted)) if content)
    else:
        raise InputError(f"{str(source)!r} is not a folder, a .zip or a .tar archive.")
    for path, content in found:
        yield from ((name, content) for name in wanted.pop(path, ()))
    if wanted:
        raise InputError(
            f"{len(wanted):,} of the images are not in {str(source)!r}, such as "
            f"{next(iter(wanted))!r}. Name the folder or archive that holds them with --images."
        )


def _plain_path(name: str) -> str:
    return PurePosixPath(name.strip().replace("\\", "/")).as_posix()


def _is_archive(source: Path) -> bool:
    return source.is_file() and bool(re.search(rf"{_TAR_NAME}|\.zip$", source.name))


def _members(archive: Path, wanted: set[str]) -> Iterator[tuple[str, bytes]]:
    """Every file's name, with its content if it is wanted. Nothing is unpacked to disk."""
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for entry in zipped.infolist():
                    name = _plain_path(entry.filename)
                    yield name, _limited(name, zipped.open(entry)) if name in wanted else b""
        else:
            with tarfile.open(archive, "r|*") as tarred:
                for member in filter(tarfile.TarInfo.isfile, tarred):
                    name = _plain_path(member.name)
                    yield (
                        name,
                        _limited(name, tarred.extractfile(member)) if name in wanted else b"",
                    )
    except InputError:
        raise
    except Exception as error:  # each compression library has an error class of its own
        raise InputError(f"{str(archive)!r} is damaged or cut short: {error}") from error


def _limited(name: str, file: Any) -> bytes:
    with file:
        content = file.read(MAX_IMAGE_BYTES + 1)
    if len(content) > MAX_IMAGE_BYTES:
        raise InputError(f"{name!r} is over the limit of {MAX_IMAGE_BYTES >> 20} MB. Shrink it.")
    return content


def decoded(name: str, content: bytes, least: int) -> Any:
    """An upright RGB image, no larger than it takes for both sides to reach `least` pixels."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content)) as stored:
            stored.draft("RGB", (least, least))
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I;16"):  # converting would turn all above 255 white
                image = image.point(lambda value: value / 256)
            clear = image.convert("RGBA")
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), clear)
            return image.convert("RGB").reduce(max(1, min(image.size) // least))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name!r} cannot be read as an image. Replace or remove it.") from error


class Thumbnails:
    """For some rows, a small copy of the image that each names, as a URL that holds its data."""

    def __init__(self, source: Path, names: Any) -> None:
        self._source, self._names, self.size = source, names, _THUMBNAIL
        self._unpacked: dict[str, Path] = {}

    def __call__(self, rows: Sequence[int]) -> Mapping[int, str]:
        names = self._named(rows)
        if self._unpacked:
            files: Any = ((name, self._unpacked[name].read_bytes()) for name in set(names.values()))
        else:
            files = image_bytes(self._source, names.values()) if names else ()
        drawn = {name: self._drawn(name, content) for name, content in files}
        return {row: drawn[name] for row, name in names.items()}

    def of_rows(self, rows: Any) -> "Thumbnails":
        """For these rows of the table, where a negative one has no image."""
        return Thumbnails(self._source, pl.Series([*self._names, None]).gather(rows))

    def unpack(self, folder: Path) -> None:
        """An archive is too slow to open for each row. The copies are numbered, not named."""
        names = self._named(range(len(self._names)))
        if names and not self._source.is_dir():
            for number, (name, content) in enumerate(image_bytes(self._source, names.values())):
                self._unpacked[name] = folder / str(number)
                self._unpacked[name].write_bytes(content)

    def _named(self, rows: Sequence[int]) -> dict[int, str]:
        names = {row: self._names[row] for row in rows if len(self._names)}
        return {row: name for row, name in names.items() if name and name.strip()}

    def _drawn(self, name: str, content: bytes) -> str:
        image, file = decoded(name, content, self.size), io.BytesIO()
        image.thumbnail((self.size, self.size))
        image.save(file, "JPEG", quality=85)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
