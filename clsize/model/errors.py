"""The errors that clsize raises."""

from itertools import pairwise
from traceback import walk_tb


class Error(Exception):
    """The base of every error that clsize raises.

    Each is also the class that a PyOpenCL or NumPy user would catch, such as `ValueError`.
    """


class ArgumentError(Error, ValueError):
    """An argument has a value that cannot be used."""


class ArgumentTypeError(Error, TypeError):
    """An argument has a type that cannot be used."""


class NoKernelError(ArgumentTypeError):
    """NumPy may be able to do what no kernel here does. Raise it before writing to any operand."""


class LaunchError(ArgumentError):
    """A range, offset or local size that cannot be launched."""


class DeviceError(Error, RuntimeError):
    """There is no usable device, or the device cannot do what was asked."""


def raise_if_from_signal(error: BaseException) -> None:
    """Call before passing over a failure, which may be the user's and not clsize's.

    Python runs a signal's handler inside whatever code it interrupts, and the handler's exception
    rises from there. A handler is known by its argument, which is the frame that it interrupted.
    """
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    for interrupted, frame in pairwise(frames):
        for value in frame.f_locals.values():
            if any(each is interrupted for each in (value if type(value) is tuple else [value])):
                raise error
