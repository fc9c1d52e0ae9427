"""Gives null launches varied legal local sizes, as different drivers would, reproducibly."""

import logging
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clsize.device.bounded import BoundedDict
from clsize.device.description import limits_of
from clsize.device.observing import Submission
from clsize.device.routes import DirectRoute
from clsize.diagnostics.sites import call_site
from clsize.launch.dispatch import request_of
from clsize.launch.resolving.resolver import resolver_of
from clsize.model import Error, Launch, Limits, Plan, Shape, check_launch, divisors, format_shape
from clsize.planning.coverage import covering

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

    def shuffle(self, launch: Submission) -> None:
        """Replace its route, if the local size is the driver's or the planner's to choose."""
        if launch.local_size is not None or launch.operation:
            return
        kernel, extents, offset = launch.kernel, launch.extents, launch.offset
        if launch.choices is None and (given := launch.route.launches()):
            extents, _, offset = given[0]
        # Bad input goes on as it came, to get its usual error.
        with suppress(Error):
            request = request_of(extents, offset, launch.choices)
            resolver = resolver_of(launch.queue, kernel)
            limits = limits_of(launch.queue.device, kernel)
            check_launch(limits, Launch(request.extents, None, request.offset))
            # Whoever has asked `plan` for a size may have sized local memory by it.
            is_fixed = resolver.code.declared.required_size or request.extents in resolver.announced
            if all(request.extents) and not is_fixed and not callable(request.strategy):
                size = self._next_size(resolver.code.name, limits, request.extents)
                plan = Plan((covering(limits, request, size),), "shuffled")
                launch.route, launch.choices = DirectRoute(plan, None, request.offset), None

    def _next_size(self, name: str, limits: Limits, extents: Shape) -> Shape:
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
