"""`clsize.tune`: the fastest plan for one launch, measured on copies of its arguments."""

import math
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Any

import pyopencl as cl

from clsize.analysis.parameters import Use
from clsize.device import driver, timing
from clsize.launch import api
from clsize.launch.capture.arguments import last_arguments, supply
from clsize.launch.measuring.progress import Progress
from clsize.launch.measuring.sandbox import Sandbox, check_copyable
from clsize.launch.measuring.trials import Trials
from clsize.launch.resolving.resolver import Resolver, resolver_of
from clsize.launch.strategies import specialise
from clsize.model import ArgumentError, ArgumentTypeError, LaunchError, Observes, format_shape
from clsize.planning.figures import TWIN_SECONDS
from clsize.planning.request import checked_request
from clsize.tuning import location
from clsize.tuning.regrouping import Regrouping
from clsize.tuning.result import CHOSEN, DIFFERS, Timing, TuneResult, format_seconds
from clsize.tuning.search import Search
from clsize.tuning.session import run_search
from clsize.tuning.space import Choice, Space


def tune(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    global_work_size: Iterable[int],
    args: Iterable[Any],
    *,
    budget: float = 10.0,
    exhaustive: bool = False,
    store: bool = True,
    progress: bool | None = None,
) -> TuneResult:
    """Measure plans and twins for this launch, and have `auto` use the fastest from now on.

    Args:
        queue, kernel, global_work_size: As for a launch.
        args: The kernel's arguments. It runs on copies, so no buffer or image changes. They are
            left set on the kernel.
        budget: The search ends after about this many seconds, if it has not ended before.
        exhaustive: Try every candidate, instead of stopping when little is likely to be gained.
        store: Keep the result for later processes too.
        progress: Show a line of progress. By default, when standard error is a terminal.

    Returns:
        The winning plan, its speed-up and all timings. It prints as a table.

    Raises:
        clsize.Error: An argument is wrong or cannot be copied, or no local size is legal.
    """
    started = time.perf_counter()
    deadline = started + checked_budget(budget)
    driver.check_launchable(queue, kernel)
    last_arguments(kernel)
    args = _checked_args(queue, kernel, args)
    with driver.launch_errors(kernel):
        request = checked_request(global_work_size)
        if 0 in request.extents:
            raise LaunchError(f"the range {request.extents} is empty, so there is nothing to tune")
        resolver = resolver_of(queue, kernel)
        if not resolver.code.declared.required_size:
            resolver.code.traits(kernel)
        request = resolver.strides.revealed(kernel, request)
        default = resolver.planner.stored_choice(kernel, request)[0]
        space = resolver.planner.space(kernel, request, default)
    search = Search(space, default)
    title = f"tuning {kernel.function_name} over {format_shape(request.extents)}"

    try:
        with Progress(progress) as line:
            trials = _trials(queue, kernel, args, resolver, search)

            def time_and_show(choice: Choice) -> float | None:
                elapsed = time.perf_counter() - started
                line.show(f"{title}: {len(trials.samples)} plans, {elapsed:.1f} of {budget:g} s")
                return trials.time(choice)

            ratio = run_search(
                search, time_and_show, trials.matches, time.perf_counter, deadline, exhaustive
            )
            notes = _notes(space, trials, default)
    finally:
        # The copies go when this returns, so nothing may be running on them or pointing at them.
        last_arguments(kernel)
        supply(kernel, args)
        queue.finish()
        timing.profiling_queue(queue).finish()

    stored = False
    if search.is_cut_short:
        notes.append(f"The budget of {budget:g} s ended the search early.")
    if len(search.origins) > 1 and (search.leader != default or not search.is_cut_short):
        stored = _keep(resolver, search, ratio, store, notes)
    if time.perf_counter() + 2 * TWIN_SECONDS < deadline:
        specialise(resolver, queue, kernel, request._replace(layout=None), store)
    timings = {choice: _timing(search, trials, choice) for choice in _listed(search, trials)}
    return TuneResult(
        kernel=kernel.function_name,
        global_size=request.extents,
        plan=api.plan(queue, kernel, request.extents, strategy="auto"),
        speedup=1 / ratio,
        default=timings[default],
        timings=tuple(sorted(timings.values(), key=lambda each: each.seconds or math.inf)),
        untried=len(search.origins) - len(timings),
        seconds=time.perf_counter() - started,
        stored=stored,
        notes=tuple(notes),
    )


