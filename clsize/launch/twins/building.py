"""Twins as built for one context, and the route that runs a launch on one."""

import copy
import hashlib
import json
import logging
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyopencl as cl

from clsize.device import driver, private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import Handle
from clsize.device.description import limits_of
from clsize.device.routes import Offset, Route, WaitList
from clsize.device.state import state_of
from clsize.launch.capture.kernel_state import Arguments
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.model import Launch, LaunchError, Plan, Quirk, Shape, check_launch
from clsize.planning.figures import RECOMPILE_SECONDS, TWIN_SECONDS, figures_for
from clsize.tuning import analyses

if TYPE_CHECKING:
    from clsize.analysis.twins import TwinText

_TWINS_A_CONTEXT = 128

logger = logging.getLogger("clsize")


@dataclass(eq=False)
class Twin:
    """A twin's text, and the range that it is to run. It belongs to no context."""

    code: CompiledKernel
    text: "TwinText"
    extents: Shape
    offset: Shape
    plan: Plan
    fallback: Route
    """For a launch that the driver refuses on the twin."""

    @cached_property
    def digest(self) -> str:
        """Of the very text that is compiled, whichever release writes it."""
        return hashlib.sha256(self.code.includes.mark(self.text.source)).hexdigest()

    @property
    def build_price(self) -> float:
        later = RECOMPILE_SECONDS if self.code.limits.compiles_each_local_size else 0
        return TWIN_SECONDS - later + self._code_seconds

    @property
    def first_launch_price(self) -> float:
        """PoCL generates code only then, and holds up the whole process meanwhile."""
        is_lazy = self.code.limits.compiles_each_local_size
        return RECOMPILE_SECONDS + self._code_seconds if is_lazy else 0.0

    @property
    def _code_seconds(self) -> float:
        return 1e-6 * figures_for(self.code.limits).compile_us * self.text.operations


class BuiltTwin:
    """Threads and ranges share it."""

    def __init__(self, kernel: cl.Kernel) -> None:
        self.kernel, self.lock = kernel, threading.RLock()
        self.arguments: object = None
        """Those that it has, if they need not be set again."""


class TwinRoute(Route):
    """Runs the twin with the arguments of the user's kernel, which must be certain."""

    def __init__(self, twin: Twin, built: BuiltTwin) -> None:
        code = twin.code
        self.twin, self.plan, self._built = twin, twin.plan, built
        self.must_compile = code.limits.compiles_each_local_size
        self._limits = limits_of(code.device, built.kernel)
        self._holds_buffers = Quirk.KEEPS_ARGUMENTS_ALIVE in code.description.quirks
        self._place_at(twin.offset)
        check_launch(self._limits, self._launch)

    def moved_to(self, offset: Shape) -> "TwinRoute":
        """For the general twin. Raises LaunchError if the offset is too large for it."""
        moved = copy.copy(self)
        moved._place_at(offset)
        self.must_compile = False
        return moved

    def cut_to(self, launch: Launch) -> "TwinRoute":
        """A route that makes only this part of the real launch."""
        cut = copy.copy(self)
        cut._launch = launch
        return cut

    def launches(self) -> tuple[Launch, ...]:
        return (self._launch,)

    def enqueue(
        self, queue: cl.CommandQueue, kernel: Any, wait_for: WaitList, is_trial: bool = False
    ) -> cl.Event:
        """Outside a trial, a launch that the driver refuses goes to the user's own kernel."""
        known, built = kernel._clsize.arguments, self._built
        extents, size, _ = self._launch
        with built.lock:
            try:
                if built.arguments != (known, self._extra):
                    built.arguments = None
                    private.set_bytes(built.kernel, sum(known.items(), self._extra))
                    built.arguments = known.copy(), self._extra
                event = driver.enqueue(queue, built.kernel, extents, size, None, wait_for)
                if self.must_compile:
                    self.note_compiling(event)
                return event
            except cl.Error as error:
                if is_trial:
                    raise
                logger.debug("%s: its twin was refused: %s", self.twin.code.name, error)
            finally:
                if self._holds_buffers:
                    self._release_buffers(known)
        fallback = self.twin.fallback.select(queue, kernel, wait_for, self.offset)
        return fallback.enqueue(queue, kernel, wait_for)

    def _place_at(self, offset: Shape) -> None:
        twin = self.twin
        self.offset: Offset = offset if any(offset) else None
        self._launch = twin.text.launch(twin.extents, offset, self._limits)
        extra = twin.text.extra_arguments(twin.extents, offset)
        self._extra = tuple(chain.from_iterable(enumerate(extra, twin.code.argument_count)))

    def _release_buffers(self, known: Arguments) -> None:
        self._built.arguments = None
        for index, value in known.items():
            if isinstance(value, Handle) and value.is_buffer:
                private.set_objects(self._built.kernel, (index, None))


