"""All that the user decided, and the history of it. Tracks follow from this.

The document is a map of named cells, and an edit sets a few of them. So edits from two tabs clash only in a
cell that both set, and one can be undone without the later ones.
"""

import json
from collections import defaultdict
from copy import replace
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from keepsight.ui.database import Database

MAX_STEPS = 1000
SETTINGS = {"tracker": "default", "backward": False, "independent": False}

#: By name: a setting's, `label/ID` or `key/ID/FRAME`. Values are JSON, and None is an empty cell.
type Cells = dict[str, Any]

_SCHEMA = """
create table if not exists cells (name text primary key, value text);
create table if not exists steps (number integer primary key, step text);
"""


class Edit(NamedTuple):
    title: str
    cells: Cells
    #: Where to look to see it.
    id: int | None = None
    frame: int | None = None
    #: Whether it carries on the tab's last step if that set the same cells, as typing does.
    continues: bool = False


@dataclass(frozen=True)
class Step:
    number: int
    tab: str
    title: str
    #: Each cell's value before and after.
    changes: dict[str, list[Any]]
    id: int | None
    frame: int | None
    #: While it is undone: the tab that undid it, and the order in which that happened.
    undone_by: str = ""
    undone_at: int = 0


class Work:
    """The document at one moment. It never changes."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.settings = {name: cells.get(name, default) for name, default in SETTINGS.items()}

    @cached_property
    def objects(self) -> dict[int, dict[int, dict[str, Any]]]:
        """Keyframes by id and frame, in order. An object exists for as long as it has a box."""
        objects: defaultdict[int, dict[int, dict[str, Any]]] = defaultdict(dict)
        keys = (name.split("/") for name in self.cells if name.startswith("key/"))
        for id, frame in sorted((int(id), int(frame)) for _, id, frame in keys):
            objects[id][frame] = self.cells[key_cell(id, frame)]
        return {id: own for id, own in objects.items() if any(key["box"] for key in own.values())}

    def label(self, id: int) -> str:
        return self.cells.get(label_cell(id), "")


def key_cell(id: int, frame: int) -> str:
    return f"key/{id}/{frame}"


def label_cell(id: int) -> str:
    return f"label/{id}"


class Document:
    """A change is on disk before it shows in `work`. Only one thread may change it at a time."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA, durable=True)
        cells, steps = (
            self._database.read(f"select * from {table} order by 1") for table in ("cells", "steps")
        )
        self.work = Work({name: json.loads(value) for name, value in cells})
        #: Rises with every change.
        self.revision = 0
        self._steps = {number: Step(**json.loads(step)) for number, step in steps}

    @property
    def is_new(self) -> bool:
        return not (self.work.cells or self._steps)

    def start_from(self, cells: Cells) -> None:
        """Set cells that no undo takes away."""
        self._commit(cells, [], [])

    def apply(self, tab: str, edit: Edit) -> None:
        changes = {name: [self.work.cells.get(name), value] for name, value in edit.cells.items()}
        changes = {name: pair for name, pair in changes.items() if pair[0] != pair[1]}
        if not changes:
            return
        number = max(self._steps, default=0) + 1
        last = self._steps.get(number - 1)
        if (
            edit.continues
            and last
            and (last.tab, last.undone_at, last.changes.keys()) == (tab, 0, changes.keys())
        ):
            number, changes = (
                last.number,
                {name: [last.changes[name][0], edit.cells[name]] for name in changes},
            )
        forgotten = [old.number for old in self._steps.values() if _is_dropped(old, tab)]
        forgotten += [old for old in self._steps if old <= number - MAX_STEPS]
        self._commit(edit.cells, [Step(number, tab, edit.title, changes, edit.id, edit.frame)], forgotten)

    def next_step(self, tab: str, undo: bool) -> Step | None:
        """What undo or redo would act on: this tab's own steps first, and then anyone's."""
        steps = [step for step in self._steps.values() if bool(step.undone_at) != undo]
        if undo:
            steps.sort(key=lambda step: (step.tab == tab, step.number), reverse=True)
        else:
            steps.sort(key=lambda step: (step.undone_by == tab, step.undone_at), reverse=True)
        return next((step for step in steps if self._reversal(step)), None)

    def travel(self, tab: str, undo: bool) -> Step | None:
        if step := self.next_step(tab, undo):
            order = max(other.undone_at for other in self._steps.values()) + 1
            marked = replace(step, undone_by=tab * undo, undone_at=order * undo)
            self._commit(self._reversal(step), [marked], [])
        return step

    def free_id(self, tab: str) -> int:
        """One that no undo or redo can bring back, once this tab has made an edit."""
        remembered = (step.changes for step in self._steps.values() if not _is_dropped(step, tab))
        return 1 + max(
            (int(name.split("/")[1]) for name in chain(self.work.cells, *remembered) if "/" in name),
            default=0,
        )

    def close(self) -> None:
        self._database.close()

    def _reversal(self, step: Step) -> Cells:
        """Cells that a later edit has set stay as they are."""
        side = int(not step.undone_at)
        return {
            name: pair[1 - side]
            for name, pair in step.changes.items()
            if self.work.cells.get(name) == pair[side]
        }

    def _commit(self, cells: Cells, steps: list[Step], forgotten: list[int]) -> None:
        with self._database.writing() as database:
            for name, value in cells.items():
                if value is None:
                    database.execute("delete from cells where name = ?", [name])
                else:
                    database.execute("replace into cells values (?, ?)", [name, json.dumps(value)])
            database.executemany("delete from steps where number = ?", [[number] for number in forgotten])
            database.executemany(
                "replace into steps values (?, ?)", [(s.number, json.dumps(asdict(s))) for s in steps]
            )
        kept = {number: step for number, step in self._steps.items() if number not in forgotten}
        self._steps = kept | {step.number: step for step in steps}
        self.work = Work(
            {name: value for name, value in (self.work.cells | cells).items() if value is not None}
        )
        self.revision += 1


def _is_dropped(step: Step, tab: str) -> bool:
    """A new edit ends the chance to redo the tab's own steps. Another tab's work is never given up so."""
    return step.tab == step.undone_by == tab
