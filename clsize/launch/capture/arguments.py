"""Records the arguments set on kernels, because OpenCL cannot read them back for a twin.

Arguments can also be set in ways that cannot be seen: from C, or through another Python object for
the same kernel. So a record is certain only during the call that both set them all and launches.
"""

import functools
from collections.abc import Callable, Sequence
from struct import pack
from typing import Any

import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import KNOWN_HANDLE, NULL, Handle, SamplerHandle, handle_of
from clsize.device.patches import Patches
from clsize.device.private import set_bytes
from clsize.launch.capture.arrays import is_array, with_buffers
from clsize.launch.capture.kernel_state import NOTHING, RECORDED_CALLS, Arguments, kernel_state
from clsize.model import raise_if_from_signal

Encode = Callable[[Arguments, tuple[Any, ...]], tuple[Any, ...]]
"""Notes a setter's items. It may return them as indices and bytes in turn."""
Encoder = Callable[[Any], bytes]
Setter = Callable[..., None]

_ENCODERS: BoundedDict[type, Encoder] = BoundedDict(256)

_patches = Patches()


def start_recording() -> None:
    if _patches:
        return
    of_pairs = functools.partial(_recording, _encode_pairs)
    _patches.wrap(cl.Kernel, private.SET_OBJECTS, functools.partial(of_pairs, passes_bytes=True))
    _patches.wrap(cl.Kernel, private.SET_BYTES, of_pairs)
    _patches.wrap(cl.Kernel, private.SET_PACKED, functools.partial(_recording, _encode_packed))


def stop_recording() -> None:
    _patches.undo()


def last_arguments(kernel: cl.Kernel) -> Arguments:
    """Those that were last seen, as a hint. Those that are set from now on will be recorded."""
    state = getattr(kernel, "_clsize", None) or kernel_state(kernel)
    state.calls_to_record = RECORDED_CALLS
    start_recording()
    return state.arguments


def certain_arguments(kernel: cl.Kernel, count: int) -> Arguments | None:
    """All `count` of them, if the launching call has supplied them and they can be copied."""
    state = getattr(kernel, "_clsize", None) or kernel_state(kernel)
    state.calls_to_record, known = RECORDED_CALLS, state.arguments
    if len(known) == count and state.are_certain:
        return known
    start_recording()
    return None


def supply(kernel: cl.Kernel, args: Sequence[Any]) -> None:
    """Sets the arguments for the launches that clsize itself is about to make."""
    state = kernel_state(kernel)
    state.arguments, state.are_certain = NOTHING, True
    kernel.set_args(*args)


def as_objects(known: Arguments) -> list[Any]:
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

    def set_and_record(self: Any, items: tuple[Any, ...]) -> None:
        try:
            state = self._clsize
        except AttributeError:
            state = kernel_state(self)
        if state.arrays and passes_bytes:
            items = with_buffers(state, items)
        try:
            if not state.calls_to_record:
                state.arguments = NOTHING
                return setter(self, items)
            state.calls_to_record -= 1
            # If the setter fails half way, or a value cannot be kept, nothing is known.
            known, state.arguments = state.arguments, NOTHING
            if known is NOTHING:
                known = {}
            try:
                pairs = encode(known, items)
                if passes_bytes:
                    set_bytes(self, pairs)
            except Exception as error:  # Local or shared memory, or a mistake for PyOpenCL to name.
                raise_if_from_signal(error)
                known = NOTHING
            if known is NOTHING or not passes_bytes:
                setter(self, items)
            state.arguments = known
            return None
        except cl.LogicError:  # Looking for our arrays only now costs other kernels nothing.
            if not (passes_bytes and any(map(is_array, items))):
                raise
        return setter(self, with_buffers(state, items))

    return set_and_record


def _encode_pairs(known: Arguments, items: tuple[Any, ...]) -> tuple[Any, ...]:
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


def _encode_packed(known: Arguments, items: tuple[Any, ...]) -> tuple[Any, ...]:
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
