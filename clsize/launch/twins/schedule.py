"""The steps towards a range's twins that are taken at its launches, on the user's thread.

They time launches, note arguments, hold trials, and ask builder.py for analyses and builds.
"""

import functools
from collections.abc import Callable
from math import ceil, prod
from time import perf_counter

from clsize.device import background, waiting
from clsize.device.routes import PendingLaunch, Route
from clsize.device.state import part_of
from clsize.launch.capture.kernel_state import kernel_state
from clsize.launch.measuring.twin_trials import price_of_trial
from clsize.launch.twins.builder import context_builder, prospects
from clsize.launch.twins.building import context_twins
from clsize.launch.twins.cases import Case
from clsize.launch.twins.history import SeenLaunch
from clsize.launch.twins.specialiser import Specialiser
from clsize.planning.figures import ANALYSIS_SECONDS, LOAD_SECONDS, TWIN_SECONDS, figures_for
from clsize.planning.payoff import NEVER
from clsize.tuning import budget, figures

Step = tuple[Route | None, int]
"""A route for this launch, if not the usual one, and how many launches later the next step is."""

# A small range is seldom worth timing soon.
_ITEMS_BEFORE_TIMING = 2**20
_LATEST_FIRST_TIMING = 64
_LEAST_LAUNCH_COSTS = 3
# A range of shorter launches is given up once one twin has lost, as watching it slows each launch.
_SHORT_SECONDS = 200e-6
# The device's time between steps, while there is work to do and while there is none.
_BUSY_SECONDS, _IDLE_SECONDS = 0.01, 0.1
_LOAD_PATIENCE_SECONDS = 4 * LOAD_SECONDS
_POLL_SECONDS = 0.001


def eager_step(specialiser: Specialiser, case: Case | None, launch: PendingLaunch) -> Step:
    """For CLSIZE_SPECIALISE=always: each new case gets a twin at its first launch, untimed."""
    queue, kernel, wait_for, offset = launch
    if case is None and not specialiser.outline(kernel):
        return None, NEVER
    if case and not case.twin:
        return None, 1
    if specialiser.arguments_of(kernel):
        if not waiting.drain(queue, wait_for, TWIN_SECONDS):
            return None, specialiser.time.launches
        specialiser.specialise(queue, kernel, offset, timed=False)
    return None, NEVER if specialiser.is_closed and not case else 1


def watching_step(specialiser: Specialiser, launch: PendingLaunch) -> Step:
    """For a launch that no case covers: times it, and notes its arguments."""
    time = specialiser.time
    first_timed = min(
        _ITEMS_BEFORE_TIMING // prod(specialiser.request.extents), _LATEST_FIRST_TIMING
    )
    if time.launches < first_timed and not time.earlier:
        return None, first_timed - time.launches
    least = _LEAST_LAUNCH_COSTS * figures_for(specialiser.code.limits).device_launch_us * 1e-6
    if time.failures > 1 and not time.seconds:
        specialiser.close("its launches could not be timed")
    elif 0 < time.seconds < least:
        specialiser.close("it takes little longer than launching does")
    if specialiser.is_closed:
        return None, NEVER

    was_recorded = kernel_state(launch.kernel).calls_to_record > 0
    known, history = specialiser.arguments_of(launch.kernel), specialiser.history
    if known:
        history.launches.append(SeenLaunch(dict(known), launch.offset))
        if time.total >= figures.WARM_SECONDS and not specialiser.cases:
            budget.process.reserve(figures.FIRST_TWIN_SECONDS)
    has_work = _ask_for_work(specialiser, launch)
    if case := specialiser.case_of(launch.kernel, launch.offset):  # Just made.
        return case_step(specialiser, case, launch)[0], 1
    if (specialiser.last_run.ran_ahead and known and not history.conclusive()) or not was_recorded:
        launches = 1
    elif not time.seconds:
        launches = 1 + time.launches // 16
    else:
        is_busy = has_work or (known and not history.conclusive())
        launches = _launches_in(_BUSY_SECONDS if is_busy else _IDLE_SECONDS, time.seconds)
    return time.timed_if_due(specialiser.general.select(*launch)), launches


