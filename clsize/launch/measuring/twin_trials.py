"""Whether a specialised twin matches and beats its kernel, on copies of the live arguments.

A match proves nothing of other data. That a twin gives the same bits is shown from the syntax tree,
and this comparison only catches a compiler that gets it wrong.
"""

import functools
import math
import mmap
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from clsize.analysis.parameters import Use
from clsize.device.buffers import Handle, overlapping
from clsize.device.driver import PROFILING
from clsize.device.routes import DirectRoute, Route
from clsize.launch.capture.arguments import as_objects, last_arguments, supply
from clsize.launch.capture.kernel_state import Arguments
from clsize.launch.measuring.runs import Enqueue, Runs
from clsize.launch.measuring.sandbox import Sandbox
from clsize.launch.twins.building import Twin, TwinRoute
from clsize.model import DeviceError, Observes
from clsize.planning.figures import figures_for
from clsize.planning.planner import make_plan
from clsize.planning.request import Request
from clsize.tuning import figures
from clsize.tuning.race import race, run_steps

_NO_ROOM = "copies of its output would not fit"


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

    @property
    def saving(self) -> float:
        """Of a launch, less a margin, so that a gain which is partly noise is not spent."""
        saved = max(self.general_seconds - self.seconds, 0)
        return saved - min(saved / 2, self.general_seconds / 10)


class _Contender(NamedTuple):
    enqueue: Enqueue
    share: float = 1.0
    """Of the range, that it runs."""


def price_of_trial(twin: Twin, seconds: float, known: Arguments | None = None) -> float:
    """`seconds` is the time of one launch. The kernel and its twin each run at least once."""
    copied = _copied_bytes(known, twin.code.uses) if known else 0
    return twin.first_launch_price + 1.25 * seconds + copied / figures.COPY_BYTES_A_SECOND


def try_twin(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    general: Route,
    twin: TwinRoute,
    timed: bool,
    allowance: float | None,
) -> Outcome:
    """Neither `kernel` nor its arguments are changed. Earlier commands must be over.

    `allowance` is the seconds that a trial may take which the user has not asked for.
    """
    limit = time.perf_counter() + (math.inf if allowance is None else allowance)
    known, code = last_arguments(kernel), twin.twin.code
    share = _room(queue.device, known) / max(_copied_bytes(known, code.uses), 1)
    slabs = _slabs(twin, known, share) if share < 1 else None
    # Not the user's queue, which another thread may hold up at any time.
    own = cl.CommandQueue(queue.context, queue.device, PROFILING)
    try:
        sandbox = Sandbox(own, as_objects(known), code.uses, blanks=not slabs)
        # A kernel of its own, which goes with the copies.
        original = cl.Kernel(kernel.program, kernel.function_name)
        supply(original, sandbox.args)
        theirs, ours = slabs or (
            _Contender(general.select(queue, original, None, twin.offset).enqueue),
            _Contender(functools.partial(twin.enqueue, is_trial=True)),
        )
        runs = Runs(own, original, sandbox, theirs.enqueue)
        has_same_bits = runs.matches(ours.enqueue)
        if not has_same_bits or not timed:
            usual = runs.latest[theirs.enqueue] / theirs.share
            return Outcome(has_same_bits, usual, usual, timed)
        host_seconds = figures_for(code.limits).host_launch_us * 1e-6
        return _race(runs, theirs, ours, host_seconds, limit)
    except (cl.Error, DeviceError) as error:
        raise Unfit(f"it could not be run on copies of its arguments ({error})") from None
    finally:
        own.finish()


