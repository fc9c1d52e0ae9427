"""Records the arguments set on kernels, because OpenCL cannot read them back for a twin."""

import functools
import struct
from collections.abc import Callable
from itertools import chain
from typing import Any

import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.patches import Patches
from clsize.launch.capture.kernel_state import RECORDED_CALLS, KernelState, kernel_state

Note = Callable[[KernelState, dict[int, bytes], tuple[Any, ...]], None]
Setter = Callable[..., None]

_HANDLE = struct.Struct("P").pack
_KINDS: BoundedDict[type, str] = BoundedDict(256)

_patches = Patches()
_period = 0


def start_recording() -> None:
    if _patches:
        return
    for name in (private.SET_OBJECTS, private.SET_BYTES):
        _patches.wrap(cl.Kernel, name, functools.partial(_recording, _note_pairs))
    _patches.wrap(cl.Kernel, private.SET_PACKED, functools.partial(_recording, _note_packed))
    for name in ("set_arg", *private.SET_ONE):
        _patches.wrap(cl.Kernel, name, _recording_one)


def stop_recording() -> None:
    global _period
    _patches.undo()
    _period += 1


def keep_recording(kernel: cl.Kernel) -> KernelState:
    """The kernel's state, with the arguments that are known. Those set from now on will be."""
    state = kernel_state(kernel)
    if state.recording_period != _period or not _patches:
        start_recording()
        state.arguments, state.recording_period = {}, _period
    state.calls_to_record = RECORDED_CALLS
    return state


def copy_arguments(state: KernelState, twin: cl.Kernel) -> None:
    private.set_bytes(twin, tuple(chain.from_iterable(state.arguments.items())))


def release_buffers(state: KernelState, twin: cl.Kernel) -> None:
    """For drivers that keep a buffer alive for as long as it is a kernel's argument."""
    for index in state.buffer_indices:
        private.set_objects(twin, (index, None))


def _recording(note: Note, setter: Setter) -> Setter:
    def set_and_record(self: Any, items: tuple[Any, ...]) -> None:
        try:
            state = self._clsize
        except AttributeError:
            state = kernel_state(self)
        if not state.calls_to_record:
            return setter(self, items)
        known = state.arguments if state.recording_period == _period else {}
        # If the setter fails half way, or a value cannot be kept, nothing is known.
        state.arguments, state.recording_period = {}, _period
        setter(self, items)
        state.calls_to_record -= 1
        if state.calls_to_record:
            try:
                note(state, known, items)
                state.arguments = known
            except (TypeError, ValueError, OverflowError, struct.error):
                pass
        return None

    return set_and_record


def _recording_one(setter: Setter) -> Setter:
    def note(state: KernelState, known: dict[int, bytes], given: tuple[Any, ...]) -> None:
        _note_pairs(state, known, (*given, None)[:2])

    record_one = _recording(note, lambda kernel, given: setter(kernel, *given))
    return lambda kernel, *given: record_one(kernel, given)


def _note_pairs(state: KernelState, known: dict[int, bytes], items: tuple[Any, ...]) -> None:
    pending = iter(items)
    for index in pending:
        value = next(pending)
        kind = _KINDS.get(type(value)) or _kind_of(value)
        if kind == "data":
            known[index] = memoryview(value).tobytes("A")
        else:
            known[index] = _HANDLE(0 if value is None else value.int_ptr)
            if kind == "buffer":
                state.buffer_indices.add(index)


def _note_packed(state: KernelState, known: dict[int, bytes], items: tuple[Any, ...]) -> None:
    pending = iter(items)
    for index in pending:
        known[index] = struct.pack(next(pending), next(pending))


def _kind_of(value: Any) -> str:
    if hasattr(value, "svm_ptr"):
        raise TypeError("shared virtual memory is not set by value")
    kind = "data"
    if value is None or isinstance(value, cl.Image | cl.Sampler):
        kind = "handle"
    elif isinstance(value, cl.MemoryObjectHolder):
        kind = "buffer"
    return _KINDS.put(type(value), kind)
