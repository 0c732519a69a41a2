"""What a tab may ask for, each checked and turned into an edit of the document."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from keepsight.box import Box, as_box
from keepsight.core.errors import KeepsightError
from keepsight.core.prompts import as_prompt
from keepsight.formats.rows import check_label
from keepsight.pipeline.multi import MAX_OBJECTS
from keepsight.ui.document import Edit, Work, key_cell, label_cell
from keepsight.video.source import Recording


class ConflictError(KeepsightError):
    """The request does not fit the work as it now is."""


class Context(NamedTuple):
    work: Work
    source: Recording
    free_id: int
    #: The box of the object that a prompt means in a frame, and the number of its mask.
    pick: Callable[[int, Box], tuple[Box, int]]

    def keys(self, id: int) -> dict[int, dict[str, Any]]:
        if id not in self.work.objects:
            raise ConflictError(f"Object {id} has been removed.")
        return self.work.objects[id]


def prompt_of(key: dict[str, Any], source: Recording) -> Box:
    """A keyframe's clicks, within its box if a person drew that."""
    box = None if key.get("picked") else key["box"]
    return as_prompt(source.width, source.height, box, key.get("points"), key.get("avoid"))


class _InFrame(BaseModel, extra="forbid"):
    frame: int

    def check_frame(self, source: Recording) -> None:
        if not 0 <= self.frame < (count := source.count()):
            raise KeepsightError(f"There is no frame {self.frame}: the frames are 0 to {count - 1}.")


class _Placing(_InFrame):
    #: None starts a new object.
    id: int | None = None
    #: Whether the tab shows a track of that object in this frame.
    correction: bool = False

    def earlier(self, context: Context) -> dict[str, Any]:
        """The keyframe that is there, if it has a box."""
        self.check_frame(context.source)
        key = None if self.id is None else context.keys(self.id).get(self.frame)
        return key if key and key["box"] else {}

    def placed(self, context: Context, key: dict[str, Any]) -> Edit:
        if self.id is None and len(context.work.objects) >= MAX_OBJECTS:
            raise KeepsightError(f"The limit is {MAX_OBJECTS} objects.")
        id, earlier = context.free_id if self.id is None else self.id, self.earlier(context)
        correction = earlier.get("correction", False) if earlier else self.correction and self.id is not None
        title = f"add object {id}" if self.id is None else f"box object {id} in frame {self.frame}"
        return Edit(title, {key_cell(id, self.frame): key | {"correction": correction}}, id, self.frame)


class Draw(_Placing):
    kind: Literal["box"]
    box: tuple[float, float, float, float]

    def edit(self, context: Context) -> Edit:
        return self.placed(
            context, {"box": list(as_box(self.box, context.source.width, context.source.height))}
        )


class Click(_Placing):
    kind: Literal["click"]
    point: tuple[float, float]
    avoid: bool = False

    def edit(self, context: Context) -> Edit:
        key: dict[str, Any] = {"points": [], "avoid": []} | (self.earlier(context) or {"picked": True})
        if self.avoid and "box" not in key:
            raise KeepsightError("Click on the object first, and then on what is not part of it.")
        side = "avoid" if self.avoid else "points"
        key[side] = [*key[side], list(self.point)]
        box, mask = context.pick(self.frame, prompt_of(key, context.source))
        return self.placed(context, key | {"box": list(box), "mask": mask})


class Mark(_InFrame):
    """Mark an object absent from this frame, or remove its keyframe, or change what kind that is."""

    kind: Literal["absent", "clear", "afresh", "correction"]
    id: int

    def edit(self, context: Context) -> Edit:
        self.check_frame(context.source)
        keys, cell = context.keys(self.id), key_cell(self.id, self.frame)
        only = not any(key["box"] for frame, key in keys.items() if frame != self.frame)
        if self.kind == "absent":
            if only:
                raise KeepsightError(
                    f"This is object {self.id}'s only box. Mark a frame in which it is gone."
                )
            title, value = f"mark object {self.id} absent from frame {self.frame}", {"box": None}
            return Edit(title, {cell: value}, self.id, self.frame)
        if self.kind == "clear":
            if only:
                return Remove(kind="remove", id=self.id).edit(context)
            return Edit(f"remove object {self.id}'s keyframe {self.frame}", {cell: None}, self.id, self.frame)
        if not keys.get(self.frame, {}).get("box"):
            raise ConflictError(f"Object {self.id} has no keyframe in frame {self.frame}.")
        changed = keys[self.frame] | {"correction": self.kind == "correction"}
        return Edit(f"change object {self.id}'s keyframe {self.frame}", {cell: changed}, self.id, self.frame)


class Label(BaseModel, extra="forbid"):
    kind: Literal["label"]
    id: int
    text: str

    def edit(self, context: Context) -> Edit:
        context.keys(self.id)
        cells = {label_cell(self.id): check_label(self.text) or None}
        return Edit(f"label object {self.id}", cells, self.id, continues=True)


class Remove(BaseModel, extra="forbid"):
    kind: Literal["remove"]
    id: int

    def edit(self, context: Context) -> Edit:
        cells = [label_cell(self.id), *(key_cell(self.id, frame) for frame in context.keys(self.id))]
        return Edit(f"remove object {self.id}", dict.fromkeys(cells), self.id)


class Switch(BaseModel, extra="forbid"):
    kind: Literal["backward", "independent"]
    on: bool

    def edit(self, context: Context) -> Edit:
        return Edit(f"turn {self.kind} tracking {'on' if self.on else 'off'}", {self.kind: self.on or None})


class ChooseTracker(BaseModel, extra="forbid"):
    kind: Literal["tracker"]
    name: str

    def edit(self, context: Context) -> Edit:
        same = self.name == context.work.settings["tracker"]
        return Edit("change the tracker", {} if same else {"tracker": self.name})


class Travel(BaseModel, extra="forbid"):
    kind: Literal["undo", "redo"]


type Request = Annotated[
    Draw | Click | Mark | Label | Remove | Switch | ChooseTracker | Travel, Field(discriminator="kind")
]
