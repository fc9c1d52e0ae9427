"""An array as an argument of a user's own kernel. `clsize.launch` finds this by a method's name."""

from typing import Any

import pyopencl as cl

from clsize import ops
from clsize.array.conversion import allocate_like, download
from clsize.compute.foreign import check_context
from clsize.compute.memory import record_use
from clsize.compute.targets import target_of
from clsize.compute.transfers import wait_list
from clsize.graph.tracing import active
from clsize.graph.values import Access, Overlap, Value, overlap
from clsize.graph.views import is_dense
from clsize.model import ArgumentError


class KernelArgument:
    """A buffer has no offset, so an array that has one is copied to a buffer and back."""

    def __init__(self, x: Value) -> None:
        if not is_dense(x._layout):
            raise ArgumentError(
                f"a kernel takes a contiguous array in C order, but this one has shape {x.shape} "
                f"and strides {x.strides}; pass ascontiguousarray(x), which is a copy"
            )
        self._x = self._passed = x
        self._awaited: list[cl.Event] = []
        if x._offset and x.size:
            self._passed = allocate_like(x, x.shape, x.dtype)
        self._passed._memory.settle("an array goes to a kernel of the user's")
        is_scalar = x._access is Access.SCALAR
        self.value = download(x)[()] if is_scalar else self._passed._memory.buffer
        """What PyOpenCL is given. A scalar goes by value, as NumPy's does."""

    def prepare(self, queue: cl.CommandQueue, arguments: Any) -> list[cl.Event]:
        """Returns what the launch must wait for."""
        x, memory, target = self._x, self._passed._memory, target_of(queue)
        check_context(target_of(x._queue).context, queue)
        if self._passed is not x:
            if any(
                overlap(x, each._x) is not Overlap.NONE for each in arguments if each is not self
            ):
                raise ArgumentError(
                    "a view that starts inside its memory cannot go to a kernel together with an "
                    "array that it overlaps; pass a copy, or the whole array and an offset"
                )
            ops.fill(self._passed, x)
        if active.tape is not None:
            active.tape.run("a kernel of the user's is launched")
        is_home = memory.home is target.home
        self._awaited = [] if is_home else wait_list([memory.shared_events()], target, queue)
        return self._awaited

    def record(self, queue: cl.CommandQueue, event: cl.Event) -> None:
        """Makes later work on the array follow the launch."""
        memory, target = self._passed._memory, target_of(queue)
        memory.event = target.backlog.latest = event
        if memory.home is not target.home:
            record_use([memory.events], self._awaited, event)
        queue.flush()
        if self._passed is not self._x and not self._x._access:
            ops.fill(self._x, self._passed)
