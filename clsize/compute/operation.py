"""The decorator of every public function of ops and linalg."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class _Active(threading.local):
    operation = ""
    """The function that the user called, such as "ops.sum"."""


active = _Active()


def operation(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    name = f"{function.__module__.split('.')[1]}.{function.__qualname__.split('.')[0]}"

    @wraps(function)
    def call(*args: _Parameters.args, **options: _Parameters.kwargs) -> _Result:
        outer = active.operation
        active.operation = outer or name
        try:
            return function(*args, **options)
        finally:
            active.operation = outer

    return call
