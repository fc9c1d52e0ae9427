"""The header for users' own kernels, and the memory that the operations hold on to."""

from importlib.resources import files

import pyopencl as cl

from clsize.compute.foreign import choose_queue, host_pool
from clsize.compute.targets import target_of
from clsize.source.files import read_source


def header() -> str:
    """The text of clsize.h, to put in front of a kernel's source."""
    return read_source("include/clsize.h")


def include_dir() -> str:
    """The folder that holds clsize.h, for a compiler's -I option."""
    return str(files("clsize.kernels").joinpath("include"))


def release_memory(queue: cl.CommandQueue | None = None) -> None:
    """Free the idle memory that is kept for later results, on the host and on the device.

    Args:
        queue: The queue whose idle buffers to free. The default is the one that the process shares.
    """
    host_pool.clear()
    target_of(choose_queue(queue)).pool.clear()
