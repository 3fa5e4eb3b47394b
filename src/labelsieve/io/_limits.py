"""How large an input may be. Each check comes before the work that would run out of memory."""

from labelsieve.errors import InputError

MAX_COLUMNS = 100_000  # each column has a cost of its own, however few the rows
MAX_ROW_CHARACTERS = 2**24  # a row is held whole, so one that never ends would fill the memory
# Of what is held whole.
MAX_ROWS = 5_000_000
MAX_TABLE_GB, MAX_WORKBOOK_GB, MAX_JSON_ARRAY_GB = 16, 4, 1

_IN_PARTS = "Take it in parts, or use `labelsieve learn`, which has none."
_TELLING_BYTES = 2**26  # a smaller part may not be typical of the whole


def check_column_count(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"The table has {count:,} columns or more; the limit is {MAX_COLUMNS:,}. Leave some "
            "out, or save sparse features as svmlight."
        )


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"The table has more than {MAX_ROWS:,} rows, which is the limit. {_IN_PARTS}"
        )


def check_bytes(
    what: str, size: float, share_read: float | None, most_gb: int, advice: str = _IN_PARTS
) -> None:
    """Also where the part that has been read shows that the whole would be far too large."""
    foreseen = size / share_read / 4 if share_read and size > _TELLING_BYTES else 0
    if max(size, foreseen) > most_gb * 1e9:
        raise InputError(f"{what} takes over {most_gb} GB, which is the limit. {advice}")
