"""NumPy's settings for floating-point errors. Kernels flag none, so none can be asked for."""

from typing import Any

import numpy as np

from clsize.model import ArgumentError

__all__ = ["errstate", "geterr", "seterr"]

geterr = np.geterr


def errstate(**settings: Any) -> np.errstate:
    """As `numpy.errstate`, for NumPy's arrays. A device gives inf or NaN and says nothing.

    Raises ValueError for "raise", "call", "print" and "log", which a script would rely on.
    """
    _check(*(each for name, each in settings.items() if name != "call"))
    return np.errstate(**settings)


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> Any:
    """As `numpy.seterr`, with the limits of `errstate`."""
    _check(all, divide, over, under, invalid)
    return np.seterr(all, divide, over, under, invalid)


def _check(*settings: Any) -> None:
    for setting in settings:
        if setting not in (None, "ignore", "warn"):
            raise ArgumentError(
                f"a device does not flag floating-point errors, so {setting!r} cannot be honoured; "
                "test the results with isfinite"
            )
