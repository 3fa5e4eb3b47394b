"""A copy of a folder or archive of images, with some moved to another class's folder."""

from itertools import count
from pathlib import Path, PurePosixPath

from labelsieve.errors import InputError
from labelsieve.io._writing import replacing
from labelsieve.io.images import class_places, image_bytes
from labelsieve.io.rewriting._edits import BLANK, DROP, Edits


def write_edited_folder(source: Path, out: Path, names: list[str], edits: Edits) -> None:
    """An image of no class lies beside the classes' folders."""
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{str(out)!r} is inside the audited folder. Name one beside it.")
    paths, places = [PurePosixPath(name) for name in names], class_places(names)
    if any(path.is_absolute() or ".." in path.parts or "\\" in str(path) for path in paths):
        raise InputError("The archive has paths that lead out of it. Give --out the ending .csv.")
    new = {name: paths[row] for row, name in enumerate(names) if row not in edits}
    taken = {name.casefold() for name in new}  # as some file systems compare them
    for row, donor in edits.items():
        if donor == DROP:
            continue
        above, below = paths[row].parts[: places[row]], paths[row].parts[places[row] + 1 : -1]
        within = () if donor == BLANK else (paths[donor].parts[places[donor]], *below)
        first = PurePosixPath(*above, *within, paths[row].name)
        choices = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
        new[names[row]] = next(path for path in choices if str(path).casefold() not in taken)
        taken.add(str(new[names[row]]).casefold())
    with replacing(out) as temporary:
        temporary.mkdir()
        for name, content in image_bytes(source, new):
            (temporary / new[name]).parent.mkdir(parents=True, exist_ok=True)
            with (temporary / new[name]).open("xb") as file:
                file.write(content)
