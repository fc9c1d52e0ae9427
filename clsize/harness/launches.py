"""The arguments of a call to the driver, as a Launch."""

from itertools import zip_longest
from math import prod
from typing import Any

from clsize.model import Error, Launch, as_shape


def as_launch(global_size: Any, local_size: Any, offset: Any, g_times_l: bool) -> Launch | None:
    """None for one that is empty or malformed, which is for PyOpenCL to judge."""
    try:
        extents = as_shape(global_size, minimum=1)
        size = None if local_size is None else as_shape(local_size, minimum=1)
        start = None if offset is None else as_shape(offset)
    except Error:
        return None
    if size and g_times_l:
        pairs = list(zip_longest(extents, size, fillvalue=1))
        extents, size = tuple(map(prod, pairs)), tuple(length for _, length in pairs)
    return Launch(extents, size, start or (0,) * len(extents))
