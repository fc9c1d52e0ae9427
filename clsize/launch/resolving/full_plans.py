"""The best known plan for a request, whatever it costs to make, and the route that runs it."""

from dataclasses import replace

import pyopencl as cl

from clsize.device.bounded import BoundedDict
from clsize.device.routes import Route
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.twins.general import GeneralTwins, GeneralTwinSelector
from clsize.model import KernelTraits, Observes, Plan
from clsize.planning.cost import CostModel
from clsize.planning.figures import COMPILE_SECONDS, TWIN_SECONDS
from clsize.planning.payoff import trusted_saving
from clsize.planning.planner import make_plan
from clsize.planning.request import Request
from clsize.tuning import budget
from clsize.tuning.budget import Countdown
from clsize.tuning.space import Choice, Space

RANGES_A_KERNEL = 512


class Planner:
    """A required size comes first, then a stored measurement, then the strategy."""

    def __init__(self, code: CompiledKernel) -> None:
        self._code = code
        self._general_twins = GeneralTwins(code)
        self._plans: BoundedDict[Request, Plan] = BoundedDict(RANGES_A_KERNEL)

    def route(self, kernel: cl.Kernel, request: Request) -> Route:
        code = self._code
        if code.declared.required_size:
            return code.direct_route(make_plan(code.limits, code.declared, request))
        stored = self.stored_choice(kernel, request)[1]
        if stored is not None:
            return self.route_by(kernel, request, stored)
        # A function of the user's is obeyed like an explicit size, whatever the stack.
        is_rule = isinstance(request.strategy, str) and request.strategy != "driver"
        needs_traits = request.strategy == "auto" or (is_rule and code.may_overflow_stack)
        needs_traits = needs_traits and 0 not in request.extents
        plan = self._plan(code.traits(kernel) if needs_traits else code.declared, request)
        return self.route_by(kernel, request, plan, is_measured=False)

    def route_by(
        self, kernel: cl.Kernel, request: Request, plan: Plan, is_measured: bool = True
    ) -> Route:
        """The twin of a measured plan is known to be worth building."""
        code = self._code
        tiles = code.direct_route(plan)
        if code.analysed and plan.launches and request.strategy == "auto":
            tiles.saving = trusted_saving(code.limits, code.analysed, request, plan)
        if not plan.needs_twin or code.text is None:
            self._charge_for_compiling(plan)
            return tiles
        traits = code.traits(kernel)
        evidence = f"{traits.evidence}, and no twin that is given the range is in use"
        untiled = replace(traits, observes=Observes.GROUPS, evidence=evidence)
        whole = make_plan(code.limits, untiled, request)
        model = CostModel(code.limits, traits, request)
        saving = model.seconds(whole.launches) - model.seconds(plan.launches)
        countdown = (
            Countdown(1, saving=saving) if is_measured else Countdown.to_repay(TWIN_SECONDS, saving)
        )
        fallback = code.direct_route(whole)
        return GeneralTwinSelector(self._general_twins, request, tiles, fallback, countdown)

    def space(self, kernel: cl.Kernel, request: Request, in_force: Choice = "auto") -> Space:
        """The plans that measurement may choose from, while launches go by `in_force`."""
        code = self._code
        traits = code.declared if code.declared.required_size else code.traits(kernel)
        space = Space(code.limits, traits, request, self._plan(traits, request))
        if space.may_tile or not any(use.may_be_local for use in code.details(kernel).uses):
            return space
        # A LocalMemory argument is sized for the group that `plan` gave, and no larger.
        return Space(code.limits, traits, request, space.auto, space.shape_of(in_force))

    def stored_choice(self, kernel: cl.Kernel, request: Request) -> tuple[Choice, Plan | None]:
        """What the store has for this request; "auto" and no plan if that is nothing."""
        code = self._code
        is_plain = request.strategy == "auto" and request.coverage == "exact"
        if not is_plain or 0 in request.extents or not code.stored.near(request):
            return "auto", None
        space = self.space(kernel, request)
        return code.stored.plan_within(
            space,
            code.includes,
            lambda extents: self.space(kernel, request._replace(extents=extents)),
        )

    def _charge_for_compiling(self, plan: Plan) -> None:
        """The driver does that later on a thread of its own, so an estimate must do."""
        code = self._code
        if code.limits.compiles_each_local_size and plan.launches:
            new = {launch.local_size for launch in plan.launches} - code.compiled_sizes
            code.compiled_sizes |= new
            budget.process.spend(COMPILE_SECONDS * max(len(new) - 1, 0))

    def _plan(self, traits: KernelTraits, request: Request) -> Plan:
        plan = self._plans.get(request)
        return plan or self._plans.put(request, make_plan(self._code.limits, traits, request))
