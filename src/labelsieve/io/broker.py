"""Redis Streams: entries in as rows, and results out.

A result has the id of the entry that it answers. Redis takes only rising ids, so a result that is
worked out again after a crash is known for a repeat. Each request is sent ahead of when its reply
is needed, so that the broker works while the learner does.
"""

import json
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import polars as pl

from labelsieve.errors import InputError
from labelsieve.io._json import json_frame
from labelsieve.io._live import IDLE_SECONDS
from labelsieve.io._request import LINE, Request
from labelsieve.io._writing import rounded

START = "0-0"

_BATCH = 5000  # entries; more save round trips, and hold up the server for longer
_RESENDABLE_ROWS = 250_000  # more make up for a longer loss on the server, and take more memory
_TIMEOUT_SECONDS = 20  # longer bears a slow server, and is slower to notice a dead one
_ENTRY = "\0entry"
_PASSING = re.compile("^(BUSY |UNBLOCKED )|Link with MASTER is down")
# Adds the batch, unless the stream does not end where the sender thinks.
_ADD = """
local last = '0-0'
if redis.call('EXISTS', KEYS[1]) == 1 then
  local facts = redis.call('XINFO', 'STREAM', KEYS[1])
  for i = 1, #facts, 2 do
    if facts[i] == 'last-generated-id' then last = facts[i + 1] end
  end
end
if last ~= ARGV[1] then return last end
local ids, names, columns = unpack(cjson.decode(ARGV[2]))
local fields = {}
for i = 1, #ids do
  for j = 1, #names do fields[2 * j - 1], fields[2 * j] = names[j], columns[j][i] end
  last = redis.call('XADD', KEYS[1], ids[i], unpack(fields))
end
return last
"""


def is_broker(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("redis://", "rediss://"))


