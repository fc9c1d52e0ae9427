"""What clsize keeps on a user's Kernel object, in its single attribute `_clsize`."""

from dataclasses import dataclass, field
from typing import Any

import pyopencl as cl

RECORDED_CALLS = 64
"""Recording costs microseconds, so it stops for a kernel that is set this often with nobody
asking. What such a kernel keeps setting will be set again, so recording can resume later."""

NOTHING: dict[int, bytes] = {}
"""The arguments of any kernel of which none is known. It is never written to."""


@dataclass(slots=True)
class KernelState:
    name: str
    resolvers: dict[int, Any] = field(default_factory=dict)
    """The Resolver for each device, by its handle."""
    arguments: dict[int, bytes] = field(default_factory=dict)
    """Those that are known, as the bytes that the driver was given, so none is kept alive."""
    calls_to_record: int = RECORDED_CALLS
    recording_period: int = 0
    """Arguments from an earlier period may have been replaced while nothing was recorded."""


def kernel_state(kernel: cl.Kernel) -> KernelState:
    state: KernelState | None = getattr(kernel, "_clsize", None)
    if state is None:
        state = vars(kernel).setdefault("_clsize", KernelState(kernel.function_name))
    return state
