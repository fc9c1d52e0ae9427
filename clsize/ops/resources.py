"""The header for users' own kernels, and the memory that the operations hold on to."""

from __future__ import annotations

from importlib.resources import files

import pyopencl as cl

from clsize.runtime.arrays import choose_queue
from clsize.runtime.programs import read_source
from clsize.runtime.targets import target_of


def header() -> str:
    """The text of clsize.h, to put in front of a kernel's source."""
    return read_source("include/clsize.h")


def include_dir() -> str:
    """The folder that holds clsize.h, for a compiler's -I option."""
    return str(files("clsize.kernels").joinpath("include"))


def release_memory(queue: cl.CommandQueue | None = None) -> None:
    """Give the driver back the idle blocks of a queue's pool, by default the default queue's."""
    target_of(choose_queue(queue, ())).pool.clear()
