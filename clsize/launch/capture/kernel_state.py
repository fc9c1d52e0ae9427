"""What clsize keeps on a user's Kernel object, in its single attribute `_clsize`."""

from dataclasses import dataclass, field
from typing import Any

import pyopencl as cl

Arguments = dict[int, bytes]
"""By index, as the bytes that the driver was given, so that none is kept alive."""

RECORDED_CALLS = 64
"""Recording costs microseconds, so it stops for a kernel that is set this often with nobody
asking. It resumes when somebody does."""

NOTHING: Arguments = {}
"""The arguments of any kernel of which none is known. It is never written to."""


@dataclass(slots=True)
class KernelState:
    name: str
    resolvers: dict[int, Any] = field(default_factory=dict)
    """The Resolver for each device, by its handle."""
    arguments: Arguments = field(default_factory=dict)
    """Those that were last seen. Others may have been set since, in ways that clsize cannot see."""
    are_certain: bool = False
    """Whether the call that is launching the kernel has itself set them."""
    calls_to_record: int = RECORDED_CALLS
    arrays: dict[int, Any] = field(default_factory=dict)
    """By index, the arguments that are arrays of `clsize.array`. See `arrays.py`."""


def kernel_state(kernel: cl.Kernel) -> KernelState:
    state: KernelState | None = getattr(kernel, "_clsize", None)
    if state is None:
        state = vars(kernel).setdefault("_clsize", KernelState(kernel.function_name))
    return state
