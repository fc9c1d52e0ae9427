"""Which line of the user's code made a launch."""

import os
import sys
import sysconfig
from enum import Enum
from pathlib import PurePath
from types import FrameType

import pyopencl as cl

_CLSIZE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PLUMBING = (_CLSIZE, os.path.dirname(cl.__file__) + os.sep, "<pyopencl", "<generated")
_OF_PYTHON = (sysconfig.get_path("stdlib") + os.sep, sysconfig.get_path("scripts") + os.sep)
_FIRST_FOLDER = os.path.realpath(os.curdir) + os.sep


class _Owner(Enum):
    PLUMBING = "clsize or PyOpenCL"
    LIBRARY = "another installed package"
    USER = "the user"


class _Owners(dict[str, _Owner]):
    def __missing__(self, path: str) -> _Owner:
        if path.startswith(_PLUMBING):
            owner = _Owner.PLUMBING
        elif path.startswith(("<frozen", *_OF_PYTHON)) or _is_installed(path):
            owner = _Owner.LIBRARY
        else:
            owner = _Owner.USER
        self[path] = owner
        return owner


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(path).parts)


_owners = _Owners()
_USER, _LIBRARY = _Owner.USER, _Owner.LIBRARY


def calling_frame() -> FrameType:
    """The nearest frame of the user's own code; failing that, of an installed package."""
    start = sys._getframe(3)  # An observer, its caller and this function are clsize's own.
    frame: FrameType | None = start
    in_library = None
    while frame is not None:
        owner = _owners[frame.f_code.co_filename]
        if owner is _USER:
            return frame
        if owner is _LIBRARY and in_library is None:
            in_library = frame
        frame = frame.f_back
    return in_library or start


def call_site() -> str:
    """The caller's file and line."""
    frame = calling_frame()
    return f"{shortened(frame.f_code.co_filename)}:{frame.f_lineno}"


def shortened(path: str) -> str:
    """Relative to the folder in which the run began, if it lies there."""
    return path.removeprefix(_FIRST_FOLDER)