@dataclass(frozen=True)
class Address:
    server: str = field(repr=False)  # it may hold a password
    host: str
    stream: str

    @classmethod
    def of(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            if "@" in url.partition(parts.netloc)[2] or not (parts.hostname and parts.path[1:]):
                raise ValueError
            host = f"{parts.hostname}:{parts.port or 6379}"
        except ValueError:
            raise InputError(
                "Name a Redis stream as redis://host:port/stream, or with a password as "
                "redis://:password@host:port/stream?db=0. In names, write / ? # @ as %2F %3F "
                "%23 %40."
            ) from None
        return cls(parts._replace(path="").geturl(), host, unquote(parts.path[1:]))

    def __str__(self) -> str:
        return f"redis://{self.host}/{self.stream}"


class _Line:
    """A connection with one request under way at a time, which outlasts the broker's restarts."""

    def __init__(
        self,
        address: Address,
        on_idle: Callable[[], None],
        note: Callable[[str], None],
        name: str | None = None,
    ) -> None:
        try:
            import redis
        except ModuleNotFoundError as error:
            raise InputError("Redis needs its client: pip install 'redis[hiredis]'") from error
        self._address, self._on_idle, self._note, self._redis = address, on_idle, note, redis
        settings = {"protocol": 2, "socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": 5}
        try:
            pool: Any = redis.ConnectionPool.from_url(address.server, client_name=name, **settings)
            self._connection = pool.make_connection()
            self._connection.connect()
        except (redis.RedisError, TypeError, ValueError) as error:
            raise InputError(f"{address} cannot be reached: {error}") from None
        self._name, self._is_sent = name, False
        self._request: tuple[tuple[Any, ...], ...] = ()

    def namesakes(self) -> int:
        """The other connections of this name to this database. A dead host's are long idle."""
        clients = []
        self._connection.send_command("CLIENT", "LIST", "TYPE", "normal")
        with suppress(self._redis.ResponseError):  # not every server shows its clients
            clients = self._connection.read_response().decode().splitlines()
        facts = [dict(re.findall(r"(\S+?)=(\S*)", client)) for client in clients]
        own = self._name, int(self._connection.db)
        alike = [one for one in facts if (one["name"], int(one["db"])) == own]
        return max(0, sum(int(one["idle"]) <= _TIMEOUT_SECONDS for one in alike) - 1)

    def send(self, *commands: tuple[Any, ...]) -> None:
        self._request, self._is_sent = commands, True
        try:
            self._send()
        except (self._redis.ConnectionError, self._redis.TimeoutError):
            self._is_sent = False

    def _send(self) -> None:
        self._connection.send_packed_command(self._connection.pack_commands(self._request))

    def reply(self) -> Any:
        """To the last command. All are sent again until answered, so they must bear repeating."""
        has_waited = False
        while True:
            try:
                if not self._is_sent:
                    self._send()
                return [self._connection.read_response() for _ in self._request][-1]
            except self._redis.RedisError as error:
                if not self._will_pass(error):
                    raise InputError(f"Redis refuses {self._address}: {error}") from None
            if not has_waited:
                self._note(f"Redis at {self._address.host} is away. Waiting for it to come back.")
            self.close()
            self._is_sent, has_waited = False, True
            self._on_idle()
            time.sleep(IDLE_SECONDS)

    def _will_pass(self, error: Exception) -> bool:
        """An outage, a failover, or another client's slow script."""
        kinds = self._redis.exceptions
        passing = kinds.ConnectionError, kinds.TimeoutError, kinds.ReadOnlyError
        is_passing = isinstance(error, passing) or _PASSING.search(str(error)) is not None
        return is_passing and not isinstance(error, kinds.AuthenticationError)

    def close(self) -> None:
        self._connection.disconnect()


class StreamReader:
    """A source for `read_blocks`. An entry's fields are a row, unless it has one, of JSON."""

    def __init__(self, address: Address, after: str, passed: int | None, drain: bool) -> None:
        self._address, self._drain = address, drain
        self.last = after  # the id of the last entry read
        # How many entries the stream had been given up to that one, if that is known.
        self.passed = 0 if after == START else passed
        self.lost = 0  # entries that were removed unread, found with the last block
        self._entries = pl.Series(dtype=pl.String)

    def entries_at(self, lines: Any) -> pl.Series:
        """The ids of lines of the last block."""
        return self._entries.gather(lines - 1)

    def __call__(self, request: Request) -> Iterator[pl.DataFrame]:
        assert request.live is not None
        request.columns_may_appear = True
        line = _Line(self._address, request.live.on_idle, request.note)
        try:
            self._ask(line)
            while True:
                reply, facts = line.reply()
                if isinstance(reply, Exception):
                    raise InputError(f"Redis refuses {self._address}: {reply}")
                ids, records = zip(*reply[0][1], strict=True) if reply else ((), ())
                self._count_lost(len(ids), facts, request.note)
                if self._drain and not (ids or self.lost):
                    return
                self.last = ids[-1].decode() if ids else self.last
                self._ask(line)
                self._entries = pl.Series(ids, dtype=pl.Binary).cast(pl.String)
                regular = _regular_frame(records)
                yield _any_frame(records, request) if regular is None else regular
        finally:
            line.close()

    def _ask(self, line: _Line) -> None:
        """For a batch, and the stream's counts at that same moment. A transaction cannot wait."""
        after = "STREAMS", self._address.stream, self.last
        waiting = ("XREAD", "COUNT", 1, "BLOCK", int(1000 * IDLE_SECONDS), *after)
        line.send(
            *([] if self._drain else [waiting]),
            ("MULTI",),
            ("XREAD", "COUNT", _BATCH, *after),
            ("XINFO", "STREAM", self._address.stream),
            ("EXEC",),
        )

    def _count_lost(self, read: int, reply: Any, note: Callable[[str], None]) -> None:
        """Redis 7 counts all entries ever added, so those neither read nor waiting are lost."""
        self.lost = 0
        if isinstance(reply, Exception):  # the stream does not exist, or not yet
            self.passed = 0
            return
        facts = dict(zip(reply[::2], reply[1::2], strict=True))
        added, first = facts.get(b"entries-added"), facts[b"first-entry"]
        is_past_last = not first or entry_order(first[0].decode()) > entry_order(self.last)
        passed = None if self.passed is None or added is None else self.passed + read
        if added is not None and read < _BATCH:
            self.passed = added
        elif added is not None and is_past_last:
            self.passed = added - facts[b"length"] + read
        else:
            self.passed = passed
        if passed is not None and self.passed is not None:
            self.lost = max(0, self.passed - passed)
        advice = "Trim it less, or let the learner keep up."
        if self.lost:
            note(
                f"{self.lost:,} entries were removed from {self._address} before they were read, "
                f"so they have no results. {advice}"
            )
        elif passed is None and read and is_past_last and self.last != START:
            note(f"{self._address} was trimmed, perhaps of entries not yet read. {advice}")


def _regular_frame(records: tuple[list[bytes], ...]) -> pl.DataFrame | None:
    """For entries that all have the same several fields, of valid text."""
    names = records[0][::2] if records else []
    cells, step = list(chain.from_iterable(records)), 2 * len(names)
    if len(names) < 2 or set(map(len, records)) != {step} or cells[::2] != names * len(records):
        return None
    try:
        columns = [
            pl.Series(name.decode(), cells[2 * i + 1 :: step], pl.Binary).cast(pl.String)
            for i, name in enumerate(names)
        ]
        return pl.DataFrame([*columns, pl.int_range(1, len(records) + 1, eager=True).alias(LINE)])
    except (UnicodeError, pl.exceptions.PolarsError):
        return None


def _any_frame(records: tuple[list[bytes], ...], request: Request) -> pl.DataFrame:
    lines = []
    for line, record in enumerate(records, 1):
        try:
            texts = [cell.decode() for cell in record]
        except UnicodeError:
            request.refuse(line, f"Line {line} is not UTF-8.", repr(record))
            texts = ["", ""]
        fields = dict(zip(texts[::2], texts[1::2], strict=True)) if len(texts) > 2 else None
        lines.append(texts[1].replace("\n", " ") if fields is None else json.dumps(fields))
    return json_frame("".join(f"{text}\n" for text in lines), 1, request)


@dataclass
class Published:
    """The latest results, which are sent again if the broker restarts without them."""

    stream: str
    frames: list[pl.DataFrame] = field(default_factory=list)
    forgotten: str = START  # the id of the last result that is no longer among them


class StreamWriter:
    def __init__(
        self,
        address: Address,
        published: Published,
        on_idle: Callable[[], None],
        note: Callable[[str], None],
    ) -> None:
        self._address, self._published, self._note = address, published, note
        # The name is a lock that ends with the connection, and is taken again with a new one.
        name = f"labelsieve-writes-{zlib.crc32(address.stream.encode()):08x}"
        self._line = _Line(address, on_idle, note, name)
        if self._line.namesakes():
            self.close()
            raise InputError(
                f"Another learner is writing {address}. Stop it first, or name another --out."
            )
        self._send("", None)
        self.last: str = self._line.reply().decode()  # where the stream is known to end
        self._is_sending = False

    def add(self, results: pl.DataFrame, entries: pl.Series) -> None:
        self._published.frames.append(results.with_columns(entries.alias(_ENTRY)))

    def publish(self, wait: bool = False) -> None:
        """Send what the stream lacks. With nothing to send, this still finds what it has lost."""
        while True:
            if self._is_sending:
                self.last, self._is_sending = self._line.reply().decode(), False
            if entry_order(self.last) < entry_order(self._published.forgotten):
                self._note(
                    f"{self._address} has lost results up to entry {self._published.forgotten}, "
                    "which are too old to send again. Run Redis with appendonly yes."
                )
            unsent = self._unsent()
            if wait and unsent is None:
                return
            self._forget_oldest()
            self._send(self.last, unsent)
            self._is_sending = True
            if not wait and (unsent is None or len(unsent) <= _BATCH):
                return

    def close(self) -> None:
        self._line.close()

    def _unsent(self) -> pl.DataFrame | None:
        frames, last = self._published.frames, entry_order(self.last)
        first = len(frames)
        while first and entry_order(frames[first - 1][_ENTRY][-1]) > last:
            first -= 1
        if first == len(frames):
            return None
        unsent = pl.concat(frames[first:], how="diagonal_relaxed")
        if entry_order(unsent[_ENTRY][0]) <= last:
            unsent = unsent.filter([entry_order(entry) > last for entry in unsent[_ENTRY]])
        return unsent

    def _forget_oldest(self) -> None:
        frames = self._published.frames
        # A slow stream's frames have a row or two each. Merging equals keeps them few.
        while len(frames) > 2 and len(frames[-3]) <= min(2 * len(frames[-2]), _BATCH // 2):
            frames[-3:-1] = [pl.concat(frames[-3:-1], how="diagonal_relaxed", rechunk=True)]
        while sum(map(len, frames[1:])) >= _RESENDABLE_ROWS:
            if entry_order(frames[0][_ENTRY][-1]) > entry_order(self.last):
                return
            self._published.forgotten = frames.pop(0)[_ENTRY][-1]

    def _send(self, after: str, results: pl.DataFrame | None) -> None:
        columns: dict[str, list[str]] = {_ENTRY: []}
        if results is not None:
            texts = rounded(results.head(_BATCH)).cast(pl.String).fill_null("")
            columns = texts.to_dict(as_series=False)
        batch = json.dumps([columns.pop(_ENTRY), list(columns), list(columns.values())])
        self._line.send(("EVAL", _ADD, 1, self._address.stream, after, batch))


def entry_order(entry: str) -> tuple[int, ...]:
    return tuple(map(int, entry.split("-")))
