"""Tiling kernels that read their range, on a rebuild whose built-ins report the whole range."""

import codecs
import logging
import threading

import pyopencl as cl

from clsize.analysis.includes import Snapshot
from clsize.device import driver
from clsize.device.bounded import BoundedDict
from clsize.device.description import limits_of, quirks_of
from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.launch.capture import arguments
from clsize.launch.capture.kernel_state import kernel_state
from clsize.launch.capture.sources import ProgramText
from clsize.model import Launch, LaunchError, Quirk, Shape, check_launch

TwinKey = tuple[object, Shape, Shape]
"""A kernel's code, a range and an offset. All plans for those run on the same twin."""

_TWINS_A_QUEUE = 64

logger = logging.getLogger("clsize")


class Twin:
    def __init__(self, queue: cl.CommandQueue, kernel: cl.Kernel, launches_to_wait: int) -> None:
        self.launches_to_wait = launches_to_wait
        self.is_tried = False
        self.kernel: cl.Kernel | None = None
        self.argument_count = kernel.num_args
        self.holds_buffers = Quirk.KEEPS_ARGUMENTS_ALIVE in quirks_of(queue.device)
        self.lock = threading.Lock()


class Twins(BoundedDict[TwinKey, Twin]):
    """Queues own twins, so that no twin keeps a context alive."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        super().__init__(_TWINS_A_QUEUE)


class TwinRoute(Route):
    """Runs `tiles` on a twin, with the arguments of the user's kernel."""

    def __init__(self, tiles: Route, twin: Twin) -> None:
        self.plan, self._tiles, self._twin = tiles.plan, tiles, twin

    def launches(self) -> tuple[Launch, ...]:
        return self._tiles.launches()

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        twin, state = self._twin, kernel_state(kernel)
        assert twin.kernel is not None
        with twin.lock:
            arguments.copy_arguments(state, twin.kernel)
            try:
                return self._tiles.enqueue(queue, twin.kernel, wait_for)
            finally:
                if twin.holds_buffers:
                    arguments.release_buffers(state, twin.kernel)


class TwinSelector(Route):
    """Selects `tiles` on the twin from launch number `due`, and `fallback` whenever it cannot."""

    def __init__(
        self,
        tiles: Route,
        fallback: Route,
        key: TwinKey,
        text: ProgramText,
        includes: Snapshot,
        due: int,
    ) -> None:
        self.plan, self._tiles, self.fallback = tiles.plan, tiles, fallback
        self._key, self._text, self._includes, self._due = key, text, includes, due

    def prepare(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> bool:
        """Build the twin now. False if that cannot be done."""
        arguments.keep_recording(kernel)
        twin = self._twin(queue, kernel)
        with twin.lock:
            twin.launches_to_wait = 0
            if not twin.is_tried:
                twin.is_tried, twin.kernel = True, self._build(queue, kernel.function_name)
        return twin.kernel is not None

    def is_built(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> bool:
        return self._twin(queue, kernel).is_tried

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> Route:
        known, twin = arguments.keep_recording(kernel).arguments, self._twin(queue, kernel)
        twin.launches_to_wait -= 1
        is_due = twin.launches_to_wait <= 0 and len(known) == twin.argument_count
        if is_due and (twin.kernel is not None or self.prepare(queue, kernel)):
            return TwinRoute(self._tiles, twin)
        return self.fallback

    def _twin(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> Twin:
        twins = part_of(queue, Twins)
        return twins.get(self._key) or twins.put(self._key, Twin(queue, kernel, self._due))

    def _build(self, queue: cl.CommandQueue, name: str) -> cl.Kernel | None:
        if not self._has_same_text(name):
            return None
        body, options = self._includes.mark(self._text.source), self._text.options
        prelude = _range_macros(*self._key[1:]) + driver.shipped_source("twin_prelude.h")
        source = prelude + body.removeprefix(codecs.BOM_UTF8)
        try:
            twin = driver.build_quietly(queue.context, queue.device, source, options, name)
            limits = limits_of(queue.device, twin)
            for launch in self.plan.launches:
                check_launch(limits, launch)
        except (cl.Error, LaunchError) as error:
            logger.info("%s: not tiled, as its twin is of no use: %s", name, error)
            return None
        return twin if self._has_same_text(name) else None

    def _has_same_text(self, name: str) -> bool:
        is_same = self._includes.proves(self._text.includes_now())
        if not is_same:
            logger.info("%s: not tiled, as a file that it includes has changed", name)
        return is_same


def _range_macros(extents: Shape, offset: Shape) -> bytes:
    lines = [f"#define CLSIZE_AXES {len(extents)}u"]
    for axis, size, start in zip(range(3), (*extents, 1, 1), (*offset, 0, 0), strict=False):
        lines.append(f"#define CLSIZE_SIZE_{axis} ((size_t){size}u)")
        lines.append(f"#define CLSIZE_OFFSET_{axis} ((size_t){start}u)")
    return "\n".join([*lines, ""]).encode()
