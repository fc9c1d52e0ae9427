"""Remembers the arguments set on kernels, because OpenCL cannot read them back for a twin.

Each is kept as the bytes that the driver was given, so no buffer is kept alive.
"""

import functools
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import pyopencl as cl

from clsize.runtime.patches import Patches

Settings = Iterable[tuple[int, Any]]

# Recording costs microseconds, so it stops for a kernel that is set this often with no twin
# in use. Such a kernel will be set again, so recording can resume when a twin is wanted.
_PATIENCE = 64
_NULL = struct.pack("P", 0)

_patches = Patches()
_epoch = 0


class Record:
    __slots__ = ("buffers", "epoch", "patience", "values")

    def __init__(self) -> None:
        self.values: dict[int, bytes] = {}
        self.buffers: set[int] = set()
        self.patience = _PATIENCE
        self.epoch = _epoch

    def set_on(self, kernel: Any) -> None:
        kernel._set_arg_buf_multi(sum(self.values.items(), ()))

    def release_from(self, kernel: Any) -> None:
        """Some drivers keep a buffer alive for as long as it is a kernel's argument."""
        kernel._set_arg_buf_multi(sum(((index, _NULL) for index in self.buffers), ()))


def start_recording() -> None:
    if _patches:
        return
    # A class attribute is the quickest default to read. False: not yet seen. None: stopped.
    setattr(cl.Kernel, "_clsize_arguments", False)  # noqa: B010
    for name, decode in _DECODERS.items():
        if hasattr(cl.Kernel, name):
            _patches.wrap(cl.Kernel, name, functools.partial(_recording, decode))


def stop_recording() -> None:
    global _epoch
    _patches.undo()
    _epoch += 1


def ask_for_record(kernel: Any) -> Record:
    """What is known of the kernel's arguments. Those set from now on are recorded."""
    start_recording()
    kernel._clsize_states.wants_arguments = True
    record = _current_record(kernel)
    record.patience = _PATIENCE
    return record


def _current_record(kernel: Any) -> Record:
    record: Record | None = kernel._clsize_arguments
    if not record or record.epoch != _epoch:
        record = kernel._clsize_arguments = Record()
    return record


def _recording(decode: Callable[..., Settings], setter: Callable[..., None]) -> Callable[..., None]:
    def set_and_record(self: Any, *args: Any) -> None:
        if self._clsize_arguments is None:
            setter(self, *args)
            return
        record = _current_record(self)
        # If the setter fails half way, or a value cannot be kept, nothing is known.
        self._clsize_arguments = None
        setter(self, *args)
        with suppress(TypeError, ValueError, OverflowError, struct.error):
            for index, value in decode(*args):
                record.values[index] = _as_bytes(value)
                if isinstance(value, cl.MemoryObjectHolder) and not isinstance(value, cl.Image):
                    record.buffers.add(index)
            record.patience -= 1
            self._clsize_arguments = record if record.patience > 0 else None

    def set_many(self: Any, items: tuple[Any, ...]) -> None:
        # Kernel.__call__ comes through here, and a fixed signature is quicker to call.
        if self._clsize_arguments is None:
            setter(self, items)
        else:
            set_and_record(self, items)

    return set_and_record if decode is _single else set_many


def _as_bytes(value: Any) -> bytes:
    if value is None:
        return _NULL
    if isinstance(value, cl.MemoryObjectHolder | cl.Sampler):
        return struct.pack("P", value.int_ptr)
    if hasattr(value, "svm_ptr"):
        raise TypeError("shared virtual memory is not set by value")
    return memoryview(value).tobytes("A")


def _pairs(items: tuple[Any, ...]) -> Settings:
    return zip(items[::2], items[1::2], strict=True)


def _packed(items: tuple[Any, ...]) -> Settings:
    return zip(items[::3], map(struct.pack, items[1::3], items[2::3]), strict=True)


def _single(index: int, value: Any = None) -> Settings:
    return [(index, value)]


_DECODERS: dict[str, Callable[..., Settings]] = {
    "_set_arg_multi": _pairs,
    "_set_arg_buf_multi": _pairs,
    "_set_arg_buf_pack_multi": _packed,
    "set_arg": _single,
    "_set_arg_buf": _single,
    "_set_arg_null": _single,
    "_set_arg_svm": _single,
}
