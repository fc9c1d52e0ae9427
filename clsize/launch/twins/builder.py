"""Chooses, among all the hot ranges of a context, what to analyse and build next, and does it.

That happens on another thread. Whatever stands to gain most for its price goes first, and as many
twins as the budget covers are built as one program.
"""

import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import NamedTuple

import pyopencl as cl

from clsize.device import background
from clsize.device.state import part_of
from clsize.launch.measuring.twin_trials import price_of_trial
from clsize.launch.twins.building import ContextTwins, Twin, context_twins
from clsize.launch.twins.cases import Case
from clsize.launch.twins.specialiser import Specialiser
from clsize.planning.figures import ANALYSIS_SECONDS, LOAD_SECONDS, TWIN_SECONDS
from clsize.tuning import budget, figures

Task = Callable[[], None]

# After a range's first launch, new work waits this long for other ranges to appear and be ranked.
_SETTLING_SECONDS = 0.3
_LOOKING_SECONDS = 0.05  # between rankings that find nothing affordable
# A trial needs a launch that finds the builder idle, so lesser work waits this long for one.
_TRIAL_SECONDS = 1.5


class Prospect(NamedTuple):
    """What is left to do before a range gains from a twin. Without a `case` that is everything."""

    gain: float
    """The seconds that it would have saved so far, or in the last run."""
    price: float
    """The seconds that all its remaining steps would cost the program."""
    next_price: float
    """The seconds that its next step takes."""
    specialiser: Specialiser
    case: Case | None = None
    twin: Twin | None = None

    @property
    def is_stored(self) -> bool:
        """Whether it only loads what is known already."""
        if self.case is None:
            return bool(self.specialiser.last_run.cases)
        return self.twin is self.case.twin


def prospects(specialiser: Specialiser, twins: ContextTwins) -> Iterator[Prospect]:
    """A range's next steps that are likely to repay their price."""
    lately = perf_counter() - figures.ASKING_SECONDS
    found = [_of_case(specialiser, c, twins) for c in specialiser.cases if c.seen_at > lately]
    is_new = specialiser.last_run.cases or specialiser.history.conclusive()
    if is_new and not specialiser.is_closed:
        found.append(_of_range(specialiser))
    return (each for each in found if each and each.gain * figures.TWIN_HORIZON >= each.price)


def _of_range(specialiser: Specialiser) -> Prospect:
    time = specialiser.time
    uncovered = 1 - sum(case.launches for case in specialiser.cases) / max(time.launches, 1)
    gain = figures.FIRST_TWIN_SAVING * max(uncovered, 0) * time.total
    if specialiser.last_run.cases:
        return Prospect(gain, LOAD_SECONDS, LOAD_SECONDS, specialiser)
    return Prospect(gain, ANALYSIS_SECONDS + TWIN_SECONDS, ANALYSIS_SECONDS, specialiser)


def _of_case(specialiser: Specialiser, case: Case, twins: ContextTwins) -> Prospect | None:
    time, adopted, outcome = specialiser.time, case.twin, case.outcome
    stake = time.total * min(case.launches / max(time.launches, 1), 1)
    left = stake / outcome.gain if adopted and outcome else stake
    if adopted and adopted not in twins.routes:
        return Prospect(stake - left, LOAD_SECONDS, LOAD_SECONDS, specialiser, case, adopted)
    for twin in case.untried[:1]:
        # Squared, as a guess at a small speed-up mostly comes to nothing.
        share = (1 - 1 / twin.text.promise) ** 2
        gain = left * share * (figures.LATER_TWIN_ODDS if outcome else 1)
        trial = price_of_trial(twin, time.seconds)
        if twin in twins.routes:
            return Prospect(gain, trial, trial, specialiser, case, twin)
        price = trial + twin.build_price * background.build_share(time.seconds)
        return Prospect(gain, price, twin.build_price, specialiser, case, twin)
    return None


