"""Which queues have a transfer under way on some thread.

PyOpenCL holds Python's global lock while it enqueues anything but these transfers. So they are the
only commands that another thread can slip between the parts of a launch.
"""

import functools
from collections.abc import Callable
from typing import Any

under_way: list[int] = []
"""The handle of the queue, for each such call that has not returned."""


def noting(transfer: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(transfer)
    def note_and_transfer(*args: Any, **kwargs: Any) -> Any:
        handle = getattr(args[0] if args else kwargs.get("queue"), "int_ptr", 0)
        try:
            under_way.append(handle)
            return transfer(*args, **kwargs)
        finally:
            under_way.remove(handle)

    return note_and_transfer
