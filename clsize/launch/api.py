"""The public ways to launch with a resolved local size, and to ask what it would be."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyopencl as cl

from clsize.device import driver
from clsize.device.description import limits_of
from clsize.device.state import strategy_for
from clsize.launch.capture.arguments import last_arguments, supply
from clsize.launch.capture.arrays import after_launch, before_launch
from clsize.launch.dispatch import enqueue_nd_range_kernel, enqueue_resolved
from clsize.launch.resolving.inspection import declared_traits
from clsize.launch.resolving.resolver import resolver_of
from clsize.launch.strategies import plan_for, specialise
from clsize.model import (
    ArgumentTypeError,
    Coverage,
    KernelType,
    Launch,
    Plan,
    Shape,
    as_shape,
    check_launch,
    round_up,
)
from clsize.planning.request import Request, checked_request
from clsize.planning.strategies import Strategy

_USUAL_SEQUENCES = (list, tuple)


def enqueue_auto(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    global_work_size: Iterable[int],
    local_work_size: Iterable[int] | None = None,
    global_work_offset: Iterable[int] | None = None,
    wait_for: Iterable[cl.Event] | None = None,
    g_times_l: bool = False,
    allow_empty_ndrange: bool = False,
    *,
    args: Sequence[Any] | None = None,
    strategy: Strategy | None = None,
    kernel_type: KernelType | str | None = None,
    coverage: Coverage = "exact",
) -> cl.Event:
    """`pyopencl.enqueue_nd_range_kernel`, with a local size of None resolved, on any queue.

    Args:
        queue, kernel, global_work_size, local_work_size, global_work_offset, wait_for, g_times_l,
            allow_empty_ndrange: As in PyOpenCL.
        args: The kernel's arguments, which are set first. None keeps those that it has, and the
            launch then runs on no twin.
        strategy: As for `wrap`. By default the queue's own, else the installed one, else "auto".
        kernel_type: A `KernelType` or its name, for what the source may not show.
        coverage: "exact" runs the range. "padded" vouches that the kernel checks its bounds, so the
            range may be rounded up. "grid_stride" vouches that any grid covers the work.

    Returns:
        One event, which stands for the whole launch.

    Raises:
        clsize.Error: An argument is wrong, or no local size is legal. Nothing has run.
        pyopencl.Error: The driver failed.
    """
    if args is not None:
        set_args(queue, kernel, args)
    if local_work_size is not None:
        request = checked_request(
            global_work_size, global_work_offset, strategy, kernel_type, coverage
        )
        size = as_shape(local_work_size, "the local size", 1)
        return _enqueue_explicit(
            queue, kernel, request, size, wait_for, g_times_l, allow_empty_ndrange
        )
    choices: Any = strategy_for(queue, strategy)
    if kernel_type is not None or coverage != "exact":
        choices = (choices, kernel_type, coverage)
    extents, offset, is_supplied = global_work_size, global_work_offset, args is not None
    known = getattr(kernel, "_clsize", None)
    if arrays := known and known.arrays:
        wait_for = before_launch(arrays, queue, wait_for)
    event = enqueue_resolved(
        queue, kernel, extents, offset, wait_for, allow_empty_ndrange, choices, None, is_supplied
    )
    if arrays:
        after_launch(arrays, queue, event)
    return event


def plan(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    global_work_size: Iterable[int],
    *,
    args: Sequence[Any] | None = None,
    strategy: Strategy | None = None,
    kernel_type: KernelType | str | None = None,
    coverage: Coverage = "exact",
) -> Plan:
    """How this launch runs from now on. Any analysis or rebuild that it needs is done here.

    Args:
        queue, kernel, global_work_size, strategy, kernel_type, coverage: As for `enqueue_auto`.
        args: The kernel's arguments, which are left set. With them it waits for the queue, and
            tries specialised twins at once, on copies.

    Returns:
        The launches that cover the range, and the reason for them. No buffer or image changes.

    Raises:
        clsize.Error: An argument is wrong, or no local size is legal.
    """
    driver.check_launchable(queue, kernel)
    strategy = strategy_for(queue, strategy)
    with driver.launch_errors(kernel):
        request = checked_request(global_work_size, None, strategy, kernel_type, coverage)
        resolver = resolver_of(queue, kernel)
        if args is not None:
            last_arguments(kernel)
            set_args(queue, kernel, args)
            wait_for_data(queue, args)
            specialise(resolver, queue, kernel, request, store=True)
        found = plan_for(resolver, queue, kernel, request)
    resolver.announced.put(request.extents, None)
    return found


def wait_for_data(queue: cl.CommandQueue, args: Sequence[Any]) -> None:
    queue.finish()
    for arg in args:
        for event in getattr(arg, "events", ()):
            event.wait()


def set_args(queue: cl.CommandQueue, kernel: cl.Kernel, args: Sequence[Any]) -> None:
    # Unpacked, a lone device array would make a view of each element before it was refused.
    if args.__class__ not in _USUAL_SEQUENCES and (
        hasattr(args, "base_data") or isinstance(args, cl.MemoryObjectHolder)
    ):
        raise ArgumentTypeError(
            f"args must be a list or tuple of the kernel's arguments, not {type(args).__name__}"
        )
    try:
        supply(kernel, args)
    except (AttributeError, TypeError) as error:
        driver.check_launchable(queue, kernel)
        raise ArgumentTypeError(
            f"cannot set the arguments of {kernel.function_name!r}: {error}"
        ) from None


def _enqueue_explicit(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    request: Request,
    size: Shape,
    wait_for: Iterable[cl.Event] | None,
    g_times_l: bool,
    allow_empty_ndrange: bool,
) -> cl.Event:
    """The driver judges first, as it accepts more than it states. A refusal is then explained."""
    extents = request.extents
    if g_times_l:
        extents, size = driver.in_work_items(extents, size)
    elif request.coverage != "exact" and len(size) == len(extents):
        extents = tuple(map(round_up, extents, size))
    offset = request.offset if any(request.offset) else None
    try:
        return enqueue_nd_range_kernel(
            queue, kernel, extents, size, offset, wait_for, False, allow_empty_ndrange
        )
    except driver.IllegalLaunchError:  # From an emulated device, which has said why.
        raise
    except (cl.Error, TypeError):
        driver.check_launchable(queue, kernel)
        launch = Launch(extents, size, offset or (0,) * len(extents))
        required = declared_traits(kernel, queue.device).required_size
        with driver.launch_errors(kernel):
            check_launch(limits_of(queue.device, kernel), launch, required)
        raise
