"""Copies of a kernel's arguments for the tuner to run on. The user's own are only ever read."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from clsize.analysis.parameters import Use
from clsize.device.arrays import PyOpenCLArray
from clsize.device.buffers import is_image, overlapping, parent_of, root_of, span_in_root
from clsize.model import ArgumentTypeError, DeviceError, round_up

_ACCESS = cl.mem_flags.READ_ONLY | cl.mem_flags.WRITE_ONLY | cl.mem_flags.READ_WRITE
_ARRAYS = (cl.mem_object_type.IMAGE1D_ARRAY, cl.mem_object_type.IMAGE2D_ARRAY)
# Fills spare room. It is harmless as an index, and unlike zero it is seldom a result.
_SPARE_WORD = np.array([7], np.uint32)
_BYTES_READ_AT_ONCE = 1 << 22


class _BufferCopy:
    """The part of one buffer that the arguments reach, so that they overlap as they did."""

    def __init__(self, queue: cl.CommandQueue, members: list[Any], use: Use, headroom: int):
        spans = [span_in_root(member) for member in members]
        self._queue, self._root = queue, root_of(members[0])
        self._start = min(start for start, _ in spans)
        self._used = max(end for _, end in spans) - self._start
        self._size = self._used
        if headroom > 1:
            self._size = round_up(self._used * headroom, 4)
            if use.is_constant:
                self._size = max(min(self._size, queue.device.max_constant_buffer_size), self._used)
        # Old contents that equal the result would hide a slot that a candidate leaves unwritten.
        self._is_blanked = not use.may_read
        self._copy = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self._size)

    def stand_in_for(self, memory: Any) -> Any:
        if is_image(memory):
            return _image_like(memory, buffer=self.stand_in_for(parent_of(memory)))
        start = span_in_root(memory)[0] - self._start
        return self._copy.get_sub_region(start, self._size - start) if start else self._copy

    def reset(self, queue: cl.CommandQueue) -> None:
        kept = 0 if self._is_blanked else self._used
        if self._size > kept:
            spare = kept // 4 * 4
            pattern = _SPARE_WORD.view(np.uint8)[:1] if self._size % 4 else _SPARE_WORD
            cl.enqueue_fill_buffer(queue, self._copy, pattern, spare, self._size - spare)
        if kept:
            cl.enqueue_copy(queue, self._copy, self._root, byte_count=kept, src_offset=self._start)

    def checksum(self) -> int:
        """In place of the contents, which would take as much memory again."""
        piece, checksum = np.empty(min(self._size, _BYTES_READ_AT_ONCE), np.uint8), 0
        for start in range(0, self._size, piece.size):
            contents = piece[: self._size - start]
            cl.enqueue_copy(self._queue, contents, self._copy, src_offset=start)
            checksum = zlib.crc32(contents.data, checksum)
        return checksum


class _ImageCopy:
    def __init__(self, queue: cl.CommandQueue, image: Any) -> None:
        self._queue, self._image = queue, image
        self._region = _image_shape(image)
        self._origin = (0,) * len(self._region)
        self._copy = _image_like(image)

    def stand_in_for(self, memory: Any) -> Any:
        return self._copy

    def reset(self, queue: cl.CommandQueue) -> None:
        at = self._origin
        cl.enqueue_copy(
            queue, self._copy, self._image, src_origin=at, dest_origin=at, region=self._region
        )

    def checksum(self) -> int:
        contents = np.zeros(self._image.element_size * int(np.prod(self._region)), np.uint8)
        cl.enqueue_copy(self._queue, contents, self._copy, origin=self._origin, region=self._region)
        return zlib.crc32(contents.data)


class Sandbox:
    """With `headroom` above 1, every buffer is copied into one that many times its size.

    Unless it `blanks` them, no copy is ever filled, so the kernel must not read what it writes.
    """

    def __init__(
        self,
        queue: cl.CommandQueue,
        args: Sequence[Any],
        uses: Sequence[Use],
        headroom: int = 1,
        blanks: bool = True,
    ) -> None:
        self.args = list(args)
        self._queue, self._blanks = queue, blanks
        self._written: list[_BufferCopy | _ImageCopy] = []
        self._fed_back: list[_BufferCopy | _ImageCopy] = []
        spans = {}
        for index, memory in enumerate(map(_memory_of, args)):
            if memory is not None:
                base, (start, end) = root_of(memory).int_ptr << 64, span_in_root(memory)
                spans[index] = base + start, base + end
        try:
            for _, family in overlapping(spans):
                self._copy(family, [uses[index] for index in family], headroom)
            queue.finish()
        except cl.Error as error:
            raise DeviceError(
                f"tuning runs on copies of the arguments, and they could not be made: {error}"
            ) from error

    @property
    def feeds_back(self) -> bool:
        """Whether the kernel may read what it writes, so that each run needs `rewind` first."""
        return bool(self._fed_back)

    def rewind(self) -> None:
        for copy in self._fed_back:
            copy.reset(self._queue)

    def reset(self) -> None:
        for copy in self._written if self._blanks else ():
            copy.reset(self._queue)

    def checksums(self) -> list[int]:
        """Of all that the kernel may write."""
        return [copy.checksum() for copy in self._written]

    def _copy(self, family: list[int], uses: list[Use], headroom: int) -> None:
        """`family` are arguments that overlap in one allocation."""
        members = [_memory_of(self.args[index]) for index in family]
        root = root_of(members[0])
        use = Use(*map(any, zip(*uses, strict=True)))
        is_read, is_written = use.may_read, use.may_write
        copy: _BufferCopy | _ImageCopy
        if is_image(root):
            if not is_written:
                return
            copy = _ImageCopy(self._queue, root)
        elif is_written or (is_read and headroom > 1):
            copy = _BufferCopy(self._queue, members, use, headroom)
        else:
            return
        if self._blanks:
            copy.reset(self._queue)
        if is_written:
            self._written.append(copy)
        if is_written and is_read:
            self._fed_back.append(copy)
        for index, member in zip(family, members, strict=True):
            arg, stand_in = self.args[index], copy.stand_in_for(member)
            if isinstance(arg, PyOpenCLArray):
                layout: Any = {"strides": arg.strides, "offset": arg.offset}
                stand_in = PyOpenCLArray(arg.queue, arg.shape, arg.dtype, data=stand_in, **layout)
            self.args[index] = stand_in


def check_copyable(args: Sequence[Any]) -> None:
    for index, arg in enumerate(args):
        data = arg.base_data if isinstance(arg, PyOpenCLArray) else arg
        if hasattr(data, "svm_ptr") or isinstance(data, getattr(cl, "Pipe", ())):
            raise ArgumentTypeError(
                f"argument {index} is shared virtual memory or a pipe, which cannot be copied for "
                'tuning; pass a buffer, or launch with strategy="adaptive"'
            )


def _memory_of(arg: Any) -> Any:
    data = arg.base_data if isinstance(arg, PyOpenCLArray) else arg
    return data if isinstance(data, cl.MemoryObjectHolder) else None


def _image_shape(image: Any) -> tuple[int, ...]:
    kinds = cl.mem_object_type
    later_axes = {
        kinds.IMAGE2D: ("height",),
        kinds.IMAGE3D: ("height", "depth"),
        kinds.IMAGE1D_ARRAY: ("array_size",),
        kinds.IMAGE2D_ARRAY: ("height", "array_size"),
    }
    return tuple(getattr(image, name) for name in ("width", *later_axes.get(image.type, ())))


def _image_like(image: Any, buffer: Any = None) -> cl.Image:
    flags, shape = image.flags & _ACCESS, _image_shape(image)
    return cl.create_image(
        image.context, flags, image.format, shape, is_array=image.type in _ARRAYS, buffer=buffer
    )
