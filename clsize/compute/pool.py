"""Memory that is used again, because a fresh buffer can cost more than the kernel that fills it."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clsize.compute.backlog import Backlog
from clsize.compute.memory import Finalised, Memory, memory_of
from clsize.device.events import is_over
from clsize.model import round_up

_SMALLEST_BLOCK = 256
_SIZE_BITS = 4  # leading bits kept of a block's size: at most an eighth of a block is slack
_MOST_BLOCKS = 4096
_CACHE_LINE = 64


class _Block:
    __slots__ = ("content", "events", "give_back", "location", "was_shared")
    content: Any
    """None once the pool has let go of it."""
    give_back: Callable[[], object]
    events: list[cl.Event]
    location: tuple[int, int]
    was_shared: bool


class Pool:
    """Lends blocks, which come back when their borrower is dropped, on any thread.

    It holds on to the latest blocks that it made, lent or idle, up to its capacity. An older one is
    freed as soon as it is not in use.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._idle: defaultdict[int, list[_Block]] = defaultdict(list)
        self._sizes: dict[_Block, int] = {}
        self._total = 0
        self._lock = threading.RLock()

    def idle_bytes(self) -> int:
        idle = self._idle.copy().items()
        return sum(size * sum(x.content is not None for x in blocks) for size, blocks in idle)

    def clear(self) -> None:
        """Free the idle blocks."""
        for blocks in self._idle.copy().values():
            for block in blocks[:]:
                self._let_go(block)

    def _new_block(self, size: int, content: Any) -> _Block:
        block = _Block()
        block.content, block.give_back = content, partial(self._idle[size].append, block)
        with self._lock:
            self._sizes[block] = size
            self._total += size
            if size > self._capacity:
                self._let_go(block)
            while self._total > self._capacity or len(self._sizes) > _MOST_BLOCKS:
                self._let_go(next(iter(self._sizes)))
        return block

    def _let_go(self, block: _Block) -> None:
        with self._lock:
            self._total -= self._sizes.pop(block, 0)
            block.content, block.give_back = None, int


class BufferPool(Pool):
    """One queue's buffers."""

    def __init__(
        self, context: cl.Context, backlog: Backlog, largest_block: int, capacity: int, home: Any
    ) -> None:
        """`home` stands for the queue if it is in order, and else is None."""
        super().__init__(capacity)
        self._context, self._backlog = context, backlog
        self._largest_block, self.home = largest_block, home

    def take(self, nbytes: int) -> Memory:
        """Memory with any contents."""
        if not nbytes:
            return memory_of(None, [], self.home)
        size = _block_size(nbytes)
        if size > self._largest_block:
            size = self._largest_block
        idle, home, buffer = self._idle[size], self.home, None
        while buffer is None:
            try:
                block = idle.pop()
                buffer = block.content
            except IndexError:
                buffer = self.create(size)
                block = self._new_block(size, buffer)
                block.events, block.location = [], (buffer.int_ptr, 0)
                block.was_shared = home is None
            if block.was_shared and buffer is not None:
                # What Array.map_to_host returns holds the buffer, but not its borrower.
                if buffer.get_info(cl.mem_info.MAP_COUNT):
                    self._let_go(block)
                    buffer = None
                elif all(map(is_over, block.events)):
                    block.events, block.was_shared = [], home is None
                else:
                    home = None
        memory = Memory()
        memory.on_drop = block.give_back
        memory.buffer = buffer
        memory.block = block
        memory.location = block.location
        memory.events = block.events
        memory.event = self._backlog.latest  # which follows the block's last use
        memory.seen = False
        memory.home = home
        return memory

    def take_unpooled(self, nbytes: int) -> Memory:
        return memory_of(self.create(nbytes) if nbytes else None, [], self.home)

    def create(self, nbytes: int, contents: NDArray[Any] | None = None) -> cl.Buffer:
        """A buffer of its own. Idle blocks give way to it if the device is full."""
        flags = cl.mem_flags.READ_WRITE | (0 if contents is None else cl.mem_flags.COPY_HOST_PTR)
        self._backlog.add_bytes(nbytes)
        try:
            return cl.Buffer(self._context, flags, nbytes, contents)
        except (cl.MemoryError, cl.RuntimeError):  # drivers differ in which they raise
            self.clear()
            return cl.Buffer(self._context, flags, nbytes, contents)


class _HostBytes(Finalised):
    __slots__ = ("__array_interface__", "content")
    __array_interface__: dict[str, Any]
    content: NDArray[np.uint8]


class HostPool(Pool):
    """Memory for large NumPy results. First touching new pages takes longer than a map does."""

    def take(self, nbytes: int) -> NDArray[np.uint8]:
        """Aligned bytes that return to the pool with the last view of them."""
        size, content = _block_size(nbytes), None
        while content is None:
            try:
                block = self._idle[size].pop()
                content = block.content
            except IndexError:
                content = np.empty(size + _CACHE_LINE, np.uint8)
                block = self._new_block(size, content)
        owner, start = _HostBytes(), -content.ctypes.data % _CACHE_LINE
        owner.on_drop, owner.content = block.give_back, content
        owner.__array_interface__ = content[start : start + nbytes].__array_interface__
        return np.asarray(owner)


@lru_cache(1024)
def _block_size(nbytes: int) -> int:
    return max(round_up(nbytes, 1 << max(nbytes.bit_length() - _SIZE_BITS, 0)), _SMALLEST_BLOCK)
