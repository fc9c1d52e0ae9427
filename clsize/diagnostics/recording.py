"""Counts launches by kernel and call site, and times a sample of them, for the launch report."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

import pyopencl as cl

from clsize.device import driver
from clsize.diagnostics import reasons
from clsize.diagnostics.launches import Sizes, as_launch
from clsize.diagnostics.repeats import Repeats, counting_repeats, kind_of, remember
from clsize.diagnostics.samples import Readings, Sample
from clsize.diagnostics.sites import calling_frame, operation_name
from clsize.diagnostics.tallies import Tally, as_document
from clsize.launch import launching
from clsize.launch.hook import Enqueue, interposed
from clsize.model import Launch, Plan, Shape
from clsize.planning.request import checked_request

_RANGES_A_SITE = 32
_PATIENCE_SECONDS = 5


class Recorder:
    """Users' launches are counted above the hook, where a tiled launch is still one. clsize's own
    operations do not pass there, and are counted below it, where every part is timed."""

    def __init__(self, is_shuffled: bool = False) -> None:
        self._is_shuffled = is_shuffled
        self._tallies: dict[tuple[Any, ...], Tally] = {}
        self._ranges: Counter[tuple[Any, ...]] = Counter()
        self._repeats: Repeats = {}
        self._sampling: dict[int, Sample] = {}
        """By thread, the launch that is being timed."""
        self._readings = Readings()
        self._lock = threading.RLock()

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Enter this first, to see launches as the driver gets them."""
        # A class attribute is the quickest default to read.
        setattr(cl.Kernel, "_clsize_name", "")  # noqa: B010
        with interposed(below=self._below):
            yield

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Enter this last, to see launches as their callers made them."""
        with interposed(above=self._above):
            yield

    def document(self) -> dict[str, Any]:
        with self._lock:
            self._readings.drain(_PATIENCE_SECONDS)
            return as_document(self._tallies.values())

    def _above(self, resolve: Enqueue) -> Enqueue:
        count = partial(self._count_launch, resolve)
        return counting_repeats(self._repeats, count, resolve, self._enqueue)

    def _below(self, enqueue: Enqueue) -> Enqueue:
        sampling, repeats, frame_at = self._sampling, self._repeats, sys._getframe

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
            if sampling and (sample := sampling.get(threading.get_ident())):
                sizes = extents, size, offset
                return sample.enqueue(queue, kernel, sizes, wait_for, g_times_l, allow_empty)
            if getattr(kernel, "_clsize_name", True):
                return enqueue(
                    queue, kernel, extents, size, offset, wait_for, g_times_l, allow_empty
                )
            try:
                depth, tallies = repeats[kernel._clsize_kind, extents, size]
                site = frame_at(depth)
                tally = tallies[site.f_lasti]
            except (AttributeError, KeyError, ValueError):
                pass
            else:
                # One instruction can call several operations that share a kernel.
                is_same = tally.code is site.f_code and tally.callee is frame_at(depth - 1).f_code
                if is_same and tally.launches < tally.untimed_until:
                    event = enqueue(queue, kernel, extents, size, offset, wait_for)
                    tally.launches += 1
                    return event
            return self._count_operation(queue, kernel, (extents, size, offset), wait_for)

        self._enqueue, self._enqueue_and_time = enqueue, enqueue_and_time
        return enqueue_and_time

    def _count_launch(
        self,
        resolve: Enqueue,
        queue: Any,
        kernel: Any,
        sizes: Sizes,
        wait_for: Any,
        g_times_l: bool,
        allow_empty: bool,
        choices: Any,
    ) -> cl.Event:
        __tracebackhide__ = True
        launch = partial(resolve, queue, kernel, *sizes, wait_for, g_times_l, allow_empty, choices)
        asked = as_launch(*sizes, g_times_l, minimum=0)
        if asked is None or not isinstance(kernel, cl.Kernel):
            return launch()  # which gets its usual error
        name = vars(kernel).get("_clsize_name") or _mark_as_counted(kernel)
        layer = sys._getframe(1)
        site = calling_frame(layer)
        how = asked.local_size or launching.choices_of(queue, choices)
        tally = self._tally(site, name, asked.global_size, how)
        if tally.launches < tally.untimed_until:
            event = launch()
        else:
            with self._sampled(tally, kernel) as sample:
                event = launch()
            tally.plan, tally.advise = self._account(queue, kernel, sizes, how, sample.launches)
        tally.launches += 1
        # A repeat would pass by a shuffle, or by an emulated device.
        if not self._is_shuffled and driver.enqueue is self._enqueue_and_time:
            kind = kind_of(queue, kernel, sizes, g_times_l, choices)
            remember(self._repeats, kind, layer, site, tally)
        return event

    def _count_operation(self, queue: Any, kernel: Any, sizes: Sizes, wait_for: Any) -> cl.Event:
        layer = sys._getframe(1)
        operation = operation_name(layer)
        if operation is None:
            _mark_as_counted(kernel)  # A twin, or a trial of the tuner's.
            return self._enqueue(queue, kernel, *sizes, wait_for)
        site = calling_frame(layer)
        extents, size, _ = sizes
        tally = self._tally(site, operation, extents, size)
        if tally.launches < tally.untimed_until:
            event = self._enqueue(queue, kernel, *sizes, wait_for)
        else:
            with self._sampled(tally, kernel) as sample:
                event = sample.enqueue(queue, kernel, sizes, wait_for, False, False)
            tally.plan = Plan(sample.launches, "clsize's own kernel")
        tally.launches += 1
        # Unlike a kernel's id, this is never reused, and keeps nothing alive.
        kind = vars(kernel).setdefault("_clsize_kind", object())
        remember(self._repeats, (kind, extents, size), layer, site, tally)
        return event

    def _tally(self, frame: FrameType, name: str, extents: Shape | None, how: Any) -> Tally:
        site = id(frame.f_code), frame.f_lasti, name
        key: tuple[Any, ...] = *site, extents, how
        with self._lock:
            if key not in self._tallies and self._ranges[site] >= _RANGES_A_SITE:
                key, extents = site, None
            if key not in self._tallies:
                self._tallies[key] = Tally(name, frame.f_code, frame.f_lineno, extents)
                self._ranges[site] += 1
            return self._tallies[key]

    @contextmanager
    def _sampled(self, tally: Tally, kernel: cl.Kernel) -> Iterator[Sample]:
        """Time what this thread launches in the block, as the next launch of `tally`."""
        thread = threading.get_ident()
        outer, sample = self._sampling.get(thread), Sample(self._enqueue, kernel.function_name)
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

    def _account(
        self, queue: Any, kernel: Any, sizes: Sizes, how: Any, ran: tuple[Launch, ...]
    ) -> reasons.Account:
        extents, size, offset = sizes
        if not ran:
            return Plan((), "the range is empty, so nothing runs"), None
        if size is not None:
            return reasons.of_given_size(queue, kernel, ran)
        request = checked_request(extents, offset, *how)
        planned = how[0] and reasons.of_null_size(queue, kernel, request, ran)
        otherwise = "shuffled" if self._is_shuffled else "the local size is left to the driver"
        return planned or (Plan(ran, otherwise), None)


def _mark_as_counted(kernel: Any) -> str:
    """A kernel with a name of this kind is not counted below the hook."""
    name: str = kernel.function_name
    kernel._clsize_name = name
    return name
