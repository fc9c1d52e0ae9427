"""Work-group sizes chosen for PyOpenCL launches, and fast batched kernels built on them."""

from clsize import heuristics, linalg, ops
from clsize.model import Error, KernelType, Launch, Limits, Plan
from clsize.runtime.devices import limits_of
from clsize.runtime.hook import install, uninstall, wrap
from clsize.runtime.launching import enqueue_auto, plan
from clsize.runtime.queues import create_queue

__version__ = "0.1.0"

__all__ = [
    "Error",
    "KernelType",
    "Launch",
    "Limits",
    "Plan",
    "create_queue",
    "enqueue_auto",
    "heuristics",
    "install",
    "limits_of",
    "linalg",
    "ops",
    "plan",
    "uninstall",
    "wrap",
]