def case_step(specialiser: Specialiser, case: Case, launch: PendingLaunch) -> Step:
    """For a launch of this case: tries its next twin, or times the one in use again."""
    case.seen_at = perf_counter()
    has_work = _ask_for_work(specialiser, launch)
    twins, outcome = part_of(launch.queue, context_twins), case.outcome
    if has_work and case.untried and case.untried[0] in twins.routes:
        _hold_trial(specialiser, case, launch)
    seconds = outcome.seconds if case.twin and outcome else specialiser.time.seconds
    launches = _launches_in(_BUSY_SECONDS if has_work else _IDLE_SECONDS, seconds)
    if case.postponements:
        launches <<= case.postponements - 1
    if not case.twin and not case.untried:
        if outcome and outcome.general_seconds < _SHORT_SECONDS:
            specialiser.is_closed = True
        return None, NEVER

    retiming, route = case.retiming, twins.routes.get(case.twin) if case.twin else None
    if retiming is None or route is None:
        return None, launches
    general = functools.partial(specialiser.general.select, *launch)
    timed = retiming.route(case.launches, route, general)
    case.saving = min(case.saving, retiming.outcome.saving)
    if retiming.losses >= figures.LOSSES_TO_DROP:
        reason = f"on later data its twin ran at {retiming.outcome.gain:.2f} times its speed"
        specialiser.give_up(case, route.twin, reason)
    return timed, 1 if timed else min(launches, max(retiming.due - case.launches, launches // 10))


def _ask_for_work(specialiser: Specialiser, launch: PendingLaunch) -> bool:
    """Asks the builder for this range's next step. False if no step would repay its price.

    A rerun waits briefly for a stored twin, and for new ones if its loop would outrun them.
    """
    builder, time = part_of(launch.queue, context_builder), specialiser.time

    def is_loading() -> bool:
        return any(each.is_stored for each in prospects(specialiser, builder.twins))

    if not any(prospects(specialiser, builder.twins)):
        return False
    if not any(case.outcome for case in specialiser.cases):
        specialiser.status = "the script has not run for long enough to pay for a twin"
    was_busy = background.is_busy()
    with budget.process.charging():
        builder.ask(specialiser, launch.kernel)
    if specialiser.last_run.ran_ahead:
        background.wait(max(budget.process.balance, 0))
    elif not was_busy and time.seconds > LOAD_SECONDS / 4:
        _wait_while(is_loading, min(_LOAD_PATIENCE_SECONDS, budget.process.balance))
    return True


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = perf_counter() + seconds
    while background.is_busy() and condition() and perf_counter() < deadline:
        background.wait(_POLL_SECONDS)


def _hold_trial(specialiser: Specialiser, case: Case, launch: PendingLaunch) -> None:
    """Once earlier commands are over, and no work of clsize's would disturb the timings."""
    queue, kernel, wait_for, _ = launch
    known, time = specialiser.arguments_of(kernel), specialiser.time
    price = price_of_trial(case.untried[0], time.seconds, known)
    spare = budget.process.balance - price
    if spare < 0:
        return
    # A wait that times out is wasted. So unless the budget covers one more launch, the trial is
    # held only if the queue is already idle.
    can_wait = spare >= time.seconds
    patience = min(2 * spare, price * 2**case.postponements) if can_wait else _POLL_SECONDS
    with budget.process.charging():
        background.wait(min(spare, ANALYSIS_SECONDS) * can_wait)
        if background.is_busy():
            return
        if waiting.drain(queue, wait_for, patience):
            case.postponements = 0
            specialiser.try_next(queue, kernel, case, allowance=spare + price)
        else:
            case.postponements += can_wait


def _launches_in(seconds: float, each: float) -> int:
    return ceil(seconds / each) if each else 1
