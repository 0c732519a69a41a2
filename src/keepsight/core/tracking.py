"""What all trackers share: an engine offers a choice on each frame, and a policy makes it."""

import copy
import hashlib
import json
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from keepsight.box import Box
from keepsight.core.errors import KeepsightError
from keepsight.core.frames import FloatArray, Frame, as_frame, check_channel_order
from keepsight.core.masks import BoolArray, PackedMask
from keepsight.core.prompts import Prompt, as_prompt
from keepsight.core.settings import Settings
from keepsight.core.steps import Steps, finish

#: Two boxes that overlap more than this are on one target.
SAME_TARGET = 0.5


@dataclass(frozen=True, slots=True)
class Estimate:
    """Where the target is. While it is `lost`, `box` is the last known one."""

    box: Box
    confidence: float
    lost: bool
    packed_mask: PackedMask | None = field(default=None, repr=False)

    @property
    def mask(self) -> BoolArray | None:
        """The target's pixels, (H, W), in a new array. None where there is no mask."""
        return self.packed_mask.array() if self.packed_mask else None


class Seen(Protocol):
    """What an engine found in one frame, before any choice."""

    @property
    def state(self) -> FloatArray:
        """The policy's input, of the engine's `state_shape`."""


class Engine[SeenT: Seen](ABC):
    """A tracker without its policy. Tracking and training both drive it through these methods alone.

    It must pickle, and must keep no reference to a frame after `apply`: callers reuse their buffers.
    """

    settings: Settings
    action_count: int
    state_shape: tuple[int, ...]
    #: (N, 4): where the other objects of a `MultiTracker` were last seen. An engine may keep off them.
    neighbours: NDArray[np.float64] = np.zeros((0, 4))
    #: Whether its estimates have masks.
    gives_masks = False

    @abstractmethod
    def start(self, frame: Frame, box: Box) -> None:
        """Forget everything, and learn the target."""

    @abstractmethod
    def observe(self, frame: Frame) -> SeenT:
        """Look at the next frame. Changes nothing."""

    @abstractmethod
    def apply(self, seen: SeenT, action: int) -> Estimate:
        """Locate the target, then learn."""

    def applying(self, seen: SeenT, action: int) -> Steps[Estimate]:
        """`apply`, for an engine whose networks gain from batches."""
        yield from ()
        return self.apply(seen, action)

    def claim(self, frame: Frame, estimate: Estimate) -> float:
        """How strongly it holds the `estimate` that it just gave, against another engine of its kind."""
        return estimate.confidence

    def concede(self, frame: Frame) -> None:  # noqa: B027 (an engine with no search can only go on)
        """The box that it just gave is on another object's target."""

    def segment(self, frame: Frame, prompt: Box) -> PackedMask:
        """The object that a box or a `Prompt` means. Changes nothing."""
        raise KeepsightError("Only the 'accurate' tracker finds masks, or starts from points.")

    def expect_clicks(self, frame: Frame) -> None:  # noqa: B027 (it only saves time)
        """Do now the part of `segment` on this frame that does not depend on the prompt."""

    def sketch(self, frame: Frame, point: tuple[float, float]) -> PackedMask | None:
        """A quick guess at what `segment` will give for one click, to show meanwhile."""
        return None

    def signature(self) -> dict[str, Any]:
        """What a learned policy depends on. Engines with weights add those files' digests."""
        return {"engine": type(self).__name__, "actions": self.action_count, "state": self.state_shape}


class Policy(ABC):
    """Chooses an action from an engine's state."""

    @abstractmethod
    def __call__(self, state: FloatArray) -> int: ...

    @abstractmethod
    def describe(self) -> str:
        """Text that differs between policies that act differently."""

    def reset(self) -> None:  # noqa: B027 (most policies have no memory)
        """Forget the run so far."""


class Tracker:
    """Follows one object. Make one with `keepsight.create`."""

    def __init__(self, engine: Engine[Any], policy: Policy, channel_order: str = "bgr") -> None:
        check_channel_order(channel_order)
        self.engine = engine
        self.policy = policy
        self.channel_order = channel_order
        self._size: tuple[int, int] | None = None
        self._lock = threading.RLock()

    def init(
        self, frame: Any, box: Any = None, *, points: Any = None, avoid: Any = None, mask: Any = None
    ) -> Estimate:
        """Start from `box` (x, y, w, h) in `frame`, forgetting any earlier target, and describe this frame.

        In place of the box, or with it, give the target's `mask`, or `points` on it and points to `avoid`.
        """
        checked = as_frame(frame, self.channel_order)
        start = as_prompt(checked.width, checked.height, box, points, avoid, mask)
        if isinstance(start, Prompt) or self.engine.gives_masks:
            start = self._with_mask(checked, start)
        with self._lock:
            self.engine.start(checked, start)
            self.policy.reset()
            self._size = checked.width, checked.height
        first = start.mask if isinstance(start, Prompt) and self.engine.gives_masks else None
        return Estimate(Box(*start), 1.0, False, first)

    def segment(self, frame: Any, box: Any = None, *, points: Any = None, avoid: Any = None) -> Estimate:
        """The box and the mask that `init` would start from. It leaves the tracker as it is."""
        checked = as_frame(frame, self.channel_order)
        found = self._with_mask(checked, as_prompt(checked.width, checked.height, box, points, avoid))
        return Estimate(Box(*found), 1.0, False, found.mask)

    def _with_mask(self, frame: Frame, start: Box) -> Prompt:
        if isinstance(start, Prompt) and start.mask:
            return start
        boxed = not isinstance(start, Prompt) or start.boxed
        return Prompt.of_mask(self.engine.segment(frame, start), start if boxed else None)

    def update(self, frame: Any) -> Estimate:
        """Find the target in the next frame."""
        checked = as_frame(frame, self.channel_order)
        with self._lock:
            return finish(self.updating(checked))

    def updating(self, frame: Frame) -> Steps[Estimate]:
        """`update` in steps, for a caller that has this tracker to itself."""
        if self._size is None:
            raise KeepsightError("Call init(frame, box) before update(frame).")
        if self._size != (frame.width, frame.height):
            raise KeepsightError(
                f"The frame size changed from {self._size[0]}x{self._size[1]} to "
                f"{frame.width}x{frame.height}. Resize the frame, or call init again."
            )
        seen = self.engine.observe(frame)
        action = self.policy(seen.state)
        if not 0 <= action < self.engine.action_count:
            last = self.engine.action_count - 1
            raise KeepsightError(f"The policy chose action {action!r}; the actions are 0 to {last}.")
        return self.engine.applying(seen, action)

    def fingerprint(self) -> str:
        """A hash of the settings, weights and policy, by which stored results are known to be current."""
        parts = [self.engine.signature(), self.engine.settings.as_dict(), self.policy.describe()]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return copy.deepcopy({name: value for name, value in vars(self).items() if name != "_lock"})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def __copy__(self) -> Self:
        # Two trackers on one engine would corrupt each other, so a shallow copy has no use.
        return copy.deepcopy(self)
