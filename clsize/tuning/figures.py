"""The tuned numbers of the search, in one table. Gaps and gains are logarithms of time ratios."""

from typing import NamedTuple


class Beliefs(NamedTuple):
    """How far the time is expected to stray from the cost model, as standard deviations."""

    model_trust: float
    """The share of the model's own differences that is believed."""
    model_doubt: float
    stride: float
    """For a group one item wide along an axis, which may be the contiguous one."""
    split: float
    smooth: float
    reach: float
    """The doublings of a size over which `smooth` varies."""
    rough: float
    """What one shape has to itself."""
    noise: float


# By whether the device is a CPU.
BELIEFS = {
    False: Beliefs(0.8, 0.3, 0.4, 0.04, 0.2, 2.0, 0.03, 0.01),
    True: Beliefs(0.7, 0.3, 0.4, 0.04, 0.25, 1.4, 0.06, 0.05),
}

SMALLEST_GROUP = 16
TINY_EDGE_SHARE = 0.001
LARGEST_PROBE_STEP = 8
CARRY_OVER_SLACK = 1.1

TUNE_LEAST_HOPE = 0.005
HOPELESS = 3
SECOND_LOOK_GAP = 0.1
FINALISTS = 4
FINALIST_GAP = 0.12

LEAST_GAIN = 0.01
CONFIDENCE = 3.0
DROPPING_SHARE = 0.5
LEAST_ROUNDS = 3
MOST_ROUNDS = 15
USUAL_NOISE = 0.02
UNKNOWN_NOISE = 0.15
SURE_ROUNDS = 5
RACE_SHARE = 0.5
TIMINGS_KEPT_FOR_RACE = 10
BATCHED_BELOW = 200e-6
BATCH_SECONDS = 250e-6
WORST_TRADE = 1.05

KERNEL_SHARE = 0.03
PROCESS_SHARE = 0.04
LOAN_SHARE = 0.5
ADAPTIVE_LEAST_HOPE = 0.01
ADAPTIVE_ROUNDS = 6
TIMING_SECONDS = 100e-6
SEARCH_SECONDS = 0.0004
STORING_SECONDS = 0.01
