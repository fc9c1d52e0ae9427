"""Remembers the arguments set on kernels, because OpenCL cannot read them back for a twin.

Each is kept as the bytes that the driver was given, so no buffer is kept alive.
"""

import functools
import struct
from collections.abc import Callable
from itertools import chain
from typing import Any

import pyopencl as cl

from clsize.device.bounded import BoundedDict
from clsize.device.patches import Patches

# Recording costs microseconds, so it stops for a kernel that is set this often with no twin
# in use. Such a kernel will be set again, so recording can resume when a twin is wanted.
_PATIENCE = 64
_HANDLE = struct.Struct("P").pack
_KINDS: BoundedDict[type, str] = BoundedDict(256)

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
        kernel._set_arg_buf_multi(tuple(chain.from_iterable(self.values.items())))

    def release_from(self, kernel: Any) -> None:
        """For drivers that keep a buffer alive for as long as it is a kernel's argument."""
        for index in self.buffers:
            kernel._set_arg_null(index)

    def note_pairs(self, items: tuple[Any, ...]) -> None:
        values = self.values
        pending = iter(items)
        for index in pending:
            value = next(pending)
            kind = _KINDS.get(type(value)) or _kind_of(value)
            if kind == "data":
                values[index] = memoryview(value).tobytes("A")
            else:
                values[index] = _HANDLE(0 if value is None else value.int_ptr)
                if kind == "buffer":
                    self.buffers.add(index)

    def note_packed(self, items: tuple[Any, ...]) -> None:
        values, pending = self.values, iter(items)
        for index in pending:
            values[index] = struct.pack(next(pending), next(pending))


def start_recording() -> None:
    if _patches:
        return
    # A class attribute is the quickest default to read. False: not yet seen. None: stopped.
    setattr(cl.Kernel, "_clsize_arguments", False)  # noqa: B010
    for name, note in (
        ("_set_arg_multi", Record.note_pairs),
        ("_set_arg_buf_multi", Record.note_pairs),
        ("_set_arg_buf_pack_multi", Record.note_packed),
    ):
        _patches.wrap(cl.Kernel, name, functools.partial(_recording, note))
    for name in ("set_arg", "_set_arg_buf", "_set_arg_null", "_set_arg_svm"):
        if hasattr(cl.Kernel, name):
            _patches.wrap(cl.Kernel, name, _recording_one)


def stop_recording() -> None:
    global _epoch
    _patches.undo()
    _epoch += 1


def ask_for_record(kernel: Any) -> Record:
    """What is known of the kernel's arguments. Those set from now on are recorded."""
    record: Record | None = getattr(kernel, "_clsize_arguments", None)
    if not record or record.epoch != _epoch:
        start_recording()
        record = kernel._clsize_arguments = Record()
    kernel._clsize_states.wants_arguments = True
    record.patience = _PATIENCE
    return record


def _recording(
    note: Callable[[Record, Any], None], setter: Callable[..., None]
) -> Callable[..., None]:
    def set_and_record(self: Any, items: tuple[Any, ...]) -> None:
        record = self._clsize_arguments
        if record is None:
            return setter(self, items)
        if not record or record.epoch != _epoch:
            record = Record()
        # If the setter fails half way, or a value cannot be kept, nothing is known.
        self._clsize_arguments = None
        setter(self, items)
        try:
            note(record, items)
        except (TypeError, ValueError, OverflowError, struct.error):
            return None
        record.patience -= 1
        self._clsize_arguments = record if record.patience > 0 else None
        return None

    return set_and_record


def _recording_one(setter: Callable[..., None]) -> Callable[..., None]:
    def note(record: Record, given: tuple[Any, ...]) -> None:
        record.note_pairs((*given, None)[:2])

    record_one = _recording(note, lambda kernel, given: setter(kernel, *given))

    def set_and_record(self: Any, *given: Any) -> None:
        if self._clsize_arguments is None:
            return setter(self, *given)
        return record_one(self, given)

    return set_and_record


def _kind_of(value: Any) -> str:
    if hasattr(value, "svm_ptr"):
        raise TypeError("shared virtual memory is not set by value")
    kind = "data"
    if value is None or isinstance(value, cl.Image | cl.Sampler):
        kind = "handle"
    elif isinstance(value, cl.MemoryObjectHolder):
        kind = "buffer"
    return _KINDS.put(type(value), kind)
