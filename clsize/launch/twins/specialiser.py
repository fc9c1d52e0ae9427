"""The specialised twins of one kernel on one range: making, judging and remembering them.

When each of those steps is taken is decided in schedule.py.
"""

import hashlib
import logging
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import pyopencl as cl

from clsize.device.routes import Route
from clsize.device.state import part_of
from clsize.launch.capture.arguments import keep_recording
from clsize.launch.measuring.twin_trials import Inconclusive, LiveLaunch, Outcome, Unfit, try_twin
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.twins.assumptions import Assumptions
from clsize.launch.twins.building import Twin, TwinRoute, context_twins
from clsize.model import Observes, Plan
from clsize.planning.payoff import NEVER
from clsize.planning.request import Request
from clsize.tuning import figures, location
from clsize.tuning.constants import ArgumentHistory
from clsize.tuning.entries import AUTOMATIC

logger = logging.getLogger("clsize")


@dataclass(eq=False)
class Case:
    """The launches that share some facts, and the twins for them."""

    assumptions: Assumptions
    untried: list[Twin]
    twin: Twin | None = None
    """The one in use."""
    outcome: Outcome | None = None
    """Of that twin; or, while there is none, of the last to be rejected."""
    launches_to_retry: int = 0
    """How many launches must pass before the next twin is tried."""
    rebuilds: int = 0
    postponements: int = 0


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
        self.status = "it has not run for long enough"
        """Why a launch has no twin, as a clause."""
        self.is_refused = False
        self._history = ArgumentHistory()

    @property
    def has_room(self) -> bool:
        return len(self.cases) < figures.MOST_FACTS_A_RANGE

    def arguments_of(self, kernel: cl.Kernel) -> dict[int, bytes] | None:
        """None unless all are known."""
        known = keep_recording(kernel)
        if len(known) == self.code.argument_count:
            return known
        self.status = "its arguments are not known, or cannot be copied"
        return None

    def specialise(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, *, timed: bool, store: bool = True
    ) -> TwinRoute | None:
        """The twin for the kernel's present arguments, at any cost. The queue must be idle."""
        case = self.case_of(keep_recording(kernel))
        if case is None:
            known = self.arguments_of(kernel) if self.may_have_twins(kernel) else None
            if known is None:
                return None
            case = self.add_case(kernel, [known])
        for _ in range(len(case.untried)):
            postponements = case.postponements
            if case.untried and (timed or not case.twin):
                self.try_next(queue, kernel, case, timed=timed, store=store)
            if case.postponements > postponements:
                break
        else:
            case.launches_to_retry = NEVER
        return self.route_of(queue, case)

    def case_of(self, known: dict[int, bytes]) -> Case | None:
        for case in self.cases:
            if case.assumptions.hold(known):
                return case
        return None

    def explain(self, status: str) -> None:
        self.status = status
        logger.info("%s over %s: not specialised, as %s", self.code.name, self.request[0], status)

    def may_have_twins(self, kernel: cl.Kernel) -> bool:
        """The first call analyses the kernel."""
        traits, outline = self.code.traits(kernel), self.code.details(kernel).outline
        if outline is None or traits.observes >= Observes.GROUPS:
            self.explain(traits.evidence)
        elif outline.refusal:
            self.explain(outline.refusal)
        elif not self.has_room:
            self.explain("its arguments have changed too often")
        else:
            return True
        self.is_refused = not self.cases
        return False

    def add_case(self, kernel: cl.Kernel, launches: Sequence[dict[int, bytes]]) -> Case:
        """For the last of these launches, with any twin that an earlier run adopted."""
        from clsize.analysis.twins import Facts

        code, request, known = self.code, self.request, launches[-1]
        outline = code.details(kernel).outline
        assert outline is not None
        constants = self._history.constants(launches, outline.integers)
        values = {i: struct.unpack(f"={outline.integers[i]}", v)[0] for i, v in constants.items()}
        unaliased = Assumptions(outline, code.argument_count, {}, True).hold(known)
        facts = Facts(request.extents, request.offset, tuple(values.items()), unaliased)
        texts = code.findings.twins(code.macros(kernel), facts)
        if texts:
            constants = {i: constants[i] for text in texts for i, _ in text.constants}
            unaliased = any(text.needs_unaliased for text in texts)
        else:
            self.explain("what is known of it could change how it rounds")
        untried = [Twin(code, text, request, self.general.plan, self.general) for text in texts]
        case = Case(Assumptions(outline, code.argument_count, constants, unaliased), untried)
        for twin in list(untried):
            if outcome := self._recalled(twin):
                self._conclude(case, twin, outcome)
        case.launches_to_retry = case.launches_to_retry if case.untried else NEVER
        # Other threads may be reading the old list.
        self.cases = [*self.cases, case]
        return case

    def try_next(
        self,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        case: Case,
        *,
        timed: bool = True,
        store: bool = True,
        live: LiveLaunch | None = None,
    ) -> None:
        """The kernel's arguments must be of this case, and all earlier commands must be over."""
        twin, twins = case.untried[0], part_of(queue, context_twins)
        route = twins.routes.get(twin) or twins.build(twin)
        try:
            if route is None:
                raise Unfit("its twin could not be built")
            rival = self._leader(kernel) if self._leader else self.general
            outcome = try_twin(queue, kernel, rival, route, timed, live)
        except Inconclusive as error:
            case.postponements += 1
            case.launches_to_retry = 4**case.postponements
            return self.explain(str(error))
        except Unfit as error:
            return self.give_up(case, str(error))
        self._conclude(case, twin, outcome)
        route.refresh()
        if timed:
            details = {"twin": twin.text.key, "same_bits": outcome.has_same_bits}
            times = outcome.seconds, outcome.general_seconds
            entry = self.code.stored.record(
                self.request.extents, self._kind(twin), details, *times, AUTOMATIC
            )
            if store:
                location.save_in_background([entry])

    def give_up(self, case: Case, reason: str) -> None:
        """On the case's next twin."""
        del case.untried[:1]
        case.launches_to_retry = 0 if case.untried else NEVER
        self.explain(reason)

    def route_of(self, queue: cl.CommandQueue, case: Case) -> TwinRoute | None:
        """That of the case's twin, built now if this context lacks it."""
        if case.twin is None:
            return None
        twins = part_of(queue, context_twins)
        route = twins.routes.get(case.twin) or twins.build(case.twin)
        if route is None:
            case.twin = None
            self.explain("its twin could not be built")
        return route

    def _conclude(self, case: Case, twin: Twin, outcome: Outcome) -> None:
        if twin in case.untried:
            case.untried.remove(twin)
        best = case.outcome.gain if case.twin and case.outcome else 1
        if outcome.has_same_bits and outcome.gain >= best * figures.MIN_TWIN_GAIN:
            self._adopt(case, twin, outcome)
        elif case.twin is None:
            case.outcome = outcome
            slower = f"a twin ran at {outcome.gain:.2f} times its speed"
            self.explain(
                slower if outcome.has_same_bits else "a twin's output differed from its own"
            )
        if case.twin and outcome.gain >= figures.AMPLE_TWIN_GAIN:
            # Only one that was too costly to go first may still be better.
            size = case.twin.text.operations
            case.untried = [each for each in case.untried if each.text.operations > size]
        rest = ceil(figures.RETRY_SECONDS / outcome.general_seconds)
        case.launches_to_retry = rest if case.untried else NEVER

    def _adopt(self, case: Case, twin: Twin, outcome: Outcome) -> None:
        speed = f"{outcome.gain:.2f} times as fast" if outcome.is_timed else "not timed"
        reason = f"{self.request.strategy}: a specialised twin, {speed}: {twin.text.summary}"
        twin.plan = Plan(self.general.plan.launches, reason, needs_twin=True)
        # Less a margin, so that a gain which is partly noise cannot cause overspending.
        saved = outcome.general_seconds - outcome.seconds
        twin.saving = (saved - min(saved / 2, outcome.general_seconds / 5)) * outcome.is_timed
        case.twin, case.outcome = twin, outcome
        self.status = "its arguments are not those that its twin was built for"
        logger.info("%s over %s: %s", self.code.name, self.request.extents, reason)

    def _kind(self, twin: Twin) -> str:
        """A verdict holds for the very text that was tried, whichever release writes it."""
        source = self.code.includes.mark(twin.text.source)
        return f"twin {hashlib.sha256(source).hexdigest()[:16]}"

    def _recalled(self, twin: Twin) -> Outcome | None:
        entry = self.code.stored.find(self.request.extents, self._kind(twin))
        if entry is None:
            return None
        return Outcome(entry.choice.get("same_bits") is True, entry.seconds, entry.default_seconds)