def checked_budget(budget: Any) -> float:
    if not isinstance(budget, Real):
        raise ArgumentTypeError(f"the budget must be a number of seconds, not {budget!r}")
    if not float(budget) > 0:
        raise ArgumentError(f"the budget must be more than 0 seconds, but is {budget}")
    return float(budget)


def _checked_args(queue: cl.CommandQueue, kernel: cl.Kernel, args: Any) -> list[Any]:
    if not isinstance(args, Iterable) or hasattr(args, "dtype"):
        raise ArgumentTypeError(
            f"args must be a list or tuple of the kernel's arguments, not {type(args).__name__}"
        )
    listed = list(args)
    check_copyable(listed)
    try:
        api.set_args(queue, kernel, listed)
    except (cl.Error, RuntimeError, OverflowError, struct.error) as error:
        raise ArgumentTypeError(
            f"cannot set the arguments of {kernel.function_name!r}: {error}"
        ) from None
    return listed


def _trials(
    queue: cl.CommandQueue, kernel: cl.Kernel, args: list[Any], resolver: Resolver, search: Search
) -> Trials:
    space, default = search.space, search.default
    api.wait_for_data(queue, args)
    regrouping = None
    if not space.may_tile:
        shapes = [choice for choice in search.origins if isinstance(choice, tuple)]
        regrouping = Regrouping(space.shape_of(default), shapes)
    uses = resolver.code.details(kernel).uses
    if len(uses) != len(args):
        # With declared types, one argument can stand for several parameters.
        uses = [Use()] * len(args)
    headroom = regrouping.headroom if regrouping else 1
    sandbox = Sandbox(timing.profiling_queue(queue), args, uses, headroom)
    last_arguments(kernel)
    supply(kernel, sandbox.args)
    return Trials(queue, kernel, resolver, space, default, sandbox, regrouping)


def _keep(resolver: Resolver, search: Search, ratio: float, store: bool, notes: list[str]) -> bool:
    """Put the leader in force. Returns whether other processes will have it too."""
    extents, leader = search.space.extents, search.leader
    seconds = search.seconds(leader)
    if seconds is None:
        return False
    # An entry compares with the rules' plan, even when an earlier tuning was the default.
    by_rules = seconds / ratio if search.default == "auto" else search.seconds("auto")
    entry = resolver.code.stored.add(
        search.space.request, leader, resolver.code.includes, seconds, by_rules or seconds, "tune"
    )
    resolver.forget(extents)
    if not store:
        return False
    problem = location.save([entry]) if entry.program.source else "its source is not known"
    if problem:
        notes.append(f"Only this process keeps the result: {problem}.")
    return not problem


def _notes(space: Space, trials: Trials, default: Choice) -> list[str]:
    if space.traits.required_size or DIFFERS not in trials.failures.values():
        return []
    if not trials.matches(default):
        return ["The output differs from run to run of one plan, so no other can be checked."]
    cause = "the order of its work-items"
    if space.traits.observes >= Observes.GROUPS:
        cause = f"its groups ({space.traits.evidence})"
    return [f"The kernel's output depends on {cause}."]


def _listed(search: Search, trials: Trials) -> list[Choice]:
    return [
        choice
        for choice in search.origins
        if choice in trials.samples or choice in trials.failures or choice in search.named
    ]


def _timing(search: Search, trials: Trials, choice: Choice) -> Timing:
    samples = tuple(trials.samples.get(choice, ()))
    verdict = "default" if choice == search.default else ""
    if choice == search.leader:
        verdict = CHOSEN
    elif choice in trials.failures:
        verdict = trials.failures[choice]
    elif not samples and search.is_ruled_out(choice):
        verdict = (
            f"not run: over {format_seconds(search.space.group_overhead(choice))} for its groups"
        )
    elif not samples:
        verdict = "not run: no time left"
    plan = search.space.unchecked_plan(choice)
    if samples:
        with suppress(LaunchError):
            plan = trials.plan(choice)
    return Timing(search.origins[choice], plan, samples, verdict)
