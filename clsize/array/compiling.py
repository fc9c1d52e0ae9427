"""`jit`, which fuses a function's calls into a few kernels. See docs/jit.md."""

from collections.abc import Callable
from functools import partial
from typing import Any, overload

from clsize.model import ArgumentTypeError
from clsize.recording.functions import Jitted, Parameters, Returned

__all__ = ["jit"]


@overload
def jit(
    function: Callable[Parameters, Returned], /, *, pure: bool = False
) -> Jitted[Parameters, Returned]: ...
@overload
def jit(
    *, pure: bool = False
) -> Callable[[Callable[Parameters, Returned]], Jitted[Parameters, Returned]]: ...
def jit(function: Any = None, /, *, pure: bool = False) -> Any:
    """The same function, with its array calls fused into a few kernels.

    Its Python runs at every call, so globals, prints and random numbers behave as ever. The result
    has a method `explain`, which takes the same arguments and describes the kernels.

    Args:
        pure: You vouch that the function depends only on its arguments, and does nothing but
            compute arrays. Its Python then runs once for each signature.
    """
    if function is None:
        return partial(jit, pure=pure)
    if not callable(function):
        raise ArgumentTypeError(f"jit takes a function, not {type(function).__name__}")
    return Jitted(function, bool(pure))
