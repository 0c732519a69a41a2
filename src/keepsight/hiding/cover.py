"""Which parts of each frame to cover."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation

from keepsight.core.tracking import Tracker
from keepsight.formats.rows import Row
from keepsight.hiding.edges import areas, edges_of, intersection, sides
from keepsight.hiding.filling import Filler
from keepsight.hiding.lookouts import Lookout
from keepsight.hiding.outlines import outline
from keepsight.hiding.passes import BACKWARD, FORWARD, Job, run_pass, wanted_frames
from keepsight.hiding.regions import DOUBT_SECONDS, MARGIN, Kind, Layer, Regions, around
from keepsight.hiding.rivals import rivals
from keepsight.hiding.scene import Background, Grid, Sampler, Scene
from keepsight.hiding.tracks import Flags, Floats, Track, runs, split_tracks
from keepsight.hiding.witnesses import CrossCheck, check_followed
from keepsight.pipeline.multi import as_tracker, count_threads
from keepsight.pipeline.progress import Progress
from keepsight.rendering.checks import check_margin, check_track, frames_between
from keepsight.rendering.covering import Region
from keepsight.video.opening import SourceName, open_source
from keepsight.video.source import Source

#: A cover is wide from this share of the picture, and this many times the object's area.
WIDE_SHARE, WIDE_TIMES = 0.1, 4
_BLOCK = 64


class Stretch(NamedTuple):
    """Frames in which an object's cover is wide (`Kind.REACH`) or a strip along the border (`Kind.STRIP`)."""

    id: int
    label: str
    frames: range
    kind: Kind


