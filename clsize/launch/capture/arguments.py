"""Records the arguments set on kernels, because OpenCL cannot read them back for a twin."""

import functools
from collections.abc import Callable
from struct import pack
from typing import Any

import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import KNOWN_HANDLE, NULL, Handle, SamplerHandle, handle_of
from clsize.device.patches import Patches
from clsize.device.private import set_bytes
from clsize.launch.capture.kernel_state import NOTHING, RECORDED_CALLS, kernel_state

Encode = Callable[[dict[int, bytes], tuple[Any, ...]], tuple[Any, ...]]
"""Notes a setter's items. It may return them as indices and bytes in turn."""
Encoder = Callable[[Any], bytes]
Setter = Callable[..., None]

_ENCODERS: BoundedDict[type, Encoder] = BoundedDict(256)

_patches = Patches()
_period = 0
_is_recording = False


def start_recording() -> None:
    global _is_recording
    _is_recording = True
    if _patches:
        return
    of_pairs = functools.partial(_recording, _encode_pairs)
    _patches.wrap(cl.Kernel, private.SET_OBJECTS, functools.partial(of_pairs, passes_bytes=True))
    _patches.wrap(cl.Kernel, private.SET_BYTES, of_pairs)
    _patches.wrap(cl.Kernel, private.SET_PACKED, functools.partial(_recording, _encode_packed))
    _patches.wrap(cl.Kernel, "set_arg", _recording_set_arg)
    for name in private.SET_ONE:
        _patches.wrap(cl.Kernel, name, _recording_one)


def stop_recording() -> None:
    global _is_recording, _period
    _is_recording = False
    _patches.undo()
    _period += 1


def keep_recording(kernel: cl.Kernel) -> dict[int, bytes]:
    """The arguments that are known, by index. Those that are set from now on will be."""
    state = getattr(kernel, "_clsize", None) or kernel_state(kernel)
    if state.recording_period != _period or not _is_recording:
        start_recording()
        state.arguments, state.recording_period = NOTHING, _period
    state.calls_to_record = RECORDED_CALLS
    return state.arguments


def as_objects(known: dict[int, bytes]) -> list[Any]:
    """All of a kernel's arguments, for `set_args`. Its buffers must still be alive."""
    return [_as_object(known[index]) for index in range(len(known))]


def _as_object(value: bytes) -> Any:
    if type(value) is not Handle:
        return value
    return cl.MemoryObject.from_int_ptr(value.address) if value.address else None


def _recording(encode: Encode, setter: Setter, passes_bytes: bool = False) -> Setter:
    """With `passes_bytes`, the bytes just made go to the driver in place of the objects.

    That repays the recording: PyOpenCL takes 8 us over a NumPy scalar, trying other types first.
    """
    step = 3 if encode is _encode_packed else 2

    def set_and_record(self: Any, items: tuple[Any, ...]) -> None:
        try:
            state = self._clsize
        except AttributeError:
            state = kernel_state(self)
        if not state.calls_to_record:
            # Those that were set once, long ago, stay known.
            for index in items[::step] if state.arguments else ():
                state.arguments.pop(index, None)
            return setter(self, items)
        state.calls_to_record -= 1
        # If the setter fails half way, or a value cannot be kept, nothing is known.
        known, state.arguments = state.arguments, NOTHING
        if known is NOTHING or state.recording_period != _period:
            known, state.recording_period = {}, _period
        try:
            pairs = encode(known, items)
            if passes_bytes:
                set_bytes(self, pairs)
        except Exception:  # Local or shared virtual memory, or a mistake for PyOpenCL to name.
            known = NOTHING
        if known is NOTHING or not passes_bytes:
            setter(self, items)
        state.arguments = known
        return None

    return set_and_record


def _recording_one(setter: Setter) -> Setter:
    def encode(known: dict[int, bytes], given: tuple[Any, ...]) -> tuple[Any, ...]:
        return _encode_pairs(known, (*given, None)[:2])

    record_one = _recording(encode, lambda kernel, given: setter(kernel, *given))
    return lambda kernel, *given: record_one(kernel, given)


def _recording_set_arg(setter: Setter) -> Setter:
    record_one = _recording_one(setter)

    @functools.wraps(setter)
    def set_arg(self: Any, arg_index: int, arg: Any) -> None:
        record_one(self, arg_index, arg)

    return set_arg


def _encode_pairs(known: dict[int, bytes], items: tuple[Any, ...]) -> tuple[Any, ...]:
    pairs: tuple[Any, ...] = ()
    pending = iter(items)
    for index in pending:
        value = next(pending)
        try:
            known[index] = data = _ENCODERS[type(value)](value)
        except (AttributeError, KeyError):  # The first of its type, or a new buffer.
            known[index] = data = _encoder_for(value)(value)
        pairs += index, data
    return pairs


def _encode_packed(known: dict[int, bytes], items: tuple[Any, ...]) -> tuple[Any, ...]:
    pending = iter(items)
    for index in pending:
        known[index] = pack(next(pending), next(pending))
    return ()


def _encoder_for(value: Any) -> Encoder:
    """From a value of this type to the bytes that the driver is given."""
    if isinstance(value, cl.MemoryObjectHolder):
        _ENCODERS.setdefault(type(value), KNOWN_HANDLE)
        return handle_of
    if hasattr(value, "svm_ptr"):
        raise TypeError("shared virtual memory is not set by value")
    if isinstance(value, cl.Sampler):
        return _ENCODERS.put(type(value), lambda sampler: SamplerHandle(pack("P", sampler.int_ptr)))
    if value is None:
        return _ENCODERS.put(type(value), lambda _: NULL)
    return _ENCODERS.put(type(value), lambda data: memoryview(data).cast("B").tobytes())