class Builder:
    """The queues of a context own this together, as its kernels keep the context alive."""

    def __init__(self, twins: ContextTwins) -> None:
        self.twins = twins
        self._asking: dict[Specialiser, tuple[cl.Kernel, float]] = {}
        """Each with a Kernel of its code, and the time at which it counts as having stopped."""
        self._settled_at = 0.0
        self._built_at = self._next_look = 0.0

    def ask(self, specialiser: Specialiser, kernel: cl.Kernel) -> None:
        """Call now and then, for as long as the range is launched and has prospects."""
        held = self._asking.get(specialiser)
        # Not the user's own, which may hold buffers.
        own = held[0] if held else cl.Kernel(kernel.program, kernel.function_name)
        self._asking[specialiser] = own, perf_counter() + figures.ASKING_SECONDS
        if specialiser.last_run.ran_ahead:
            self._settled_at = self._next_look = self._built_at = 0
        elif specialiser.time.launches == 1:
            self._settled_at = perf_counter() + _SETTLING_SECONDS
        if background.is_busy() or (held and perf_counter() < self._next_look):
            return
        if task := self._next_task():
            background.start(functools.partial(self._work, task))
        else:
            self._next_look = perf_counter() + _LOOKING_SECONDS

    def _work(self, task: Task | None) -> None:
        while task:
            task()
            task = self._next_task() if threading.main_thread().is_alive() else None

    def _next_task(self) -> Task | None:
        ranked, balance, batch = self._ranked(), budget.process.balance, []
        budget.process.reserve(sum(prospect.price for prospect, _ in ranked))
        for prospect, kernel in ranked:
            # The next step's whole time must be at hand, as a script that ends now waits for it.
            if prospect.next_price > balance:
                break
            balance -= prospect.price
            if prospect.case is None:
                return functools.partial(_analyse, prospect.specialiser, kernel)
            if prospect.is_stored:
                return functools.partial(self._load, prospect)
            if prospect.twin not in self.twins.routes:
                batch.append(prospect)
            elif perf_counter() < self._built_at + _TRIAL_SECONDS:
                break
        return functools.partial(self._build, batch) if batch else None

    def _ranked(self) -> list[tuple[Prospect, cl.Kernel]]:
        """The best first. Those far beyond the budget are left out, as they would block it."""
        now, found = perf_counter(), []
        for specialiser, (kernel, stopped) in list(self._asking.items()):
            own = [(each, kernel) for each in prospects(specialiser, self.twins)]
            if own and now < stopped:
                found += own
            else:
                self._asking.pop(specialiser, None)
        dearest = budget.process.balance + figures.TWIN_HORIZON * budget.process.earned
        return sorted(
            (
                (each, kernel)
                for each, kernel in found
                if each.price <= dearest and (each.is_stored or now >= self._settled_at)
            ),
            key=lambda pair: -pair[0].gain / pair[0].price,
        )

    def _load(self, prospect: Prospect) -> None:
        started = perf_counter()
        self._build([prospect])
        if prospect.twin and perf_counter() - started > prospect.twin.build_price:
            # The driver's cache has lost it, so its first launch compiles where no clock sees it.
            budget.process.spend(prospect.twin.first_launch_price)

    def _build(self, batch: list[Prospect]) -> None:
        first = batch[0].specialiser
        device = first.code.device
        with budget.process.charging(background.build_share(first.time.seconds)):
            alike = [each.twin for each in batch if each.twin and each.twin.code.device == device]
            if len(alike) > 1:
                self.twins.build_together(alike)
            for *_, specialiser, case, twin in batch:
                assert case and twin
                try:
                    self.twins.route(twin)
                finally:
                    if twin not in self.twins.routes:
                        specialiser.give_up(case, twin, "its twin could not be built")
        self._built_at = perf_counter()


def _analyse(specialiser: Specialiser, kernel: cl.Kernel) -> None:
    with budget.process.charging(background.analysis_share(specialiser.time.seconds)):
        try:
            specialiser.add_cases(kernel)
        except Exception:
            specialiser.close("its analysis failed")
            raise


_by_twins: weakref.WeakValueDictionary[int, Builder] = weakref.WeakValueDictionary()


def context_builder(queue: cl.CommandQueue) -> Builder:
    """For `part_of`."""
    twins = part_of(queue, context_twins)
    return _by_twins.setdefault(id(twins), Builder(twins))
