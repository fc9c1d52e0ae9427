"""One-word buffers that a kernel sets to 1 if it fails."""

import numpy as np
import pyopencl as cl

from clsize.compute.backlog import Backlog


class FailureFlags:
    """Reusing those left at 0 saves fills."""

    def __init__(self, context: cl.Context) -> None:
        self._context = context
        self._unset: list[cl.Buffer] = []

    def take(self) -> cl.Buffer:
        try:
            return self._unset.pop()
        except IndexError:
            how = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            return cl.Buffer(self._context, how, hostbuf=np.zeros(1, np.int32))

    def is_set(
        self, queue: cl.CommandQueue, flag: cl.Buffer, event: cl.Event, backlog: Backlog
    ) -> bool:
        """Wait for the kernel and read its flag, which the caller then gives up."""
        word = np.empty(1, np.int32)
        backlog.before_wait()
        cl.enqueue_copy(queue, word, flag, wait_for=[event])
        if not word[0]:
            self._unset.append(flag)
        return bool(word[0])
