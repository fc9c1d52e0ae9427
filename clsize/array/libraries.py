"""What other libraries need in order to take our arrays as they take NumPy's."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from clsize.array import host
from clsize.graph.nodes import mapped
from clsize.graph.values import Value

# They assume that whatever NumPy returns to them is NumPy's: they hand it to compiled code, or fill
# it through `numpy.asarray`, which for ours is a copy. Their array API code calls us directly.
_NUMPY_ONLY = frozenset(("matplotlib", "pandas", "scipy", "skimage", "sklearn", "statsmodels"))


# Any other package may also fill what these return through `numpy.asarray`.
_ALLOCATORS = frozenset((np.empty_like, np.zeros_like, np.ones_like, np.full_like))
_KEEP_ARRAY_TYPES = frozenset(("clsize", "dask", "einops", "xarray"))


def calling_module() -> str:
    """The name of the module that called the caller."""
    return sys._getframe(2).f_globals.get("__name__") or ""


def needs_numpys(module: str, function: Any = None) -> bool:
    package = module.partition(".")[0]
    if function in _ALLOCATORS and package not in _KEEP_ARRAY_TYPES:
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        if not {"site-packages", "dist-packages"}.isdisjoint(file.parts):
            return True
    return package in _NUMPY_ONLY


def call_for_library(x: Value, function: Any, args: Any, options: dict[str, Any]) -> Any:
    """NumPy's `function`, with NumPy's arrays as its results."""
    operands = host.operands_in(type(x), args, options)
    result, pairs = host.call(function.__name__, function, args, options, operands)
    ours = [values for each, values in pairs if each is not values]

    def detached(part: Any) -> Any:
        if type(part) is list:
            return [*map(detached, part)]
        is_view = isinstance(part, np.ndarray) and any(np.may_share_memory(part, y) for y in ours)
        return part.copy("K") if is_view else part

    return mapped(result, detached)


def join_einops(kind: type[Value]) -> None:
    """einops finds its backends among the subclasses of one class, and has no other register."""
    with suppress(ImportError):
        from einops._backends import NumpyBackend

        members = {
            "framework_name": __package__,
            "is_appropriate_type": lambda self, tensor: isinstance(tensor, kind),
        }
        _backends.append(type("ClsizeBackend", (NumpyBackend,), members))


_backends: list[type] = []  # a class knows its subclasses only weakly
