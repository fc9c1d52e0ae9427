"""Arrays of `clsize.array` as arguments of users' kernels, in order with the other work on them.

That package lies above this one, so an array is known by its method `_as_kernel_argument`.
"""

from typing import Any

import pyopencl as cl

from clsize.launch.capture.kernel_state import KernelState


def is_array(x: Any) -> bool:
    return hasattr(type(x), "_as_kernel_argument")


def with_buffers(state: KernelState, items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Indices and arguments in turn, with what PyOpenCL takes in place of each array."""
    replaced, arguments = [*items], {}
    for place in range(0, len(items), 2):
        index, x = items[place : place + 2]
        state.arrays.pop(index, None)
        if is_array(x):
            if id(x) not in arguments:
                arguments[id(x)] = x._as_kernel_argument()
            state.arrays[index] = arguments[id(x)]
            replaced[place + 1] = arguments[id(x)].value
    return tuple(replaced)


def before_launch(arrays: dict[int, Any], queue: cl.CommandQueue, wait_for: Any) -> list[cl.Event]:
    """Returns `wait_for`, with what else the launch must wait for."""
    arguments = {*arrays.values()}
    return [*(wait_for or ()), *(x for each in arguments for x in each.prepare(queue, arguments))]


def after_launch(arrays: dict[int, Any], queue: cl.CommandQueue, event: cl.Event) -> None:
    for each in {*arrays.values()}:
        each.record(queue, event)
