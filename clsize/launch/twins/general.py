"""Good groups for kernels that read their range: one twin, given any range as arguments."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING

import pyopencl as cl

from clsize.device import background
from clsize.device.routes import Offset, Route, WaitList
from clsize.device.state import part_of
from clsize.launch.capture.arguments import certain_arguments, last_arguments
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.twins.building import Twin, TwinRoute, context_twins
from clsize.model import LaunchError
from clsize.planning.payoff import NEVER
from clsize.planning.request import Request
from clsize.tuning import budget
from clsize.tuning.budget import Countdown

if TYPE_CHECKING:
    from clsize.analysis.twins import TwinText

logger = logging.getLogger("clsize")


class GeneralTwins:
    """One kernel's general twin for each count of axes; None where it can have none."""

    def __init__(self, code: CompiledKernel) -> None:
        self.code = code
        self.texts: dict[int, TwinText | None] = {}

    def text(self, kernel: cl.Kernel, axes: int) -> "TwinText | None":
        if axes not in self.texts:
            outline = self.code.details(kernel).outline
            self.texts[axes] = (
                self.code.findings.general_twin(self.code.macros(kernel), axes) if outline else None
            )
            if outline and outline.general_refusal:
                logger.info("%s: not tiled, as %s", self.code.name, outline.general_refusal)
        return self.texts[axes]


class GeneralTwinSelector(Route):
    """Selects the twin in place of `tiles` once it is due, and `fallback` whenever it cannot."""

    def __init__(
        self,
        twins: GeneralTwins,
        request: Request,
        tiles: Route,
        fallback: Route,
        countdown: Countdown,
    ) -> None:
        self.plan, self.saving, self.fallback = tiles.plan, tiles.saving, fallback
        self._twins, self._request, self._countdown = twins, request, countdown
        self._twin: Twin | None = None

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        route = None
        if certain_arguments(kernel, self._twins.code.argument_count):
            route = part_of(queue, context_twins).routes.get(self._twin) if self._twin else None
            route = route or self._route_if_due(queue, kernel)
        if route is not None:
            with suppress(LaunchError):
                return route.moved_to(offset) if offset else route
        return self.fallback.select(queue, kernel, wait_for, offset)

    def _route_if_due(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> TwinRoute | None:
        def prepare() -> None:
            with budget.process.charging(background.build_share()):
                self.prepare(queue, kernel)

        if not self.is_built(queue) and self._countdown.is_due():
            background.start(prepare)
            if self._countdown.is_worth_waiting():
                background.wait()
        if not self.is_built(queue):
            return None
        with budget.process.charging():
            return self.prepare(queue, kernel)

    def is_built(self, queue: cl.CommandQueue) -> bool:
        """Perhaps for another range."""
        text = self._twins.texts.get(len(self._request.extents))
        return text is not None and part_of(queue, context_twins).has_built(self._twins.code, text)

    def prepare(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> TwinRoute | None:
        """Build the twin now. None if that cannot be done."""
        last_arguments(kernel)
        twins, axes = self._twins, len(self._request.extents)
        text = twins.text(kernel, axes)
        if text is None:
            self._countdown = Countdown(NEVER)
            return None
        extents = self._request.extents
        self._twin = self._twin or Twin(
            twins.code, text, extents, (0,) * axes, self.plan, self.fallback
        )
        if not self.is_built(queue):
            # The driver takes this time later, on a thread of its own.
            budget.process.spend(self._twin.first_launch_price)
        route = part_of(queue, context_twins).route(self._twin)
        if route is None:
            twins.texts[axes] = None
        else:
            route.saving = self.saving
        return route
