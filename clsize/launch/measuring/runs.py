"""Running a route on a sandbox's copies, for its time on the device and for its output."""

from collections.abc import Callable
from functools import cached_property

import pyopencl as cl

from clsize.device import events, timing
from clsize.device.routes import WaitList
from clsize.launch.measuring.sandbox import Sandbox

Enqueue = Callable[[cl.CommandQueue, cl.Kernel, WaitList], cl.Event]


class Runs:
    """The kernel's arguments must be the sandbox's."""

    def __init__(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, sandbox: Sandbox, reference: Enqueue
    ) -> None:
        self._queue, self._kernel = timing.profiling_queue(queue), kernel
        self._sandbox, self._reference = sandbox, reference
        self.latest: dict[Enqueue, float] = {}
        """The seconds of the last run of each."""

    def time(self, enqueue: Enqueue) -> float:
        self._sandbox.rewind()
        return self._run(enqueue)

    @cached_property
    def expected(self) -> list[int]:
        """The checksums of what the reference leaves, from the user's own data."""
        self._sandbox.reset()
        self._run(self._reference)
        return self._sandbox.checksums()

    def matches(self, enqueue: Enqueue) -> bool:
        expected = self.expected
        self._sandbox.reset()
        self._run(enqueue)
        return self._sandbox.checksums() == expected

    def _run(self, enqueue: Enqueue) -> float:
        event = enqueue(self._queue, self._kernel, None)
        event.wait()
        seconds = self.latest[enqueue] = events.busy_seconds(event)
        return seconds
