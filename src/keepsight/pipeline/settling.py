"""After corrections: one id a target, and a last known box in every lost row."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, label

from keepsight.box import Box, overlaps
from keepsight.core.tracking import SAME_TARGET
from keepsight.pipeline.identity import drawn_inside
from keepsight.pipeline.merge import BOX, CONFIDENCE, LOST, MASK, Track, last_found
from keepsight.pipeline.plan import Stretch
from keepsight.pipeline.tracks import Flags, Tracks, hold_through_absences

# A tracker is in doubt just before it slips onto a neighbour, so these frames count towards its claim.
_LEAD_IN = 10


class _Claim(NamedTuple):
    track: Track
    found: Flags
    #: The frames in which a person gave its box.
    keyed: Flags


def settle(
    tracks: Tracks, stretches: Sequence[Stretch], changed: Mapping[int, Flags], independent: bool
) -> None:
    """Where `changed` rows put two objects on one target, make one of them lost."""
    claims = {
        id: _Claim(track, track[:, LOST] == 0, np.zeros(len(track), bool)) for id, track in tracks.items()
    }
    for stretch in stretches:
        if claim := claims.get(stretch.id):
            frames = [stretch.start] * bool(stretch.first) + [key.frame for key in stretch.corrections]
            claim.keyed[[frame for frame in frames if frame < len(claim.keyed)]] = True
    corrected = {id for id, flags in changed.items() if flags.any()}
    # All are judged before any gives way, so that their order does not matter.
    beaten: defaultdict[int, list[Flags]] = defaultdict(list)
    for id in () if independent else corrected:
        for other in (other for other in tracks if other not in corrected or other > id):
            losses = _losses(claims[id], claims[other], changed[id] | changed[other])
            for loser, flags in zip((id, other), losses or (), strict=False):
                beaten[loser].append(flags)
    for id in corrected | beaten.keys():
        track, touched = tracks[id], changed[id]
        for flags in beaten[id]:
            track[flags, CONFIDENCE], track[flags, LOST], track[flags, MASK] = 0, 1, 0
            touched = touched | flags
        known = last_found(track)
        held = np.flatnonzero(touched | touched[known])
        track[held, BOX] = track[known[held], BOX]
    hold_through_absences(tracks, stretches)


def _losses(a: _Claim, b: _Claim, changed: Flags) -> tuple[Flags, Flags] | None:
    """The frames in which each gives way, if they compete at all."""
    found, shared = a.found & b.found, np.zeros(len(changed), bool)
    frames = np.flatnonzero(changed & found)
    shared[frames] = overlaps(a.track[frames, BOX], b.track[frames, BOX]) > SAME_TARGET
    if not shared.any() or any(
        drawn_inside(Box(*a.track[frame, BOX]), Box(*b.track[frame, BOX]), a.keyed[frame] and b.keyed[frame])
        for frame in np.flatnonzero((a.keyed | b.keyed) & found)
    ):
        return None
    a_wins = np.zeros(len(shared), bool)
    # A box that a person put on the other's target says whose it is, for as far as its track goes.
    verdicts = np.flatnonzero(shared & (a.keyed != b.keyed))
    stretch_of = label(changed)[0]
    for (run,) in find_objects(label(shared)[0]):
        if len(near := verdicts[stretch_of[verdicts] == stretch_of[run.start]]):
            a_wins[run] = a.keyed[near[np.abs(np.arange(run.start, run.stop)[:, None] - near).argmin(1)]]
        else:
            around = slice(max(run.start - _LEAD_IN, 0), run.stop)
            a_wins[run] = a.track[around, CONFIDENCE].sum() > b.track[around, CONFIDENCE].sum()
    return shared & ~a_wins & ~a.keyed, shared & a_wins & ~b.keyed
