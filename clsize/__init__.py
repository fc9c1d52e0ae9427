"""Work-group sizes chosen for PyOpenCL launches, and fast batched kernels built on them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clsize import heuristics, linalg, ops
    from clsize.device.description import limits_of
    from clsize.launch.api import enqueue_auto, plan
    from clsize.launch.hook import create_queue, install, uninstall, wrap
    from clsize.launch.measuring.tuner import tune
    from clsize.model import Error, KernelType, Launch, Limits, Plan
    from clsize.tuning.result import TuneResult

__version__ = "0.1.0"

__all__ = [
    "Error",
    "KernelType",
    "Launch",
    "Limits",
    "Plan",
    "TuneResult",
    "create_queue",
    "enqueue_auto",
    "heuristics",
    "install",
    "limits_of",
    "linalg",
    "ops",
    "plan",
    "tune",
    "uninstall",
    "wrap",
]

# Each name is imported on first use, because every pytest run loads clsize's plugin and NumPy and
# PyOpenCL take a third of a second. Subpackages have no entry.
_HOMES = {
    "Error": "model",
    "KernelType": "model",
    "Launch": "model",
    "Limits": "model",
    "Plan": "model",
    "TuneResult": "tuning.result",
    "create_queue": "launch.hook",
    "enqueue_auto": "launch.api",
    "install": "launch.hook",
    "limits_of": "device.description",
    "plan": "launch.api",
    "tune": "launch.measuring.tuner",
    "uninstall": "launch.hook",
    "wrap": "launch.hook",
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'clsize' has no attribute {name!r}")
        module = import_module(f"clsize.{_HOMES.get(name, name)}")
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})
