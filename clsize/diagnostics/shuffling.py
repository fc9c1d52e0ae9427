"""Gives null launches varied legal local sizes, as different drivers would, reproducibly."""

import logging
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyopencl as cl

from clsize.device.bounded import BoundedDict
from clsize.device.description import limits_of
from clsize.device.patches import Patches
from clsize.diagnostics.sites import call_site
from clsize.launch import launching
from clsize.launch.capture.sources import text_of
from clsize.launch.hook import Enqueue, interposed
from clsize.launch.resolving.inspection import declared_traits
from clsize.model import Error, Launch, Limits, Shape, check_launch, divisors, format_shape
from clsize.planning.request import Request, checked_request

# PoCL compiles once for each local size, so a loop of launches goes round a few.
_SIZES_A_RANGE = 6
# Groups too large for a local array are the commonest fault, and rare in an even draw.
_SHARE_OF_LARGEST = 0.25
_RANGES = 1024
_LINES = 50

logger = logging.getLogger("clsize")


def varied_sizes(limits: Limits, extents: Shape, seed: str) -> list[Shape]:
    """A few different legal local sizes for a range. The same seed gives the same list."""
    chance = random.Random(seed)
    legal = [divisors(extent, limits.axis_limit(axis)) for axis, extent in enumerate(extents)]
    sizes: dict[Shape, None] = {}
    for _ in range(4 * _SIZES_A_RANGE):
        size, budget = [1] * len(extents), limits.max_work_group_size
        is_largest = chance.random() < _SHARE_OF_LARGEST
        # Only random() is promised to give the same sequence in every version of Python.
        for axis in sorted(range(len(extents)), key=lambda _: chance.random()):
            fitting = [length for length in legal[axis] if length <= budget]
            size[axis] = fitting[-1 if is_largest else int(chance.random() * len(fitting))]
            budget //= size[axis]
        sizes[tuple(size)] = None
    return list(sizes)[:_SIZES_A_RANGE]


class Shuffler:
    """A launch's size depends on the seed, the scope, the kernel's name, the range, and how often
    that kernel has run that range in the scope. So a test gets the same sizes when run alone."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._scope = ""
        self._turns: BoundedDict[tuple[str, Shape, Limits], list[Shape]] = BoundedDict(_RANGES)
        self._used: BoundedDict[tuple[str, str, Shape], list[Shape]] = BoundedDict(_LINES)
        self._promised: BoundedDict[tuple[str, int, Shape], None] = BoundedDict(_RANGES)
        self._lock = threading.Lock()

    def begin(self, scope: str) -> None:
        with self._lock:
            self._scope = scope
            self._turns.clear()
            self._used.clear()

    @contextmanager
    def within(self, scope: str) -> Iterator[None]:
        """For work that is done once for several scopes, and so must not depend on any of them."""
        with self._lock:
            outer = self._scope, self._turns
            self._scope, self._turns = scope, BoundedDict(_RANGES)
        try:
            yield
        finally:
            with self._lock:
                self._scope, self._turns = outer

    def sizes_used(self) -> list[str]:
        """A line for each of the latest call sites and ranges in this scope."""
        with self._lock:
            return [
                f"{site}: {name} over {format_shape(extents)} in groups of "
                + ", then ".join(map(format_shape, sizes))
                for (site, name, extents), sizes in self._used.items()
            ]

    @contextmanager
    def shuffling(self) -> Iterator[None]:
        patches = Patches()
        patches.wrap(launching, "note_promise", lambda _: self._note_promise)
        try:
            with interposed(above=self._choosing):
                yield
        finally:
            patches.undo()

    def _note_promise(self, kernel: cl.Kernel, extents: Shape) -> None:
        """Whoever asks `plan` for a size may size local memory by it, so it must hold."""
        self._promised.put(_identity(kernel, extents), None)

    def _choosing(self, resolve: Enqueue) -> Enqueue:
        def enqueue_nd_range_kernel(
            queue: Any,
            kernel: Any,
            global_work_size: Any,
            local_work_size: Any,
            global_work_offset: Any = None,
            wait_for: Any = None,
            g_times_l: bool = False,
            allow_empty_ndrange: bool = False,
            _choices: Any = None,
        ) -> cl.Event:
            __tracebackhide__ = True
            extents, size, offset = global_work_size, local_work_size, global_work_offset
            if size is None and isinstance(queue, cl.CommandQueue):
                # Bad input goes on as it came, to get its usual error.
                with suppress(Error, TypeError):
                    extents, offset = tuple(extents), None if offset is None else tuple(offset)
                    choices = launching.choices_of(queue, _choices)
                    size = self._next_size(
                        queue, kernel, checked_request(extents, offset, *choices)
                    )
                if size is not None:
                    g_times_l, _choices = False, None
            return resolve(
                queue, kernel, extents, size, offset, wait_for, g_times_l, allow_empty_ndrange,
                _choices,
            )  # fmt: skip

        return enqueue_nd_range_kernel

    def _next_size(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, request: Request
    ) -> Shape | None:
        """None where the size is not the driver's to choose."""
        extents = request.extents
        limits = limits_of(queue.device, kernel)
        check_launch(limits, Launch(extents, None, request.offset))
        name = kernel.function_name
        if 0 in extents or callable(request.strategy):
            return None
        if self._promised and _identity(kernel, extents) in self._promised:
            return None
        if declared_traits(kernel, queue.device).required_size:
            return None
        site = call_site()
        with self._lock:
            turns = self._turns.get((name, extents, limits)) or varied_sizes(
                limits, extents, f"{self.seed} {self._scope} {name} {extents}"
            )
            size = turns[0]
            self._turns.put((name, extents, limits), [*turns[1:], size])
            earlier = self._used.get((site, name, extents), [])
            self._used.put((site, name, extents), [*(s for s in earlier if s != size), size])
        logger.info("%s: %s over %s: shuffled to %s", site, name, extents, size)
        return size


def _identity(kernel: cl.Kernel, extents: Shape) -> tuple[str, int, Shape]:
    """With the source, as unrelated tests often give their kernels the same name."""
    text = text_of(kernel, kernel.context.devices[0])
    return kernel.function_name, hash(text and text.source), extents
