"""Whether a specialised twin matches and beats its kernel, on copies of the live arguments."""

import functools
import math
import random
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from clsize.analysis.parameters import Use
from clsize.device.buffers import Handle, overlapping
from clsize.device.driver import PROFILING
from clsize.device.routes import Route
from clsize.launch.capture.arguments import as_objects, keep_recording
from clsize.launch.measuring.runs import Enqueue, Runs
from clsize.launch.measuring.sandbox import Contents, Sandbox
from clsize.launch.twins.building import Twin, TwinRoute
from clsize.model import DeviceError
from clsize.planning.figures import figures_for
from clsize.tuning import figures
from clsize.tuning.race import race, run_steps

# Two to compare, and one to time the twin.
_LEAST_RUNS = 3
_WORDS_SAMPLED = 2**14
_VARIED_WORDS = 200


class Unfit(Exception):
    """No trial can be held. The message is a clause that says why."""


class Inconclusive(Exception):
    """A trial on other data may decide. The message is a clause that says why."""


class Outcome(NamedTuple):
    has_same_bits: bool
    seconds: float
    general_seconds: float
    is_timed: bool = True

    @property
    def gain(self) -> float:
        return self.general_seconds / self.seconds if self.is_timed else figures.AMPLE_TWIN_GAIN


class LiveLaunch(NamedTuple):
    """What limits a trial that the user has not asked for."""

    seconds: float
    """Of the user's own launches."""
    allowance: float


def price_of_trial(twin: Twin, kernel: cl.Kernel, seconds: float) -> float:
    """`seconds` is the time of one launch."""
    copied = _copied_bytes(keep_recording(kernel), twin.code.details(kernel).uses)
    return twin.first_launch_price + _LEAST_RUNS * seconds + copied / figures.COPY_BYTES_A_SECOND


def try_twin(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    general: Route,
    twin: TwinRoute,
    timed: bool,
    live: LiveLaunch | None,
) -> Outcome:
    """Neither `kernel` nor its arguments are changed. Earlier commands must be over."""
    limit = time.perf_counter() + (live.allowance if live else math.inf)
    known, code = keep_recording(kernel), twin.twin.code
    uses, outline = code.details(kernel)
    if _copied_bytes(known, uses) > figures.COPIES_SHARE * queue.device.global_mem_size:
        raise Unfit("copies of its output would not fit")
    # Not the user's queue, which another thread may hold up at any time.
    own = cl.CommandQueue(queue.context, queue.device, PROFILING)
    try:
        sandbox = Sandbox(own, as_objects(known), uses)
        # A kernel of its own, which goes with the copies.
        original = cl.Kernel(kernel.program, kernel.function_name)
        keep_recording(original)
        for pair in enumerate(sandbox.args):
            original.set_arg(*pair)
        by_general = general.select(queue, original, None).enqueue
        by_twin = functools.partial(twin.enqueue, is_trial=True)
        runs = Runs(own, original, sandbox, by_general)
        if outline and outline.calls_approximations and not _is_varied(runs.expected):
            raise Inconclusive("its output has been too uniform to show that a twin rounds alike")
        has_same_bits = runs.matches(by_twin)
        if not has_same_bits or not timed:
            usual = runs.latest[by_general]
            return Outcome(has_same_bits, usual, usual, timed)
        host_seconds = figures_for(code.limits).host_launch_us * 1e-6
        return _race(runs, by_general, by_twin, host_seconds, live, limit)
    except (cl.Error, DeviceError) as error:
        raise Unfit(f"it could not be run on copies of its arguments ({error})") from None
    finally:
        own.finish()


def _race(
    runs: Runs,
    general: Enqueue,
    twin: Enqueue,
    host_seconds: float,
    live: LiveLaunch | None,
    limit: float,
) -> Outcome:
    """`host_seconds` is about what a twin adds to a launch. No round ends past `limit`."""
    deadline = time.perf_counter() + figures.TWIN_RACE_SECONDS
    times: dict[Enqueue, list[float]] = {general: [], twin: []}

    def time_and_note(enqueue: Enqueue) -> float:
        times[enqueue].append(runs.time(enqueue) + host_seconds * (enqueue == twin))
        return times[enqueue][-1]

    def may_go_on(rounds: int) -> bool:
        if not live and rounds < 2:
            return True
        end = time.perf_counter() + times[general][-1] + times[twin][-1]
        is_cheap = end < deadline and rounds < figures.MAX_ROUNDS
        return is_cheap or (end < limit and rounds < figures.TWIN_ROUNDS and not is_clear())

    def is_clear() -> bool:
        """All timings of one are ahead of all of the other."""
        ours, theirs = times[twin], times[general]
        margin = figures.MIN_TWIN_GAIN if ours[1:] else figures.OBVIOUS_TWIN_GAIN
        return max(ours) * margin < min(theirs) or min(ours) > max(theirs)

    if live:
        times[general] += [live.seconds, runs.latest[general]]
        time_and_note(twin)
    winner, ratio = run_steps(race(general, [twin], random.Random(0), may_go_on), time_and_note)
    usual, ours = min(times[general]), min(times[twin])
    if winner == twin:
        return Outcome(True, usual * ratio, usual)
    return Outcome(True, ours if is_clear() else max(ours, usual), usual)


def _is_varied(output: list[Contents]) -> bool:
    """On Intel's CPU runtime, `exp` and the like round one way in vectors and another alone."""
    words = [part[: part.size // 4 * 4].view(np.uint32) for part in output]
    samples = (each[:: each.size // _WORDS_SAMPLED | 1] for each in words)
    return any(np.unique(sample).size >= _VARIED_WORDS for sample in samples)


def _copied_bytes(known: dict[int, bytes], uses: Sequence[Use]) -> int:
    """Of the memory that a launch may write, with whatever overlaps it."""
    spans = {index: value.span for index, value in known.items() if isinstance(value, Handle)}
    groups = overlapping(spans)
    return sum(end - start for (start, end), at in groups if any(uses[i].may_write for i in at))
