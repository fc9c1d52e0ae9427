"""Memory that is used again, because a fresh buffer can cost more than the kernel that fills it."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clsize.device.buffers import BufferState
from clsize.model import round_up

_SMALLEST_BLOCK = 256
_SIZE_BITS = 4  # leading bits kept of a block's size: at most an eighth of a block is slack
_UNCOUNTED_BLOCK = 1 << 16  # smaller blocks are bounded by their number, which is cheaper
_BLOCKS_PER_SIZE = 32
_CACHE_LINE = 64
_MAP_COUNT = cl.mem_info.MAP_COUNT
_another_handle = cl.Buffer.from_int_ptr


class Pool:
    """Idle blocks by size. Blocks come back from finalisers, on any thread and at any moment, so
    no lock may be taken here: each step is one atomic list or dictionary operation."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._most_idle = 0  # a bound on the large blocks' bytes, since a count takes microseconds
        self.idle: defaultdict[int, list[Any]] = defaultdict(list)

    def idle_bytes(self) -> int:
        return sum(size * len(blocks) for size, blocks in self.idle.copy().items())

    def clear(self) -> None:
        self.idle = defaultdict(list)

    def give_back(self, size: int, block: Any) -> None:
        if size > self._capacity:
            return
        if size > _UNCOUNTED_BLOCK:
            self._most_idle += size
            if self._most_idle > self._capacity:
                if size + self.idle_bytes() > self._capacity:
                    self.clear()
                self._most_idle = size + self.idle_bytes()
        blocks = self.idle[size]
        if len(blocks) < _BLOCKS_PER_SIZE:
            blocks.append(block)


class BufferPool(Pool):
    """One queue's buffers. Each travels with its last users' events, for the next to wait on."""

    def __init__(self, context: cl.Context, largest_block: int, capacity: int) -> None:
        super().__init__(capacity)
        self._context = context
        self._largest_block = largest_block

    def take(self, nbytes: int) -> tuple[Any, list[cl.Event]]:
        """A buffer that returns to the pool when dropped, and the list of its users' events.

        There is no buffer of 0 bytes, so that is None.
        """
        if not nbytes:
            return None, []
        size = _block_size(nbytes)
        if size > self._largest_block:
            size = self._largest_block
        try:
            block = self.idle[size].pop()
        except IndexError:
            buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size)
            block = buffer, [], (buffer.int_ptr, 0)
        handle: Any = _another_handle(block[2][0])
        owner = handle._clsize = _BufferOwner()
        owner.pool, owner.size, owner.block, owner.location = self, size, block, block[2]
        return handle, block[1]

    def take_unpooled(self, nbytes: int) -> tuple[Any, list[cl.Event]]:
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, nbytes) if nbytes else None, []


class HostPool(Pool):
    """Memory for large NumPy results. First touching new pages takes longer than a map does."""

    def take(self, nbytes: int) -> NDArray[np.uint8]:
        """Aligned bytes that return to the pool with the last view of them."""
        size = _block_size(nbytes)
        try:
            block = self.idle[size].pop()
        except IndexError:
            block = np.empty(size + _CACHE_LINE, np.uint8)
        owner = _BlockOwner()
        owner.pool, owner.size, owner.block = self, size, block
        start = -block.ctypes.data % _CACHE_LINE
        owner.__array_interface__ = block[start : start + nbytes].__array_interface__
        return np.asarray(owner)


class _BlockOwner(BufferState):
    """Held by the buffer or array that uses a block. The block returns to its pool with it."""

    __slots__ = ("__array_interface__", "block", "pool", "size")
    __array_interface__: dict[str, Any]
    pool: Pool
    size: int
    block: Any

    def __del__(self) -> None:
        self.pool.give_back(self.size, self.block)


class _BufferOwner(_BlockOwner):
    __slots__ = ()

    def __del__(self) -> None:
        # What Array.map_to_host returns holds the buffer, but not its owner.
        if not self.block[0].get_info(_MAP_COUNT):
            self.pool.give_back(self.size, self.block)


class FailureFlags:
    """One-word buffers that a kernel sets to 1 if it fails. Reusing those left at 0 saves fills."""

    def __init__(self, context: cl.Context) -> None:
        self._context = context
        self._unset: list[cl.Buffer] = []

    def take(self) -> cl.Buffer:
        try:
            return self._unset.pop()
        except IndexError:
            how = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            return cl.Buffer(self._context, how, hostbuf=np.zeros(1, np.int32))

    def is_set(self, queue: cl.CommandQueue, flag: cl.Buffer, wait_for: list[cl.Event]) -> bool:
        """Wait for the kernel and read its flag, which the caller then gives up."""
        word = np.empty(1, np.int32)
        cl.enqueue_copy(queue, word, flag, wait_for=wait_for)
        if not word[0]:
            self._unset.append(flag)
        return bool(word[0])


@lru_cache(1024)
def _block_size(nbytes: int) -> int:
    return max(round_up(nbytes, 1 << max(nbytes.bit_length() - _SIZE_BITS, 0)), _SMALLEST_BLOCK)
