"""Records the arguments set on kernels, because OpenCL cannot read them back for a twin."""

import functools
import struct
from collections.abc import Callable
from typing import Any

import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import NULL, Handle, handle_of
from clsize.device.patches import Patches
from clsize.launch.capture.kernel_state import RECORDED_CALLS, kernel_state

Note = Callable[[dict[int, bytes], tuple[Any, ...]], None]
Encoder = Callable[[Any], bytes]
Setter = Callable[..., None]

_ENCODERS: BoundedDict[type, Encoder] = BoundedDict(256)

_patches = Patches()
_period = 0


def start_recording() -> None:
    if _patches:
        return
    for name in (private.SET_OBJECTS, private.SET_BYTES):
        _patches.wrap(cl.Kernel, name, functools.partial(_recording, _note_pairs))
    _patches.wrap(cl.Kernel, private.SET_PACKED, functools.partial(_recording, _note_packed))
    _patches.wrap(cl.Kernel, "set_arg", _recording_set_arg)
    for name in private.SET_ONE:
        _patches.wrap(cl.Kernel, name, _recording_one)


def stop_recording() -> None:
    global _period
    _patches.undo()
    _period += 1


def keep_recording(kernel: cl.Kernel) -> dict[int, bytes]:
    """The arguments that are known, by index. Those that are set from now on will be."""
    state = kernel_state(kernel)
    if state.recording_period != _period or not _patches:
        start_recording()
        state.arguments, state.recording_period = {}, _period
    state.calls_to_record = RECORDED_CALLS
    return state.arguments


def as_objects(known: dict[int, bytes]) -> list[Any]:
    """All of a kernel's arguments, for `set_args`. Its buffers must still be alive."""
    return [_as_object(known[index]) for index in range(len(known))]


def _as_object(value: bytes) -> Any:
    if not isinstance(value, Handle):
        return value
    return cl.MemoryObject.from_int_ptr(value.address) if value.address else None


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
                note(known, items)
                state.arguments = known
            except Exception:  # Such as local memory, or shared virtual memory.
                pass
        return None

    return set_and_record


def _recording_one(setter: Setter) -> Setter:
    def note(known: dict[int, bytes], given: tuple[Any, ...]) -> None:
        _note_pairs(known, (*given, None)[:2])

    record_one = _recording(note, lambda kernel, given: setter(kernel, *given))
    return lambda kernel, *given: record_one(kernel, given)


def _recording_set_arg(setter: Setter) -> Setter:
    record_one = _recording_one(setter)

    @functools.wraps(setter)
    def set_arg(self: Any, arg_index: int, arg: Any) -> None:
        record_one(self, arg_index, arg)

    return set_arg


def _note_pairs(known: dict[int, bytes], items: tuple[Any, ...]) -> None:
    pending = iter(items)
    for index in pending:
        value = next(pending)
        known[index] = (_ENCODERS.get(type(value)) or _encoder_for(value))(value)


def _note_packed(known: dict[int, bytes], items: tuple[Any, ...]) -> None:
    pending = iter(items)
    for index in pending:
        known[index] = struct.pack(next(pending), next(pending))


def _encoder_for(value: Any) -> Encoder:
    """From a value of this type to the bytes that the driver is given."""
    if hasattr(value, "svm_ptr"):
        raise TypeError("shared virtual memory is not set by value")
    if isinstance(value, cl.MemoryObjectHolder):
        return _ENCODERS.put(type(value), handle_of)
    if isinstance(value, cl.Sampler):
        return _ENCODERS.put(type(value), lambda sampler: struct.pack("P", sampler.int_ptr))
    if value is None:
        return _ENCODERS.put(type(value), lambda _: NULL)
    return _ENCODERS.put(type(value), lambda data: memoryview(data).tobytes("A"))
