"""Reads another table as an audited one was read."""

from dataclasses import replace
from pathlib import Path

from labelsieve.errors import Notes
from labelsieve.features.labelled import read_as_stored
from labelsieve.io import loose_name
from labelsieve.io.images import image_names
from labelsieve.io.source import TableSource


def as_audited(
    source: TableSource, audited: TableSource, can_embed: bool, note: Notes
) -> TableSource:
    """With the options of the audit, where `source` gives no others."""
    if image_names(Path(audited.path)):  # as in the table that `clean` makes of a folder
        audited = replace(audited, label="label", id="path", images=audited.path)
    source = replace(
        source,
        label=source.label or audited.label,
        id=source.id or audited.id,
        images=source.images or audited.images,
        votes=audited.votes,
    )
    free: set[str] = set()
    if audited.group or audited.ignore or audited.use:
        named = [source.label, source.id, source.group, *source.ignore, *source.use]
        free = set(map(loose_name, _columns_of(source, audited)))
        free -= set(map(loose_name, filter(None, named)))
    group, ignore, use = (
        [name for name in names if name and loose_name(name) in free]
        for names in ([None if source.group else audited.group], audited.ignore, audited.use)
    )
    embed = audited.embed if can_embed and not source.embed else []
    taken = {"group": group, "ignore": ignore, "use": use, "embed": embed}
    if words := [f"--{option} {name}" for option, names in taken.items() for name in names]:
        note(f"As in the audit: {' '.join(words)}.")
    return replace(
        source,
        group=group[0] if group else source.group,
        ignore=[*source.ignore, *ignore],
        use=[*source.use, *use],
        embed=[*source.embed, *embed],
    )


def _columns_of(source: TableSource, audited: TableSource) -> list[str]:
    if source.path == "-":  # it can be read only once
        return [audited.group or "", *audited.ignore, *audited.use]
    return read_as_stored(source).cells.columns