class Cover:
    """The regions to paint over in `frames`. `find_cover` makes it."""

    def __init__(self, frames: range, picture: Floats, scene: Scene | None = None) -> None:
        self.frames = frames
        self.stretches: list[Stretch] = []
        self._picture, self._scene = picture, scene
        # By blocks of frames, so that finding a frame's layers does not slow down with the video's length.
        self._blocks: defaultdict[int, list[tuple[Layer, Flags | None]]] = defaultdict(list)
        self._outlined: list[tuple[Track, Flags, float]] = []

    def add_outlines(self, track: Track, outlined: Flags, margin: float) -> None:
        """Cover the track's masks in the frames that are `outlined`."""
        if outlined.any():
            self._outlined.append((track, outlined, margin))

    def add(self, track: Track, layers: Iterable[Layer], free: Flags | None = None) -> None:
        """`free` is from `Background.free_of`."""
        usual = np.median(areas(edges_of(track.boxes[track.found]))) if track.found.any() else 0
        least = min(max(WIDE_SHARE * areas(self._picture), WIDE_TIMES * usual), areas(self._picture) / 2)
        marked = {kind: np.zeros(len(track), bool) for kind in (Kind.REACH, Kind.STRIP)}
        for kind, indices, edges in layers:
            if kind == Kind.MOVING:
                still = [self._narrows(frame, free) for frame in (track.start + indices).tolist()]
                indices, edges = indices[still], edges[still]
                marked[Kind.REACH][indices] = True
            elif kind == Kind.RIVAL:
                marked[Kind.REACH][indices.min(initial=len(track)) : indices.max(initial=0) + 1] = True
            elif kind == Kind.STRIP or (kind == Kind.REACH and areas(edges).max(initial=0) >= least):
                marked[kind][indices] = True
            frames = track.start + indices
            for block in np.unique(frames // _BLOCK).tolist():
                inside = frames // _BLOCK == block
                part = Layer(kind, frames[inside], edges[inside])
                self._blocks[block].append((part, None if kind in (Kind.BOX, Kind.STRIP) else free))
        marked[Kind.STRIP] &= ~marked[Kind.REACH]
        for kind, flags in marked.items():
            for run in runs(flags):
                start, stop = track.start + run.start, track.start + run.stop
                if shown := range(max(start, self.frames.start), min(stop, self.frames.stop)):
                    self.stretches.append(Stretch(track.id, track.label, shown, kind))

    def regions(self, frame: int) -> list[Region]:
        """They may overlap, and reach past the picture."""
        regions, masks = [], []
        for track, outlined, margin in self._outlined:
            if 0 <= (index := frame - track.start) < len(track) and outlined[index]:
                regions.append(outline(track, index, margin))
        for layer, free in self._blocks.get(frame // _BLOCK, ()):
            for edges in layer.edges[layer.indices == frame]:
                if not areas(intersection(edges, self._picture)):
                    continue
                if self._scene and free is not None and self._narrows(frame, free):
                    masks.append(self._scene.may_hold(frame, free) & self._scene.grid.cells(edges))
                else:
                    regions.append(Region(*edges.tolist()))
        if masks:
            regions.append(Region(*self._picture.tolist())._replace(mask=np.any(masks, 0)))
        return regions

    def _narrows(self, frame: int, free: Flags | None) -> bool:
        return bool(self._scene and self._scene.is_still(frame) and free is not None and free.any())


def find_cover(
    source: SourceName | Source,
    rows: Iterable[Row],
    *,
    margin: float | None = None,
    wide_cover: bool = True,
    start: int | None = None,
    end: int | None = None,
    tracker: str | Tracker = "default",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Cover:
    """Regions that hold the objects of `rows` in every frame from `start` to `end`, by default all.

    `margin` is the room around a sure box, in its sides. `tracker` fills the frames that have no row, and
    checks the rest. Without `wide_cover` nothing is tracked, and only the rows' own boxes are covered.
    A row's mask takes its box's place wherever both are sure.
    """
    threads, margin = count_threads(threads), check_margin(MARGIN if margin is None else margin)
    rows = list(rows)
    video = check_track(open_source(source, threads=threads), rows)
    frames = frames_between(range(video.count()), video, start, end)
    picture = np.array([0, 0, video.width, video.height], float)
    if not wide_cover:
        return _held_boxes(rows, frames, picture, margin)

    # A frame's cover rests on keyframes that may lie outside the frames to write.
    numbers = [frames[0], frames[-1], *(row.frame for row in rows)]
    tracks = list(split_tracks(rows, range(min(numbers), max(numbers) + 1)))
    blank, progress = as_tracker(tracker), progress or Progress()
    run_pass(video, [Filler(track, blank, FORWARD) for track in tracks], FORWARD, threads, progress)

    back = [CrossCheck(track, track.keyframes, blank, BACKWARD) for track in tracks]
    jobs: list[Job] = [*back, *(Filler(track, blank, BACKWARD) for track in tracks)]
    sampler = Sampler(Grid(video.width, video.height), np.flatnonzero(wanted_frames(jobs)))
    run_pass(video, [*jobs, sampler], BACKWARD, threads, progress)
    check_followed(video.name, [(track, check.witnesses) for track, check in zip(tracks, back, strict=True)])

    times, doubtful = video.times(), np.zeros(video.count(), bool)
    forth, lookouts, lead = [], [], round(DOUBT_SECONDS * video.fps) + 1
    for track, check in zip(tracks, back, strict=True):
        regions = Regions(track, check.witnesses, times[track.span], picture)
        forth.append(CrossCheck(track, regions.confirmed, blank, FORWARD))
        lookouts.append([Lookout(track, seed, gap, blank) for seed, gap in regions.exits()])
        doubtful[track.span] |= ~regions.confirmed
    background = Background(sampler) if sampler.thumbnails and doubtful.any() else None
    doubtful = binary_dilation(doubtful, iterations=lead)
    scene = Scene(sampler.grid, background, doubtful)
    run_pass(video, [*forth, *chain(*lookouts), scene], FORWARD, threads, progress)

    checked = [
        Regions(track, first.witnesses + second.witnesses, times[track.span], picture)
        for track, first, second in zip(tracks, back, forth, strict=True)
    ]
    others = [list(rivals(track, one.sure, lead, blank)) for track, one in zip(tracks, checked, strict=True)]
    for direction in (FORWARD, BACKWARD):
        run_pass(
            video, [one for one in chain(*others) if one.direction == direction], direction, threads, progress
        )

    cover = Cover(frames, picture, scene)
    for track, regions, watching, following in zip(tracks, checked, lookouts, others, strict=True):
        seen, cuts, outlined = np.flatnonzero(regions.sure), scene.cuts[track.span], regions.outlined()
        free = background.free_of(track.start + seen, regions.edges[seen]) if background else None
        layers = chain(
            regions.layers(margin, cuts, outlined),
            *(regions.sightings(lookout.witness, lookout.gap, margin, cuts) for lookout in watching),
            (regions.look_alike(rival.witness, margin) for rival in following),
        )
        cover.add(track, layers, free)
        cover.add_outlines(track, outlined, margin)
    return cover


def _held_boxes(rows: list[Row], frames: range, picture: Floats, margin: float) -> Cover:
    """Each object from its first row to its last, with the latest box where it has none."""
    cover = Cover(frames, picture)
    spanned = range(max(row.frame for row in rows) + 1)
    for track in split_tracks(
        (row._replace(lost=row.absent).with_mask(row.packed_mask) for row in rows), spanned
    ):
        latest = np.maximum.accumulate(np.where(track.found, np.arange(len(track)), 0))
        held = track.boxes[latest[: np.flatnonzero(track.found).max(initial=-1) + 1]]
        edges, outlined = edges_of(held), np.isin(np.arange(len(held)), list(track.masks))
        edges[outlined] = np.nan
        cover.add_outlines(track, np.pad(outlined, (0, len(track) - len(held))), margin)
        cover.add(track, [around(Kind.BOX, edges, margin * sides(edges))])
    return cover
