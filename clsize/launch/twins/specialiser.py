"""The specialised twins of one kernel on one range: making, judging and remembering them.

When each of those steps is taken is decided in schedule.py and builder.py.
"""

import atexit
import logging
import os
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

import pyopencl as cl

from clsize.device.routes import Offset, Route
from clsize.device.state import part_of
from clsize.launch.capture.arguments import certain_arguments
from clsize.launch.capture.kernel_state import Arguments
from clsize.launch.measuring.twin_trials import Outcome, Unfit, try_twin
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.twins.assumptions import Assumptions
from clsize.launch.twins.building import Twin, context_twins
from clsize.launch.twins.cases import Case
from clsize.launch.twins.history import History, SeenLaunch
from clsize.launch.twins.last_run import LastRun
from clsize.launch.twins.time_spent import TimeSpent
from clsize.model import Observes, Plan
from clsize.planning.request import Request
from clsize.tuning import figures, location
from clsize.tuning.entries import AUTOMATIC

if TYPE_CHECKING:
    from clsize.analysis.twins import Facts, Outline

logger = logging.getLogger("clsize")

_specialisers: weakref.WeakSet["Specialiser"] = weakref.WeakSet()


class Specialiser:
    def __init__(
        self,
        code: CompiledKernel,
        request: Request,
        general: Route,
        leader: Callable[[cl.Kernel], Route] | None,
    ) -> None:
        """`leader` gives the route to beat, if `general` is itself trying plans."""
        self.code, self.request, self._leader = code, request, leader
        self.general = general
        """The route of launches that no twin serves."""
        self.cases: list[Case] = []
        self.time, self.history = TimeSpent(), History()
        self.status = "it has not run for long enough"
        """Why a launch has no twin, as a clause."""
        self.is_closed = False
        """It will make no more cases."""
        self.last_run = LastRun(code.stored, request.extents, self.time)
        self._lock = threading.RLock()
        _specialisers.add(self)

    def arguments_of(self, kernel: cl.Kernel) -> Arguments | None:
        known = certain_arguments(kernel, self.code.argument_count)
        if known is None:
            self.status = "its arguments were not given with the launch, or cannot be copied"
        return known

    def case_of(self, kernel: cl.Kernel, offset: Offset) -> Case | None:
        """None also if the kernel's arguments are not certain."""
        known = certain_arguments(kernel, self.code.argument_count)
        return self.case_for(known, offset) if known else None

    def case_for(self, known: Arguments, offset: Offset) -> Case | None:
        for case in self.cases:
            if case.assumptions.hold(known, offset):
                return case
        return None

    def specialise(
        self,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        offset: Offset,
        *,
        timed: bool,
        store: bool = True,
    ) -> None:
        """Finds the twin for the kernel's present arguments, at any cost, on an idle queue."""
        with self._lock:
            known = self.arguments_of(kernel)
            case = self.case_of(kernel, offset)
            if case is None and (outline := self.outline(kernel)) and known:
                launch = SeenLaunch(dict(known), offset)
                case = self._add_case_of(kernel, outline, launch, [launch])
            while case and case.untried and (timed or not case.twin):
                self.try_next(queue, kernel, case, timed=timed, store=store)
            if case and case.twin and not part_of(queue, context_twins).route(case.twin):
                self.give_up(case, case.twin, "its twin could not be built")

    def outline(self, kernel: cl.Kernel) -> "Outline | None":
        """None if it can have no more cases. The first call analyses the kernel."""
        traits, outline = self.code.traits(kernel), self.code.details(kernel).outline
        if outline is None or traits.observes >= Observes.GROUPS:
            self.close(traits.evidence)
        elif outline.refusal:
            self.close(outline.refusal)
        elif len(self.cases) >= figures.MOST_FACTS_A_RANGE:
            self.close("its arguments have changed too often")
        else:
            return outline
        return None

    def add_cases(self, kernel: cl.Kernel) -> None:
        """Those of an earlier run, and those that recent launches show."""
        with self._lock:
            for fields in self.last_run.cases:
                outline = self.outline(kernel)
                if outline and (facts := self.last_run.facts(fields, outline)):
                    self._add_case(kernel, outline, facts)
            self.last_run.cases = []
            launches = list(self.history.launches)
            for launch in reversed(self.history.conclusive()):
                if not self.case_for(*launch) and (outline := self.outline(kernel)):
                    self._add_case_of(kernel, outline, launch, launches)
            self.history.launches.clear()
            self.history.launches.extend(each for each in launches if not self.case_for(*each))

    def try_next(
        self,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        case: Case,
        *,
        timed: bool = True,
        store: bool = True,
        allowance: float | None = None,
    ) -> None:
        """The kernel's arguments must be of this case, and all earlier commands must be over."""
        twin = next(iter(case.untried), None)
        if twin is None:  # Another thread has tried it.
            return
        route = part_of(queue, context_twins).route(twin)
        try:
            if route is None:
                raise Unfit("its twin could not be built")
            rival = self._leader(kernel) if self._leader else self.general
            outcome = try_twin(queue, kernel, rival, route, timed, allowance)
        except Unfit as error:
            return self.give_up(case, twin, str(error))
        self._conclude(case, twin, outcome)
        self.last_run.foresee_savings(self.cases)
        route.plan = twin.plan
        if timed:
            self.time.note(outcome.general_seconds)
            details = {"twin": twin.text.key, "same_bits": outcome.has_same_bits}
            times = outcome.seconds, outcome.general_seconds
            entry = self.code.stored.record(twin.extents, _kind(twin), details, *times, AUTOMATIC)
            if store:
                location.save_in_background([entry])

    def give_up(self, case: Case, twin: Twin, reason: str) -> None:
        case.discard(twin)
        self.explain(reason)

    def explain(self, status: str) -> None:
        self.status = status
        logger.info("%s over %s: not specialised, as %s", self.code.name, self.request[0], status)

    def close(self, status: str) -> None:
        if (self.is_closed, self.status) != (True, status):
            self.is_closed = True
            self.explain(status)

    def _add_case_of(
        self, kernel: cl.Kernel, outline: "Outline", launch: SeenLaunch, among: list[SeenLaunch]
    ) -> Case | None:
        facts = self.history.facts(outline, self.request.extents, launch, among)
        if facts is None:
            self.close("its offset keeps changing")
        return facts and self._add_case(kernel, outline, facts)

    def _add_case(self, kernel: cl.Kernel, outline: "Outline", facts: "Facts") -> Case:
        """With any twin that an earlier run adopted.

        Its text is derived anew from the kernel's source, or from a record of that very step. So
        a stored verdict only says whether a twin that is proven right is also fast.
        """
        code, general = self.code, self.general
        texts = code.findings.twins(code.macros(kernel), facts)
        relied_on = facts
        if texts:
            constants = tuple({pair for text in texts for pair in text.constants})
            unaliased = any(text.needs_unaliased for text in texts)
            relied_on = facts._replace(constants=constants, unaliased=unaliased)
        else:
            self.explain("what is known of it could change how it rounds")
        twins = [Twin(code, text, *facts[:2], general.plan, general) for text in texts]
        case = Case(facts, Assumptions(outline, relied_on), twins)
        recent = [case.assumptions.hold(*launch) for launch in list(self.history.launches)]
        case.launches = self.time.launches * sum(recent) // max(len(recent), 1)
        for twin in twins:
            if entry := code.stored.find(facts.extents, _kind(twin)):
                has_same_bits = entry.choice.get("same_bits") is True
                outcome = Outcome(has_same_bits, entry.seconds, entry.default_seconds)
                self._conclude(case, twin, outcome)
        # Other threads may be reading the old list.
        self.cases = [*self.cases, case]
        self.last_run.foresee_savings(self.cases)
        return case

    def _conclude(self, case: Case, twin: Twin, outcome: Outcome) -> None:
        case.conclude(twin, outcome)
        if case.twin is twin:
            speed = f"{outcome.gain:.2f} times as fast" if outcome.is_timed else "not timed"
            reason = f"{self.request.strategy}: a specialised twin, {speed}: {twin.text.summary}"
            twin.plan = Plan(self.general.plan.launches, reason, needs_twin=True)
            self.status = "its arguments are not those that its twin was built for"
            logger.info("%s over %s: %s", self.code.name, self.request.extents, reason)
        elif case.twin is None and outcome.has_same_bits:
            self.explain(f"a twin ran at {outcome.gain:.2f} times its speed")
        elif case.twin is None:
            self.explain("a twin's output differed from its own")


def _kind(twin: Twin) -> str:
    return f"twin {twin.digest[:16]}"


@atexit.register
def save_times() -> None:
    found = (e.last_run.entry_for_next(e.cases, e.is_closed) for e in list(_specialisers))
    if entries := list(filter(None, found)):
        location.save(entries, is_brief=True)
    _specialisers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_specialisers.clear)
