"""A format's table keeps the names in its files apart from those in the code."""

from dataclasses import dataclass
from typing import NamedTuple

import pytest

from labelsieve.io import Part, StoredFormat


class Before(NamedTuple):
    name: str
    crc: int


@dataclass
class After:
    checksum: int
    name: str


def test_renaming_a_class_and_a_field_changes_no_file(tmp_path):
    old = StoredFormat("mark", 1, {"Mark": Part(Before, "name crc")})
    new = StoredFormat("mark", 1, {"Mark": Part(After, "name", crc="checksum")})
    old.write(tmp_path / "old", {"it": old.encoded(Before("a", 7), {})}, {}, compress=False)
    new.write(tmp_path / "new", {"it": new.encoded(After(7, "a"), {})}, {}, compress=False)
    assert (tmp_path / "old").read_bytes() == (tmp_path / "new").read_bytes()
    with new.opened(tmp_path / "old") as (header, read):
        assert new.decoded(header["it"], read) == After(checksum=7, name="a")


def test_a_table_that_misses_a_renamed_field_fails_at_once():
    with pytest.raises(TypeError, match=r"\['checksum', 'crc'\]"):
        Part(After, "name crc")