def _race(
    runs: Runs, general: _Contender, twin: _Contender, host_seconds: float, limit: float
) -> Outcome:
    """`host_seconds` is about what a twin adds to a launch. No round ends past `limit`."""
    deadline = time.perf_counter() + figures.TWIN_RACE_SECONDS
    times: dict[_Contender, list[float]] = {general: [], twin: []}

    def note(contender: _Contender, seconds: float) -> float:
        times[contender].append(seconds / contender.share + host_seconds * (contender is twin))
        return times[contender][-1]

    def may_go_on(rounds: int) -> bool:
        if limit == math.inf and rounds < 2:
            return True
        end = time.perf_counter() + sum(runs.latest.values())
        is_cheap = end < deadline and rounds < figures.MAX_ROUNDS
        is_brief = rounds == 0 or end < deadline + figures.TWIN_DOUBT_SECONDS
        is_allowed = end < limit and (is_brief or limit == math.inf)
        return is_cheap or (is_allowed and rounds < figures.TWIN_ROUNDS and not is_clear())

    def is_clear() -> bool:
        """All timings of one are ahead of all of the other."""
        ours, theirs = times[twin], times[general]
        if len(ours) == 1:
            return max(ours[0] / theirs[0], theirs[0] / ours[0]) > figures.OBVIOUS_TWIN_GAIN
        return max(ours) * figures.MIN_TWIN_GAIN < min(theirs) or min(ours) > max(theirs)

    for each in times if limit < math.inf else ():  # The runs that were compared count too.
        note(each, runs.latest[each.enqueue])
    rounds = race(general, [twin], random.Random(0), may_go_on)
    winner, ratio = run_steps(rounds, lambda each: note(each, runs.time(each.enqueue)))
    usual, ours = min(times[general]), min(times[twin])
    if winner is twin:
        return Outcome(True, usual * ratio, usual)
    return Outcome(True, ours if is_clear() else max(ours, usual), usual)


def _slabs(route: TwinRoute, known: Arguments, share: float) -> tuple[_Contender, _Contender]:
    """The kernel on a slab of its range, and the twin on a part of that slab.

    A CPU's memory is taken only as it is written, so copies that need no contents cost little.
    """
    twin, traits = route.twin, route.twin.code.analysed
    limits, uses = twin.code.limits, twin.code.uses
    is_written_only = all(
        all(isinstance(each := known[i], Handle) and each.is_buffer for i in group)
        and not any(uses[i].may_read for i in group)
        for _, group in _written_groups(known, uses)
    )
    # Writes that are not known to be contiguous could touch every page.
    can_cut = traits and traits.observes == Observes.GLOBAL_IDS and traits.writes_along
    if not (traits and can_cut and is_written_only and limits.device_type == "cpu"):
        raise Unfit(_NO_ROOM)
    (whole,) = route.launches()
    slab = twin.text.slab(twin.extents, whole, share / 2)
    if slab is None:
        raise Unfit(_NO_ROOM)
    extents, part = slab
    plan = make_plan(limits, traits, Request(extents, twin.offset))
    by_twin = functools.partial(route.cut_to(part).enqueue, is_trial=True)
    return (
        _Contender(DirectRoute(plan, {}, route.offset).enqueue, _ratio(extents, twin.extents)),
        _Contender(by_twin, _ratio(part.global_size, whole.global_size)),
    )


def _ratio(part: Sequence[int], whole: Sequence[int]) -> float:
    return math.prod(part) / math.prod(whole)


def _room(device: cl.Device, known: Arguments) -> float:
    """The bytes that copies may take."""
    room = figures.COPIES_SHARE * device.global_mem_size
    if not device.type & cl.device_type.CPU and not device.host_unified_memory:
        return room
    spans = {index: value.span for index, value in known.items() if isinstance(value, Handle)}
    in_use = sum(end - start for (start, end), _ in overlapping(spans))
    with suppress(FileNotFoundError, PermissionError):  # Only Linux tells what is resident.
        in_use = int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    return min(room, figures.COPIES_PROCESS_SHARE * in_use + figures.COPIES_LEAST_BYTES)


def _written_groups(known: Arguments, uses: Sequence[Use]) -> list[tuple[int, list[int]]]:
    """The memory that a launch may write, with whatever overlaps it: sizes and arguments."""
    spans = {index: value.span for index, value in known.items() if isinstance(value, Handle)}
    groups = overlapping(spans)
    return [(end - start, at) for (start, end), at in groups if any(uses[i].may_write for i in at)]


def _copied_bytes(known: Arguments, uses: Sequence[Use]) -> int:
    """An image is read back whole, and so counts twice."""
    return sum(
        size * (1 if getattr(known[group[0]], "is_buffer", False) else 2)
        for size, group in _written_groups(known, uses)
    )
