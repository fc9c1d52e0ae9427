"""PyOpenCL's array class, without importing its module for programs that have no such arrays.

That module asks for the SVM classes as it loads, and nothing else of ours needs it.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["PyOpenCLArray"]


class _Imported(type):
    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, getattr(sys.modules.get("pyopencl.array"), "Array", ()))

    def __call__(cls, *args: Any, **options: Any) -> Any:
        return import_module("pyopencl.array").Array(*args, **options)


if TYPE_CHECKING:
    from pyopencl.array import Array as PyOpenCLArray
else:
    PyOpenCLArray = _Imported("Array", (), {"__module__": "pyopencl.array"})
