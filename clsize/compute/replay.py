"""Records the one launch that a call on device arrays came to, and repeats it on other arrays.

A small call costs more on the host than on the device, and most of that is checks and planning
that depend only on the arrays' layouts. A replay skips them and changes only the buffers.
"""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.operands import record_use
from clsize.compute.programs import Kernel
from clsize.compute.targets import Target
from clsize.device.queues import check_not_forked
from clsize.model import Launch


class Launched(NamedTuple):
    queue: cl.CommandQueue
    kernel: Kernel
    launch: Launch
    args: Sequence[Any]
    temporaries: Sequence[tuple[cl.Buffer, int]]
    """Buffers whose contents do not matter before or after, and their bytes."""
    flag: cl.Buffer | None


class Trace:
    """What one public function has enqueued so far, through any others that it calls."""

    __slots__ = ("is_recording", "launched", "operation")

    def __init__(self, operation: str, is_recording: bool) -> None:
        self.operation = operation
        """The function that the user called, such as "ops.sum"."""
        self.is_recording = is_recording
        self.launched: Launched | None = None

    def add(self, launched: Launched | None) -> None:
        """A second launch ends the recording, as does None: work that a replay would leave out."""
        self.launched = launched if self.is_recording and self.launched is None else None
        self.is_recording = self.launched is not None


class _Active(threading.local):
    trace = Trace("", is_recording=False)


active = _Active()


class Replay:
    """A launch without its memory. A slot is the number of a kernel's argument."""

    def __init__(
        self, launched: Launched, arrays: list[Array], numbers: list[int], result: Any
    ) -> None:
        """`arrays` are the call's own, and `numbers` the positions of those passed by value."""
        _, self._kernel, self._launch, args, temporaries, flag = launched
        given, arrays = len(arrays), list(arrays)
        self._outline = _outline(result, arrays)
        self._results = [(x.shape, x.dtype, x.strides, x.size) for x in arrays[given:]]
        buffers = {
            slot: arg
            for slot, arg in enumerate(args)
            if isinstance(arg, (cl.MemoryObject, cl.SVMPointer))
        }

        def slots_of(buffer: Any) -> list[int]:
            return [slot for slot, arg in buffers.items() if arg is buffer]

        self._args = tuple(None if slot in buffers else arg for slot, arg in enumerate(args))
        # Arrays on one buffer may each have their own events, so a slot is paired with them all.
        self._arrays = [(s, place) for place, x in enumerate(arrays) for s in slots_of(x.base_data)]
        self._temporaries = [(s, size) for buffer, size in temporaries for s in slots_of(buffer)]
        self._flag_slot = next(iter(slots_of(flag)), None)
        scalars = [(slot, type(x)) for slot, x in enumerate(args) if isinstance(x, np.generic)]
        self._numbers = [(*pair, at) for pair, at in zip(scalars, numbers, strict=bool(numbers))]
        known = {self._flag_slot, *(slot for slot, _ in self._arrays + self._temporaries)}
        self.is_complete = known >= buffers.keys()
        """False if the launch used a buffer of unknown origin, such as an uploaded operand."""

    def run(
        self, queue: Any, target: Target, arrays: list[Any], numbers: dict[int, Any], operation: str
    ) -> Any:
        """The call's result. None means: call in full, to name the error or to make room."""
        check_not_forked()
        buffers: tuple[Any, ...] = ()
        values: tuple[Any, ...] = ()
        event_lists = []
        waits: list[cl.Event] = []
        try:
            for form in self._results:
                arrays.append(target.new_array(queue, *form))
            for slot, place in self._arrays:
                array = arrays[place]
                buffers += slot, array.base_data
                event_lists.append(array.events)
                waits += array.events
            for slot, number_type, position in self._numbers:
                values += slot, number_type(numbers[position])
            for slot, nbytes in self._temporaries:
                buffer, events = target.pool.take(nbytes)
                buffers += slot, buffer
                event_lists.append(events)
                waits += events
            if self._flag_slot is not None:
                flag = target.flags.take()
                buffers += self._flag_slot, flag
            event = self._kernel.enqueue(
                queue, self._launch, self._args, waits, operation, buffers, values
            )
        except (OverflowError, ValueError, cl.MemoryError):
            return None
        record_use(event_lists, waits, event)
        queue.flush()  # or another queue that waits for the event may hang
        if self._flag_slot is not None and target.flags.is_set(queue, flag, [event]):
            return None
        outline = self._outline
        return arrays[outline] if type(outline) is int else _filled_in(outline, arrays)


def _outline(result: Any, arrays: list[Array]) -> Any:
    """An array's place in `arrays`, to which a new one is added; or a tuple's type and parts."""
    if isinstance(result, tuple):
        return type(result), [_outline(part, arrays) for part in result]
    if not any(array is result for array in arrays):
        arrays.append(result)
    return next(place for place, array in enumerate(arrays) if array is result)


def _filled_in(outline: Any, arrays: list[Array]) -> Any:
    kind, parts = outline
    items = [arrays[part] if type(part) is int else _filled_in(part, arrays) for part in parts]
    return tuple.__new__(kind, items)