class ContextTwins:
    """The queues of a context own this together, so that no twin keeps the context alive."""

    def __init__(self, context: cl.Context) -> None:
        self._context = context
        self._programs: BoundedDict[tuple[cl.Device, bytes, str], cl.Program]
        self._programs = BoundedDict(_TWINS_A_CONTEXT)
        self._kernels: BoundedDict[tuple[CompiledKernel, str], BuiltTwin]
        self._kernels = BoundedDict(_TWINS_A_CONTEXT)
        self.routes: BoundedDict[Twin, TwinRoute] = BoundedDict(_TWINS_A_CONTEXT)

    def has_built(self, code: CompiledKernel, text: "TwinText") -> bool:
        return (code, text.source) in self._kernels

    def route(self, twin: Twin) -> TwinRoute | None:
        """Built now if it has not been. None if that cannot be done, and then the log says why."""
        if route := self.routes.get(twin):
            return route
        code, text = twin.code, twin.text
        try:
            if not self.has_built(code, text) and not self._build_as_before(twin):
                self._build(twin, code.includes.mark(text.source), text.options, text.name)
            return self.routes.put(twin, TwinRoute(twin, self._kernels[code, text.source]))
        except (cl.Error, LaunchError) as error:
            logger.info("%s: its twin is of no use: %s", code.name, error)
            return None

    def build_together(self, twins: Sequence[Twin]) -> None:
        """In as few programs as will do, for one device. `route` builds any that are left over."""
        from clsize.analysis.twins import twin_programs

        new = [twin for twin in twins if not analyses.has(_shared_program_key(twin))]
        for source, options, kernels in twin_programs(twin.text for twin in new):
            names = dict(kernels) if len(kernels) > 1 else {}
            try:
                for twin in (each for each in new if each.text in names):
                    name = names[twin.text]
                    self._build(twin, source.encode(), options, name)
                    analyses.write(_shared_program_key(twin), json.dumps([source, options, name]))
            except (cl.Error, LaunchError) as error:
                logger.debug("Twins could not share a program: %s", error)

    def _build_as_before(self, twin: Twin) -> bool:
        """In the program that it once shared, as the driver's cache knows only that text."""
        stored = analyses.read(_shared_program_key(twin))
        if stored is not None:
            source, options, name = json.loads(stored)
            self._build(twin, source.encode(), options, name)
        return stored is not None

    def _build(self, twin: Twin, source: bytes, options: str, name: str) -> None:
        code = twin.code
        assert code.text is not None
        key = code.device, source, options
        program = self._programs.get(key) or driver.build_program(self._context, *key)
        if not code.includes.proves(code.text.includes_now()):
            raise LaunchError("a file that it includes has changed")
        self._programs.put(key, program)
        self._kernels.put((code, twin.text.source), BuiltTwin(cl.Kernel(program, name)))


def _shared_program_key(twin: Twin) -> str:
    return hashlib.sha256(f"{twin.code.findings.key} {twin.digest}".encode()).hexdigest()


_by_context: weakref.WeakValueDictionary[int, ContextTwins] = weakref.WeakValueDictionary()


def context_twins(queue: cl.CommandQueue) -> ContextTwins:
    """For `part_of`."""
    context = state_of(queue).context or queue.context
    return _by_context.setdefault(context.int_ptr, ContextTwins(context))
