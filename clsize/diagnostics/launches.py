"""The arguments of a call to the driver, as a Launch."""

from typing import Any

from clsize.device.driver import in_work_items
from clsize.model import Error, Launch, as_shape

Sizes = tuple[Any, Any, Any]
"""The range, local size and offset, as a caller gave them."""


def as_launch(
    global_size: Any, local_size: Any, offset: Any, g_times_l: bool, minimum: int = 1
) -> Launch | None:
    """None for one that is malformed or has an axis below `minimum`: PyOpenCL is to judge it."""
    try:
        extents = as_shape(global_size, minimum=minimum)
        size = None if local_size is None else as_shape(local_size, minimum=1)
        start = None if offset is None else as_shape(offset)
    except Error:
        return None
    if size and g_times_l:
        extents, size = in_work_items(extents, size)
    return Launch(extents, size, start or (0,) * len(extents))
