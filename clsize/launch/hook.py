"""The hook through which unmodified PyOpenCL launches are resolved: `wrap` and `install`."""

import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType

import pyopencl as cl

from clsize.device import driver, state
from clsize.device.patches import Patches
from clsize.device.pocl_wheel import repair
from clsize.device.queues import new_queue
from clsize.launch import launching
from clsize.launch.capture import arguments, siblings, sources
from clsize.planning.strategies import Strategy, checked_strategy

Enqueue = Callable[..., cl.Event]
Layer = Callable[[Enqueue], Enqueue]

_NAME = "enqueue_nd_range_kernel"


class _Lease:
    """Held by a wrapped queue, which cannot be referred to weakly itself."""


_leases: weakref.WeakSet[_Lease] = weakref.WeakSet()
_launch_patches = Patches()
_program_patches = Patches()
_lock = threading.RLock()


class Installation:
    """What `install` returns. Leaving a `with` block restores what was installed before it."""

    def __init__(self, previous: Strategy | None) -> None:
        self._previous = previous

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._previous is None:
            uninstall()
        else:
            install(self._previous)


def wrap(queue: cl.CommandQueue, *, strategy: Strategy = "auto") -> cl.CommandQueue:
    """A queue equal to `queue` on which null local sizes are resolved. `queue` is unchanged."""
    strategy = checked_strategy(strategy)
    driver.check_type(queue, cl.CommandQueue)
    repair(queue.device)
    alias, lease = state.alias_of(queue, strategy), _Lease()
    vars(alias).update(_clsize_strategy=strategy, _clsize_lease=lease)
    with _lock:
        _leases.add(lease)
        _apply_patches()
    return alias


def create_queue(
    device: cl.Device | None = None, *, strategy: Strategy = "auto", properties: int | None = None
) -> cl.CommandQueue:
    """A wrapped queue in a new context, on `device` or else on the best device that works."""
    strategy = checked_strategy(strategy)
    return wrap(new_queue(device, properties), strategy=strategy)


def install(strategy: Strategy = "auto") -> Installation:
    """Resolve null local sizes on every queue of the process. Also a context manager."""
    strategy = checked_strategy(strategy)
    with _lock:
        installation = Installation(state.installed_strategy)
        _apply_patches()
        state.installed_strategy = strategy
    return installation


def uninstall() -> None:
    """Undo `install`. Wrapped queues go on working; with none left, PyOpenCL is as it was."""
    with _lock:
        state.installed_strategy = None
        _undo_unused_patches()


@contextmanager
def interposed(above: Layer | None = None, below: Layer | None = None) -> Iterator[None]:
    """Put layers around the hook, on every queue, for the length of the block.

    `above` sees each launch as its caller made it. `below` sees each call of the driver, those of
    clsize's own operations too. Later layers go in front of earlier ones.
    """
    lease, patches = _Lease(), Patches()
    with _lock:
        _leases.add(lease)
        _apply_patches()
        if below is not None:
            patches.wrap(driver, "enqueue", below)
        if above is not None:
            hook = launching.enqueue_nd_range_kernel
            _rebind(patches, hook, above(hook))
    try:
        yield
    finally:
        with _lock:
            patches.undo()
            _leases.discard(lease)
            _undo_unused_patches()


def _apply_patches() -> None:
    global _launch_patches
    arguments.start_recording()
    if not _program_patches:
        _program_patches.wrap(cl.Program, "build", sources.noting_builds)
        _program_patches.wrap(cl.Program, "__getattr__", siblings.sharing)
    # Kernel.__call__ looks this one up at each call. If it is PyOpenCL's own although the hook
    # was put there, that happened inside someone's temporary patch, which has ended since.
    current = cl._cl.enqueue_nd_range_kernel
    if _launch_patches and type(current).__module__ != "nanobind":
        return
    hook, public = launching.enqueue_nd_range_kernel, cl.enqueue_nd_range_kernel
    driver.enqueue, _launch_patches = current, Patches()
    _launch_patches.wrap(cl._cl, _NAME, lambda _: hook)
    # Users call pyopencl's copy, or one that their module has imported from it.
    _rebind(_launch_patches, public, hook)


def _rebind(patches: Patches, old: Enqueue, new: Enqueue) -> None:
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and vars(module).get(_NAME) is old:
            patches.wrap(module, _NAME, lambda _: new)


def _undo_unused_patches() -> None:
    if not _leases and state.installed_strategy is None:
        _launch_patches.undo()
        _program_patches.undo()
        arguments.stop_recording()
        sources.forget_builds()
