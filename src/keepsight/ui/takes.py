"""Every leg that was ever tracked, saved as its rows come. Undo finds its tracks here."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.box import Box
from keepsight.core.masks import PackedMask
from keepsight.core.prompts import Prompt
from keepsight.pipeline.merge import MASK, WIDTH, Track
from keepsight.pipeline.sweep import Masks
from keepsight.pipeline.tracks import Tracks
from keepsight.ui.database import Database

#: Of takes that the work no longer uses. A row is 64 bytes.
MAX_SPARE_ROWS = 2_000_000

_SCHEMA = """
create table if not exists takes (
    number integer primary key autoincrement, course, batch, independent, used, met
);
create table if not exists chunks (take integer, start integer, rows blob, primary key (take, start));
create table if not exists masks (number integer primary key autoincrement, take integer, place, bits blob);
create index if not exists masks_by_take on masks (take);
create table if not exists earlier (id integer primary key, rows blob);
"""


class Course(NamedTuple):
    """What a leg's rows depend on, other objects aside. Its end does not count: a shorter leg is a prefix."""

    tracker: str
    id: int
    begin: int
    direction: int
    #: The keyframe's box and clicks, as JSON.
    start: str
    #: A correction's leg is tracked by itself.
    correction: bool = False

    @classmethod
    def of(
        cls, tracker: str, id: int, begin: int, direction: int, box: Box, correction: bool = False
    ) -> Course:
        clicks = [box.points, box.avoid, box.boxed] if isinstance(box, Prompt) else []
        return cls(tracker, id, begin, direction, json.dumps([*map(float, box), *clicks]), correction)


@dataclass(eq=False)
class Take:
    number: int
    course: Course
    #: Takes of one batch were tracked side by side. Batch 0 came from 0.3.0, and is never put in doubt.
    batch: int
    independent: bool
    #: Higher for those that the work used later.
    used: int
    #: By take: the first and the last frame in which the two knew of each other, in the order tracked.
    met: dict[int, tuple[int, int]] = field(default_factory=dict)
    rows: Track = field(default_factory=lambda: np.empty((0, WIDTH)))
    _room: Track = field(default_factory=lambda: np.empty((0, WIDTH)))

    def extend(self, rows: Track) -> None:
        """Arrays that `rows` gave earlier stay as they are."""
        count = len(self.rows)
        if count + len(rows) > len(self._room):
            self._room = np.resize(self.rows, (2 * count + len(rows), WIDTH))
        self._room[count : count + len(rows)] = rows
        self.rows = self._room[: count + len(rows)]


class Takes:
    """The caller keeps two threads from changing it at once. Masks need no such care."""

    def __init__(self, path: Path) -> None:
        self._database = database = Database(path, _SCHEMA, durable=False)
        self.all: dict[int, Take] = {}
        for number, course, batch, independent, used, met in database.read("select * from takes"):
            pairs = {int(other): tuple(frames) for other, frames in json.loads(met).items()}
            self.all[number] = Take(
                number, Course(*json.loads(course)), batch, bool(independent), used, pairs
            )
            chunks = database.read("select rows from chunks where take = ? order by start", [number])
            self.all[number].extend(_unpacked(b"".join(chunk for (chunk,) in chunks)))
        #: Each object's latest rows, whatever keyframes gave them. They stand in where its track is stale.
        self.earlier: Tracks = {id: _unpacked(rows) for id, rows in database.read("select * from earlier")}
        self._saved = dict(self.earlier)

    def begin(self, courses: Iterable[Course], independent: bool, batch: int | None = None) -> list[Take]:
        used, takes = self._next_use(), []
        batch = used if batch is None else batch
        with self._database.writing() as database:
            for course in courses:
                values = [json.dumps(course), batch, independent, used]
                number = database.execute(
                    "insert into takes values (null, ?, ?, ?, ?, '{}')", values
                ).lastrowid
                takes.append(Take(number or 0, course, batch, independent, used))
        self.all |= {take.number: take for take in takes}
        return takes

    def extend(
        self, rows: Mapping[Take, Track], masks: Masks, met: Mapping[Take, dict[int, tuple[int, int]]]
    ) -> None:
        """`masks` has those that the rows name. They get new numbers here."""
        rows = {take: own.copy() for take, own in rows.items() if len(own)}
        with self._database.writing() as database:
            for take, own in rows.items():
                for place in np.flatnonzero(own[:, MASK]):
                    values = _mask_values(masks[int(own[place, MASK])], take.number)
                    own[place, MASK] = database.execute(_ADD_MASK, values).lastrowid
                database.execute(
                    "insert into chunks values (?, ?, ?)", [take.number, len(take.rows), _packed(own)]
                )
            for take, pairs in met.items():
                database.execute(
                    "update takes set met = ? where number = ?", [json.dumps(pairs), take.number]
                )
        for take, own in rows.items():
            take.extend(own)
        for take, pairs in met.items():
            take.met = pairs

    def use(self, takes: Iterable[Take]) -> None:
        """Note that these are the work's, and forget the others that have been out of use the longest."""
        used, spare_rows, dropped = self._next_use(), 0, []
        for take in takes:
            take.used = used
        for take in sorted(self.all.values(), key=lambda take: -take.used):
            spare_rows += len(take.rows) * (take.used < used)
            if take.used < used and (spare_rows > MAX_SPARE_ROWS or not len(take.rows)):
                dropped.append([self.all.pop(take.number).number])
        with self._database.writing() as database:
            kept = [(used, take.number) for take in self.all.values() if take.used == used]
            database.executemany("update takes set used = ? where number = ?", kept)
            for table, column in (("takes", "number"), ("chunks", "take"), ("masks", "take")):
                database.executemany(f"delete from {table} where {column} = ?", dropped)

    def save_earlier(self) -> None:
        with self._database.writing() as database:
            database.executemany(
                "delete from earlier where id = ?", [[id] for id in self._saved.keys() - self.earlier]
            )
            for id, rows in self.earlier.items():
                if id not in self._saved or _packed(rows) != _packed(self._saved[id]):
                    database.execute("replace into earlier values (?, ?)", [id, _packed(rows)])
        self._saved = dict(self.earlier)

    def add_mask(self, mask: PackedMask) -> int:
        with self._database.writing() as database:
            return database.execute(_ADD_MASK, _mask_values(mask, None)).lastrowid or 0

    def mask(self, number: int) -> PackedMask | None:
        for place, bits in self._database.read("select place, bits from masks where number = ?", [number]):
            size, bounds = json.loads(place)
            return PackedMask(tuple(size), tuple(bounds), bits)
        return None

    def close(self) -> None:
        self._database.close()

    def _next_use(self) -> int:
        return 1 + max((take.used for take in self.all.values()), default=0)


_ADD_MASK = "insert into masks values (null, ?, ?, ?)"


def _mask_values(mask: PackedMask, take: int | None) -> tuple[object, ...]:
    return take, json.dumps([mask.size, mask.bounds]), mask.bits


def _packed(rows: Track) -> bytes:
    return rows.astype("<f8").tobytes()


def _unpacked(content: bytes) -> Track:
    return np.frombuffer(content, "<f8").reshape(-1, WIDTH)
