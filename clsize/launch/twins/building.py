"""A twin as built for one context, and the route that runs a launch on it."""

import logging
import threading
import weakref
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyopencl as cl

from clsize.device import driver, private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import Handle
from clsize.device.description import limits_of
from clsize.device.routes import Route, WaitList
from clsize.device.state import state_of
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.model import Launch, LaunchError, Plan, Quirk, check_launch
from clsize.planning.figures import COMPILE_SECONDS, TWIN_SECONDS, figures_for
from clsize.planning.request import Request

if TYPE_CHECKING:
    from clsize.analysis.twins import TwinText

_TWINS_A_CONTEXT = 128

logger = logging.getLogger("clsize")


@dataclass(eq=False)
class Twin:
    """A twin's text, and the range that it is to run. It belongs to no context."""

    code: CompiledKernel
    text: "TwinText"
    request: Request
    plan: Plan
    fallback: Route
    """For a launch that the driver refuses on the twin."""
    saving: float = 0.0

    @property
    def first_launch_price(self) -> float:
        """PoCL generates code only then, and holds up the whole process meanwhile."""
        if not self.code.limits.compiles_each_local_size:
            return 0.0
        return COMPILE_SECONDS + self._code_seconds

    @property
    def price(self) -> float:
        """About how long it takes to compile, in all."""
        return TWIN_SECONDS + self._code_seconds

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
    """Runs the twin with the arguments of the user's kernel, which must all be known."""

    def __init__(self, twin: Twin, built: BuiltTwin) -> None:
        code, (extents, offset, *_) = twin.code, twin.request
        self.twin, self._built = twin, built
        self.refresh()
        limits = limits_of(code.device, built.kernel)
        self._launch = twin.text.launch(extents, offset, limits)
        check_launch(limits, self._launch)
        extra = enumerate(twin.text.extra_arguments(extents, offset), code.argument_count)
        self._extra = tuple(chain.from_iterable(extra))
        self._holds_buffers = Quirk.KEEPS_ARGUMENTS_ALIVE in code.description.quirks

    def refresh(self) -> None:
        """Call when the twin's plan or saving has changed."""
        self.plan, self.saving = self.twin.plan, self.twin.saving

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
                return driver.enqueue(queue, built.kernel, extents, size, None, wait_for)
            except cl.Error as error:
                if is_trial:
                    raise
                logger.debug("%s: its twin was refused: %s", self.twin.code.name, error)
            finally:
                if self._holds_buffers:
                    self._release_buffers(known)
        return self.twin.fallback.select(queue, kernel, wait_for).enqueue(queue, kernel, wait_for)

    def _release_buffers(self, known: dict[int, bytes]) -> None:
        self._built.arguments = None
        for index, value in known.items():
            if isinstance(value, Handle) and value.is_buffer:
                private.set_objects(self._built.kernel, (index, None))


class ContextTwins:
    """The queues of a context own this together, so that no twin keeps the context alive."""

    def __init__(self, context: cl.Context) -> None:
        self._context = context
        self._kernels: BoundedDict[tuple[CompiledKernel, str], BuiltTwin]
        self._kernels = BoundedDict(_TWINS_A_CONTEXT)
        self.routes: BoundedDict[Twin, TwinRoute] = BoundedDict(_TWINS_A_CONTEXT)

    def has_built(self, code: CompiledKernel, text: "TwinText") -> bool:
        return (code, text.source) in self._kernels

    def build(self, twin: Twin) -> TwinRoute | None:
        """None if that cannot be done, and then the log says why."""
        key = twin.code, twin.text.source
        try:
            built = self._kernels.get(key)
            built = built or self._kernels.put(key, BuiltTwin(self._compile(twin)))
            return self.routes.put(twin, TwinRoute(twin, built))
        except (cl.Error, LaunchError) as error:
            logger.info("%s: its twin is of no use: %s", twin.code.name, error)
            return None

    def _compile(self, twin: Twin) -> cl.Kernel:
        code = twin.code
        assert code.text is not None
        source = code.includes.mark(twin.text.source)
        built = driver.build_quietly(
            self._context, code.device, source, twin.text.options, twin.text.name
        )
        if not code.includes.proves(code.text.includes_now()):
            raise LaunchError("a file that it includes has changed")
        return built


_by_context: weakref.WeakValueDictionary[int, ContextTwins] = weakref.WeakValueDictionary()


def context_twins(queue: cl.CommandQueue) -> ContextTwins:
    """For `part_of`."""
    context = state_of(queue).context or queue.context
    return _by_context.setdefault(context.int_ptr, ContextTwins(context))
