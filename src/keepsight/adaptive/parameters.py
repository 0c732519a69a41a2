"""The hand-set numbers of the default tracker. Lengths are in sides of the target's box."""

# Transitions, by the verifier's chance that the box is on the target
SURE = 0.6  # from here up it is tracking, and learns
# Each of these two is a least chance, and the most that a long doubt or absence raises it to
FOLLOWED = 0.25, 0.5  # from here up a doubtful box is followed; below, the frame is a miss
FOUND = 0.5, 0.9  # from here up a lost target is found
USUAL_DOUBT, USUAL_ABSENCE = 6, 20  # frames, after which their odds rise in proportion
REASSURANCE = 0.9  # of such frames, that still count after each sure one: a find may have been wrong
OVERRULING = 0.1  # by which the quick filter's box must be likelier than the matcher's, to be taken
LEARNED = 0.8  # the chance of a good box from which the matcher learns it
LONG_DOUBT = 8  # frames with none sure, after which one miss makes it lost
PATIENCE = 4  # misses in a row that make it lost
LOST_CONFIDENCE = 0.1  # the reported confidence is under this while lost, and only then

# The prior over places
MOMENTUM = 0.5  # of the velocity that is expected to carry on; cameras shake, so not all
MOTION_SPREAD = 0.35  # around the expected place, beyond the usual innovation
DOUBT_SPREAD = 0.1  # more for each doubtful frame
QUICK_SPREAD = 0.2  # around the quick filter's answer
PRIOR_HEIGHT, PRIOR_FLOOR = 3.0, 0.02

# The matcher's windows
SMALL, LARGE = 25, 60  # pixels a side, between which a target gets less and less `SMALL_CONTEXT`
SMALL_CONTEXT = 0.6  # a small target moves more for its size, and enlarging it adds no detail
SEARCH_CONTEXT = 5.4  # a find is looked at again, so coverage matters more than detail
LEAST_CONTEXT = 2.05  # a narrow crop's side over the target's
FULLEST = 0.85  # of a narrow crop's side, that a target may span

# Fusion: the share of the way from the quick filter's box to the matcher's, in one frame
CENTRE_GAIN, SIZE_GAIN = 0.9, 0.9
SIZED = 0.4, 0.7  # the matcher's qualities between which the size's gain rises from nothing
STILL, CHANGED = 0.97, 0.7  # the quick filter's peaks between which those gains rise from nothing
TINY = 10  # pixels a side, which give no evidence for fewer

# Memory
MEMORY_RATE = 0.02  # of the averages, for each frame
ANCHORING = 0.3  # the share of the averages that the first view keeps for good
VIEW_EVERY = 5  # frames between recent views, for the fixed rules
USUAL_RATE = 0.06  # of the signals' usual levels
LEAST_USUAL = 6.0  # of the logits' usual levels: a track that got used to less could stay on anything
CLUTTER_RATES = 0.01, 0.15  # at which the level of other things' logits falls, and rises

# The search for a lost target
ZOOMS = (1.7, 0.58, 2.6, 0.36)  # it may come back nearer or farther
EAGER = 30  # lost frames, after which half as many windows are searched
PROMISING = 0.0  # the logit from which a searched place gets a second, centred run

# Audits against the first view, in the matcher's logits
AUDIT_URGENCY = 6.0  # how much sooner they come, at no confidence
VOUCHED = 3.5  # from here up the first view agrees that this is the target
CONVINCING, AUDIT_LEAD = 4.5, 2.0  # to leave the track: the least logit, and the least lead over its own
SNAPSHOT_EVERY = 3  # passed audits in a row, between pictures of where the distractors stand
DISTRACTOR_MARGIN = 2.0  # the logit by which a candidate must beat a distractor that stood near it

# Among other tracked objects
TAKEN_PENALTY = 6.0  # off the logit of a neighbour's target; a far better claim can still win it back
CROWDED = 0.3  # the overlap with a neighbour from which a box may be its target, and is not learnt
CROWD_ODDS = 4.0  # by which the odds of such a box being on the target are divided
CONTINUITY = 4.0  # the logits that a claim gains by lying just where its target was expected


def ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0), 1)
