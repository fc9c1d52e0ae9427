"""Counts launches by kernel and call site, and times a sample of them, for the launch report."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from types import CodeType, FrameType
from typing import Any

import pyopencl as cl

from clsize.harness import advice
from clsize.harness.samples import Readings, Sample
from clsize.harness.sites import calling_frame, operation_name, place_of
from clsize.harness.tallies import Tally, as_document
from clsize.model import Error, Launch, Plan, as_shape
from clsize.planning.request import checked_request
from clsize.runtime import launching
from clsize.runtime.bounded import BoundedDict
from clsize.runtime.devices import limits_of
from clsize.runtime.hook import Enqueue, interposed
from clsize.runtime.inspection import declared_traits
from clsize.runtime.resolver import ProvisionalRoute, state_of
from clsize.runtime.twins import TwinRoute

_RANGES_A_SITE = 32
_PATIENCE_SECONDS = 5


class Recorder:
    """Users' launches are counted above the hook, where a tiled launch is still one. clsize's own
    operations do not pass there, and are counted below it, where every part is timed."""

    def __init__(self, is_shuffled: bool = False) -> None:
        self._unresolved = "shuffled" if is_shuffled else "the local size is left to the driver"
        self._tallies: dict[tuple[Any, ...], Tally] = {}
        self._of_operations: BoundedDict[tuple[Any, ...], Tally] = BoundedDict(1024)
        self._ranges: Counter[tuple[Any, ...]] = Counter()
        self._codes: list[CodeType] = []  # so that the ids in the keys are not reused
        self._sampling: dict[int, Sample] = {}
        """By thread, the launch that is being timed."""
        self._readings = Readings()
        self._lock = threading.RLock()

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Enter this last, to see launches as their callers made them."""
        with interposed(above=self._above):
            yield

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Enter this first, to see launches as the driver gets them."""
        # A class attribute is the quickest default to read.
        setattr(cl.Kernel, "_clsize_name", "")  # noqa: B010
        with interposed(below=self._below):
            yield

    def document(self) -> dict[str, Any]:
        with self._lock:
            self._readings.drain(_PATIENCE_SECONDS)
            return as_document(self._tallies.values())

    def _above(self, resolve: Enqueue) -> Enqueue:
        tallies, caller = self._tallies, sys._getframe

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
            extents, size, offset = global_work_size, local_work_size, global_work_offset
            how = None
            try:
                extents = tuple(extents)
                if size is None:
                    how = _choices or getattr(queue, "_clsize_strategy", None)
                else:
                    how = size = tuple(size)
                # The user's line is nearly always the one that called Kernel.__call__.
                frame = caller(2)
                tally = tallies[id(frame.f_code), frame.f_lasti, kernel._clsize_name, extents, how]
            except (KeyError, ValueError):
                tally = self._users_tally(caller(1), kernel, extents, how)
            except (AttributeError, TypeError):
                tally = _uncounted()
            is_due = tally.launches + 1 >= tally.next_sample
            event = (partial(self._sample_launch, resolve, tally) if is_due else resolve)(
                queue, kernel, extents, size, offset, wait_for, g_times_l, allow_empty_ndrange,
                _choices,
            )  # fmt: skip
            tally.launches += 1
            return event

        return enqueue_nd_range_kernel

    def _users_tally(self, start: FrameType, kernel: Any, extents: Any, how: Any) -> Tally:
        if not isinstance(kernel, cl.Kernel):
            return _uncounted()
        name = vars(kernel).get("_clsize_name") or _mark_as_counted(kernel)
        return self._tally(calling_frame(start), name, extents, how)

    def _sample_launch(
        self,
        resolve: Enqueue,
        tally: Tally,
        queue: Any,
        kernel: Any,
        extents: Any,
        size: Any,
        offset: Any,
        *rest: Any,
    ) -> cl.Event:
        if isinstance(offset, Iterator):
            offset = tuple(offset)
        with self._sampled(tally, kernel) as sample:
            event = resolve(queue, kernel, extents, size, offset, *rest)
        launches = sample.launches
        tally.advise = None
        if not launches:
            tally.plan = Plan((), "the range is empty, so nothing runs")
        elif size is None:
            self._explain(tally, queue, kernel, extents, offset, rest[-1], launches)
        else:
            tally.plan = Plan(launches, "the call gives the local size")
            if prod(size) < advice.TINY_GROUP and not _requires_size(kernel, queue):
                tally.advise = partial(advice.for_given_size, limits_of(queue.device), launches[0])
        return event

    def _below(self, enqueue: Enqueue) -> Enqueue:
        sampling = self._sampling

        def enqueue_and_time(
            queue: Any,
            kernel: Any,
            extents: Any,
            size: Any,
            offset: Any = None,
            wait_for: Any = None,
            g_times_l: bool = False,
            allow_empty: bool = False,
        ) -> cl.Event:
            if sampling or not getattr(kernel, "_clsize_name", True):
                arguments = queue, kernel, (extents, size, offset), wait_for, g_times_l, allow_empty
                return self._count_or_time(enqueue, *arguments)
            return enqueue(queue, kernel, extents, size, offset, wait_for, g_times_l, allow_empty)

        return enqueue_and_time

    def _count_or_time(
        self, enqueue: Enqueue, queue: Any, kernel: Any, sizes: tuple[Any, Any, Any], *rest: Any
    ) -> cl.Event:
        sample = self._sampling.get(threading.get_ident())
        if sample is not None:
            return sample.enqueue(enqueue, queue, kernel, sizes, *rest)
        if getattr(kernel, "_clsize_name", True):
            return enqueue(queue, kernel, *sizes, *rest)
        start = sys._getframe(2)
        frame = calling_frame(start)
        key = id(frame.f_code), frame.f_lasti, id(kernel), sizes[0]
        tally = self._of_operations.get(key)
        if tally is None:
            operation = operation_name(start, kernel.function_name)
            if operation is None:
                _mark_as_counted(kernel)  # A twin, or a trial of the tuner's.
                return enqueue(queue, kernel, *sizes, *rest)
            tally = self._of_operations.put(key, self._tally(frame, operation, *sizes[:2]))
        if tally.launches + 1 < tally.next_sample:
            event = enqueue(queue, kernel, *sizes, *rest)
        else:
            with self._sampled(tally, kernel) as sample:
                event = sample.enqueue(enqueue, queue, kernel, sizes, *rest)
            tally.plan = Plan(sample.launches, "clsize's own kernel")
        tally.launches += 1
        return event

    def _tally(self, frame: FrameType, name: str, extents: Any, how: Any) -> Tally:
        site = id(frame.f_code), frame.f_lasti, name
        key: tuple[Any, ...] = *site, extents, how
        tally = self._tallies.get(key)
        if tally is not None:
            return tally
        with self._lock:
            if self._ranges[site] >= _RANGES_A_SITE:
                key, extents = site, None
            if key not in self._tallies:
                try:
                    shape = extents and as_shape(extents)
                except Error:
                    return _uncounted()
                self._tallies[key] = Tally(name, place_of(frame), shape)
                self._ranges[site] += 1
                self._codes.append(frame.f_code)
            return self._tallies[key]

    @contextmanager
    def _sampled(self, tally: Tally, kernel: Any) -> Iterator[Sample]:
        """Time what this thread launches in the block, as the next launch of `tally`."""
        thread = threading.get_ident()
        outer, sample = self._sampling.get(thread), Sample(getattr(kernel, "function_name", None))
        self._sampling[thread] = sample
        try:
            yield sample
        finally:
            if outer is None:
                del self._sampling[thread]
            else:
                self._sampling[thread] = outer
        with self._lock:
            deliver = tally.begin_sample()
            if sample.events:
                self._readings.expect(sample.events, deliver)

    def _explain(
        self,
        tally: Tally,
        queue: Any,
        kernel: Any,
        extents: Any,
        offset: Any,
        choices: Any,
        launches: tuple[Launch, ...],
    ) -> None:
        choices = launching.choices_of(queue, choices)
        request = checked_request(extents, offset, *choices)
        state = state_of(queue, kernel)
        route = state.routes.get(request) if choices[0] else None
        route = getattr(route, "current", route)  # The best so far, while `adaptive` learns.
        if isinstance(route, TwinRoute) and len(launches) == 1:
            route = route.fallback
        tally.plan = Plan(launches, route.plan.reason if route else self._unresolved)
        if route is None or isinstance(route, ProvisionalRoute) or state.declared.required_size:
            return
        reads_kernel = request.strategy in ("auto", "adaptive")
        if not reads_kernel or state.is_analysed:
            traits = state.traits(kernel) if reads_kernel else None
            tally.advise = partial(advice.for_null_size, state.limits, traits, request, launches)


def _uncounted() -> Tally:
    """For bad input, which is about to get its usual error."""
    return Tally("", "", None)


def _mark_as_counted(kernel: Any) -> str:
    """A kernel with a name of this kind is not counted below the hook."""
    name: str = kernel.function_name
    kernel._clsize_name = name
    return name


def _requires_size(kernel: cl.Kernel, queue: cl.CommandQueue) -> bool:
    return declared_traits(kernel, queue.device).required_size is not None
