"""Join the forward and the backward track between two keyframes."""

import numpy as np
from numpy.typing import NDArray

from keepsight.box import overlaps

#: A track is an array with a row a frame, in these columns. MASK is a mask's number in some store, or 0.
TIME, BOX, CONFIDENCE, LOST, MASK = 0, slice(1, 5), 5, 6, 7
WIDTH = 8

Track = NDArray[np.float64]

# Two boxes that overlap this much are on the same object.
_AGREEMENT = 0.5
# A track that misses the far keyframe was still right for a while, so it keeps some weight.
_BASE_TRUST = 0.25


def merge(forward: Track, backward: Track) -> Track:
    """Both cover the frames from one keyframe to the next, both included, in frame order.

    Each is right from its own keyframe until it slips, so the result follows one and then the other. The
    change-over makes the most of their confidence, weighed by how near each came to the far keyframe.
    """
    progress = np.linspace(0, 1, len(forward))
    shared = overlaps(forward[:, BOX], backward[:, BOX])
    forward_found, backward_found = forward[:, LOST] == 0, backward[:, LOST] == 0
    forward_worth = (_BASE_TRUST + shared[-1]) * (2 - progress) * forward[:, CONFIDENCE] * forward_found
    backward_worth = (_BASE_TRUST + shared[0]) * (1 + progress) * backward[:, CONFIDENCE] * backward_found
    last_forward = np.argmax(np.cumsum(forward_worth - backward_worth)[:-1])
    use_forward = np.arange(len(forward)) <= last_forward

    # A track that reached the far keyframe can be believed where the other one is lost.
    if shared[-1] > _AGREEMENT:
        use_forward |= forward_found & ~backward_found
    if shared[0] > _AGREEMENT:
        use_forward &= forward_found | ~backward_found
    merged = np.where(use_forward[:, None], forward, backward)

    # Where they agree, a blend cancels their drift and meets both keyframes without a jump.
    both = (shared > _AGREEMENT) & forward_found & backward_found
    blend = forward + progress[:, None] * (backward - forward)
    merged[both, BOX] = blend[both, BOX]
    merged[0], merged[-1] = forward[0], backward[-1]

    # A lost row holds the last known box, and for the backward track that lies in the future.
    merged[:, BOX] = merged[last_found(merged), BOX]
    return merged


def last_found(track: Track) -> NDArray[np.int64]:
    """For each row, the latest up to it that is not lost; itself if there is none."""
    places = np.arange(len(track))
    latest = np.maximum.accumulate(np.where(track[:, LOST] == 0, places, -1))
    return np.where(latest < 0, places, latest)
