"""Good groups for kernels that read their range: one twin, given any range as arguments."""

import functools
import logging
from typing import TYPE_CHECKING

import pyopencl as cl

from clsize.device import background, waiting
from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.launch.capture.arguments import keep_recording
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.twins.building import Twin, TwinRoute, context_twins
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

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> Route:
        if len(keep_recording(kernel)) != self._twins.code.argument_count:
            return self.fallback
        route = part_of(queue, context_twins).routes.get(self._twin) if self._twin else None
        if route is not None:
            return route
        if self.is_built(queue):
            with budget.process.charging():
                return self.prepare(queue, kernel) or self.fallback
        if self._countdown.is_due():
            if not background.is_busy():
                background.Job(functools.partial(self.prepare, queue, kernel))
            waiting.keep_pace(queue, id(self), 4 * self.saving)
        return self.fallback

    def is_built(self, queue: cl.CommandQueue) -> bool:
        """Perhaps for another range."""
        text = self._twins.texts.get(len(self._request.extents))
        return text is not None and part_of(queue, context_twins).has_built(self._twins.code, text)

    def prepare(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> TwinRoute | None:
        """Build the twin now. None if that cannot be done."""
        keep_recording(kernel)
        twins, axes = self._twins, len(self._request.extents)
        text = twins.text(kernel, axes)
        if text is None:
            self._countdown = Countdown(NEVER)
            return None
        self._twin = self._twin or Twin(
            twins.code, text, self._request, self.plan, self.fallback, self.saving
        )
        if not self.is_built(queue):
            budget.process.spend(self._twin.first_launch_price)  # out of sight
        route = part_of(queue, context_twins).build(self._twin)
        if route is None:
            twins.texts[axes] = None
        return route
