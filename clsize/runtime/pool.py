"""Device memory that is used again, because a fresh buffer can cost more than the kernel."""

from __future__ import annotations

from collections import defaultdict

import pyopencl as cl

from clsize.model import round_up

_SMALLEST_BLOCK = 256
_SIZE_BITS = 4  # leading bits kept of a block's size: at most an eighth of a block is slack
_UNCOUNTED_BLOCK = 1 << 16  # smaller blocks are bounded by their number, which is cheaper
_BLOCKS_PER_SIZE = 32

_Block = tuple[cl.Buffer, list[cl.Event]]


class Pool:
    """The idle blocks of one queue.

    A block travels with the events of its last users, and its next user waits for them. Blocks
    come back from finalisers, on any thread and at any moment, so no lock may be taken here:
    each step is one atomic list or dictionary operation.
    """

    def __init__(self, context: cl.Context, largest_block: int, capacity: int) -> None:
        self._context = context
        self._largest_block = largest_block
        self._capacity = capacity
        self.idle: defaultdict[int, list[_Block]] = defaultdict(list)

    def take(self, nbytes: int) -> tuple[cl.Buffer, list[cl.Event]]:
        """A buffer that returns to the pool when dropped, and the list of its users' events."""
        if nbytes <= _SMALLEST_BLOCK:
            size = _SMALLEST_BLOCK
        else:
            size = round_up(nbytes, 1 << (nbytes.bit_length() - _SIZE_BITS))
            size = min(size, self._largest_block)
        try:
            block = self.idle[size].pop()
        except IndexError:
            block = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size), []
        handle = cl.Buffer.from_int_ptr(block[0].int_ptr)
        loan = handle._clsize_loan = _Loan()  # type: ignore[attr-defined]
        loan.pool, loan.size, loan.block = self, size, block
        return handle, block[1]  # type: ignore[return-value]

    def idle_bytes(self) -> int:
        return sum(size * len(blocks) for size, blocks in self.idle.copy().items())

    def clear(self) -> None:
        self.idle = defaultdict(list)

    def make_room(self, size: int) -> bool:
        if size <= self._capacity < size + self.idle_bytes():
            self.clear()
        return size <= self._capacity


class _Loan:
    """Hangs on a handle to a block, and gives the block back when the handle goes."""

    __slots__ = ("block", "pool", "size")
    pool: Pool
    size: int
    block: _Block

    def __del__(self) -> None:
        if self.size <= _UNCOUNTED_BLOCK or self.pool.make_room(self.size):
            blocks = self.pool.idle[self.size]
            if len(blocks) < _BLOCKS_PER_SIZE:
                blocks.append(self.block)
