"""Making queues, and those that a process falls back on."""

import atexit
import os
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any

import pyopencl as cl

from clsize.device.devices import INSTALL_ADVICE, candidate_devices, known_fault
from clsize.device.driver import check_type
from clsize.device.events import is_over
from clsize.device.state import state_of
from clsize.model import ArgumentTypeError, DeviceError

_EXIT_SECONDS = 10  # a queue may be held by an event that nobody will set

_default_queue: cl.CommandQueue | None = None
_default_queue_lock = threading.Lock()
_used_opencl = False
_forked_after_use = False


def new_queue(device: cl.Device | None = None, properties: int | None = None) -> cl.CommandQueue:
    """A plain queue in a new context, on `device` or else on the best device that works."""
    if device is not None:
        check_type(device, cl.Device)
    check_not_forked()
    faults = []
    for candidate in candidate_devices() if device is None else [device]:
        fault = known_fault(candidate)
        if fault is None:
            try:
                return _queue_on(candidate, properties or 0)
            except cl.Error as error:
                fault = f"{error}, with properties={properties!r}" if properties else str(error)
        faults.append(f"{candidate.name}: {fault}.")
    raise DeviceError(" ".join(["No usable OpenCL device.", *(faults or [INSTALL_ADVICE])]))


def _queue_on(device: cl.Device, properties: Any) -> cl.CommandQueue:
    context = cl.Context([device])
    try:
        queue = cl.CommandQueue(context, device, properties)
    except (RuntimeError, TypeError):  # The binding's own; the driver's are cl.Errors.
        raise ArgumentTypeError(
            f"properties must be flags of pyopencl.command_queue_properties, not {properties!r}"
        ) from None
    state_of(queue)  # It holds the context, which a queue alone does not keep valid.
    return queue


def default_queue() -> cl.CommandQueue:
    """The queue for calls that are given none: one a process, made on first use."""
    global _default_queue
    check_not_forked()
    if _default_queue is None:
        with _default_queue_lock:
            if _default_queue is None:
                _default_queue = _finished_at_exit(new_queue())
    return _default_queue


@cache
def shared_queue(device: cl.Device) -> cl.CommandQueue:
    """The queue for calls that name only a device."""
    if device == default_queue().device:
        return default_queue()
    return _finished_at_exit(new_queue(device))


def _finished_at_exit(queue: cl.CommandQueue) -> cl.CommandQueue:
    """PoCL compiles on threads of its own, and crashes if the process ends meanwhile."""

    @atexit.register
    def finish() -> None:
        with suppress(cl.Error, DeviceError):
            check_not_forked()
            marker, deadline = cl.enqueue_marker(queue), time.monotonic() + _EXIT_SECONDS
            queue.flush()
            while not is_over(marker) and time.monotonic() < deadline:
                time.sleep(0.001)

    return queue


def check_not_forked() -> None:
    """Call before using OpenCL. A driver's threads do not survive a fork, so a child hangs."""
    global _used_opencl
    if _forked_after_use:
        raise DeviceError(
            "this process was forked from one that had already used OpenCL, and drivers do not "
            "survive a fork; start workers with the 'spawn' or 'forkserver' method"
        )
    _used_opencl = True


def _note_fork() -> None:
    global _forked_after_use
    _forked_after_use = _used_opencl


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
