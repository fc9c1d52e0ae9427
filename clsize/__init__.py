"""Work-group sizes chosen for PyOpenCL launches, and fast batched kernels built on them."""

from clsize import heuristics, linalg, ops
from clsize.model import Error, KernelType, Launch, Limits, Plan
from clsize.runtime.devices import limits_of
from clsize.runtime.queues import create_queue

__version__ = "0.1.0"

__all__ = [
    "Error",
    "KernelType",
    "Launch",
    "Limits",
    "Plan",
    "create_queue",
    "heuristics",
    "limits_of",
    "linalg",
    "ops",
]
