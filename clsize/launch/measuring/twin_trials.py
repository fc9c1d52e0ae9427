"""Whether a specialised twin matches and beats its kernel, on copies of the live arguments."""

import functools
import random
import time
from collections.abc import Sequence
from typing import NamedTuple

import pyopencl as cl

from clsize.analysis.parameters import Use
from clsize.device import timing
from clsize.device.buffers import Handle
from clsize.device.routes import Route
from clsize.launch.capture.arguments import as_objects, keep_recording
from clsize.launch.measuring.runs import Enqueue, Runs
from clsize.launch.measuring.sandbox import Sandbox
from clsize.launch.twins.building import TwinRoute
from clsize.model import DeviceError, Limits
from clsize.planning.figures import COMPILE_SECONDS, figures_for
from clsize.tuning import figures
from clsize.tuning.race import race, run_steps

# Two to compare, and two rounds of a race.
_LEAST_RUNS = 6


class Unfit(Exception):
    """No trial can be held. The message is a clause that says why."""


class Outcome(NamedTuple):
    has_same_bits: bool
    seconds: float
    general_seconds: float
    is_timed: bool = True

    @property
    def gain(self) -> float:
        return self.general_seconds / self.seconds if self.is_timed else figures.AMPLE_TWIN_GAIN


def price_of_trial(
    limits: Limits, known: dict[int, bytes], uses: Sequence[Use], seconds: float
) -> float:
    """`seconds` is the time of one launch."""
    compiling = 2 * COMPILE_SECONDS * limits.compiles_each_local_size
    return compiling + _LEAST_RUNS * seconds + _written(known, uses) / figures.COPY_BYTES_A_SECOND


def try_twin(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    uses: Sequence[Use],
    general: Route,
    twin: TwinRoute,
    timed: bool,
) -> Outcome:
    """Neither `kernel` nor its arguments are changed. Earlier commands must be over."""
    known = keep_recording(kernel)
    if _written(known, uses) > figures.COPIES_SHARE * queue.device.global_mem_size:
        raise Unfit("copies of its output would not fit")
    side = timing.profiling_queue(queue)
    try:
        sandbox = Sandbox(side, as_objects(known), uses)
        # A kernel of its own, which goes with the copies.
        original = cl.Kernel(kernel.program, kernel.function_name)
        keep_recording(original)
        for pair in enumerate(sandbox.args):
            original.set_arg(*pair)
        by_general = general.select(queue, original, None).enqueue
        by_twin = functools.partial(twin.enqueue, is_trial=True)
        runs = Runs(queue, original, sandbox, by_general)
        has_same_bits = runs.matches(by_twin)
        if not has_same_bits or not timed:
            usual = runs.latest[by_general]
            return Outcome(has_same_bits, usual, usual, timed)
        host = figures_for(twin.twin.code.limits).host_launch_us * 1e-6
        return _race(runs, by_general, by_twin, host)
    except (cl.Error, DeviceError) as error:
        raise Unfit(f"it could not be run on copies of its arguments ({error})") from None
    finally:
        side.finish()


def _race(runs: Runs, general: Enqueue, twin: Enqueue, host_seconds: float) -> Outcome:
    """`host_seconds` is about what setting a twin's arguments adds to a launch."""
    deadline = time.perf_counter() + figures.TWIN_RACE_SECONDS
    times: dict[Enqueue, list[float]] = {general: [], twin: []}

    def time_and_note(enqueue: Enqueue) -> float:
        times[enqueue].append(runs.time(enqueue) + host_seconds * (enqueue == twin))
        return times[enqueue][-1]

    def may_go_on(rounds: int) -> bool:
        is_cheap = time.perf_counter() < deadline and rounds < figures.MAX_ROUNDS
        return rounds < 2 or is_cheap or (rounds < figures.TWIN_ROUNDS and not is_clear())

    def is_clear() -> bool:
        """All timings of one are ahead of all of the other."""
        ours, theirs = times[twin], times[general]
        return max(ours) * figures.MIN_TWIN_GAIN < min(theirs) or min(ours) > max(theirs)

    winner, ratio = run_steps(race(general, [twin], random.Random(0), may_go_on), time_and_note)
    usual = min(times[general])
    return Outcome(True, usual * ratio if winner == twin else max(min(times[twin]), usual), usual)


def _written(known: dict[int, bytes], uses: Sequence[Use]) -> int:
    """The bytes of the memory that a launch may write."""
    handles = (value for index, value in known.items() if uses[index].may_write)
    return sum(end - start for start, end in {h.span for h in handles if isinstance(h, Handle)})
