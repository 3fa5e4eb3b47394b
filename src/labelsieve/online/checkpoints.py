"""A learner in a file, with whatever else a job must keep in step with it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from labelsieve.errors import InputError
from labelsieve.io import Part
from labelsieve.online.schema import INNER_LEARNERS, SETTINGS, checkpoint_format

Kind = TypeVar("Kind", bound=type)

# In a folder of state. The second is the checkpoint before the first.
LATEST, PREVIOUS = "checkpoint", "checkpoint.previous"

KINDS: dict[str, Any] = {}  # the class of each kind in `SETTINGS`


def stored_as(name: str) -> Callable[[Kind], Kind]:
    """Marks a class as the one that checkpoints call `name`."""

    def register(kind: Kind) -> Kind:
        KINDS[name] = kind
        return kind

    return register


def checkpoint_in(folder: Path) -> Path | None:
    """The previous one, if the latest was removed or a crash came as they were swapped."""
    return next((folder / name for name in (LATEST, PREVIOUS) if (folder / name).exists()), None)


def write_checkpoint(
    path: Path, learner: Any, job: Any = None, parts: Mapping[str, Part] | None = None
) -> None:
    stored, files = checkpoint_format(parts), dict[str, bytes]()
    header = {
        "learner": stored.encoded(described(learner), files),
        "job": stored.encoded(job, files),
    }
    stored.write(path, header, files, compress=False)  # deflating would take most of the time


def read_checkpoint(path: Path, parts: Mapping[str, Part] | None = None) -> tuple[Any, Any]:
    """The learner and, if its `parts` are given, the job, which checks itself against that."""
    advice = ""
    if path.is_dir():
        if (found := checkpoint_in(path)) is None:
            raise InputError(f"{str(path)!r} holds no checkpoint. `learn --state` writes them.")
        if found.name == LATEST and (path / PREVIOUS).exists():
            advice = f" Remove it to go on from the last good one, {PREVIOUS!r}."
        path = found
    stored = checkpoint_format(parts)
    with stored.opened(path, advice) as (header, read):
        learner = _rebuilt(stored.decoded(header["learner"], read))
        job = stored.decoded(header["job"], read) if parts else None
        if job is not None:
            job.check(len(learner.classes_in_order))
        return learner, job


def described(learner: Any) -> dict[str, Any]:
    name = next((name for name, kind in KINDS.items() if kind is type(learner)), None)
    if name is None:
        raise InputError(
            f"A {type(learner).__name__} cannot be saved, since only labelsieve's own learners "
            "keep all they know in plain arrays."
        )
    settings = {key: getattr(learner, argument) for key, argument in SETTINGS[name].items()}
    inner = {key: described(settings.pop(key)) for key in INNER_LEARNERS if key in settings}
    return {
        "kind": name,
        "settings": settings,
        "inner": inner,
        "announced": learner._announced,
        "array_width": learner._array_width,
        "learned": learner._learned(),
    }


def _rebuilt(description: dict[str, Any]) -> Any:
    name, inner = description["kind"], description["inner"]
    settings = description["settings"] | {key: _rebuilt(one) for key, one in inner.items()}
    learner = KINDS[name](**{SETTINGS[name][key]: value for key, value in settings.items()})
    learner._announced = list(description["announced"])
    learner._array_width = description.get("array_width")  # format 1 has none
    learner._restore(description["learned"])
    return learner
