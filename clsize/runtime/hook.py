"""The hook through which unmodified PyOpenCL launches are resolved: `wrap` and `install`."""

import sys
import threading
import weakref
from collections.abc import Callable
from types import ModuleType

import pyopencl as cl

from clsize.model import ArgumentTypeError
from clsize.planning.strategies import Strategy, checked_strategy
from clsize.runtime import arguments, driver, launching, siblings, sources
from clsize.runtime.launching import enqueue_nd_range_kernel
from clsize.runtime.patches import Patches
from clsize.runtime.pocl_wheel import repair


class _Lease:
    """Held by a wrapped queue, which cannot be referred to weakly itself."""


_leases: weakref.WeakSet[_Lease] = weakref.WeakSet()
_patches = Patches()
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
    if not isinstance(queue, cl.CommandQueue):
        raise ArgumentTypeError(f"expected a pyopencl.CommandQueue, not {type(queue).__name__}")
    repair(queue.device)
    alias = cl.CommandQueue.from_int_ptr(queue.int_ptr)
    lease = _Lease()
    vars(alias).update(vars(queue), _clsize_strategy=strategy, _clsize_lease=lease)
    with _lock:
        _leases.add(lease)
        _apply_patches()
    return alias


def install(strategy: Strategy = "auto") -> Installation:
    """Resolve null local sizes on every queue of the process. Also a context manager."""
    strategy = checked_strategy(strategy)
    with _lock:
        installation = Installation(launching.installed_strategy)
        _apply_patches()
        launching.installed_strategy = strategy
    return installation


def uninstall() -> None:
    """Undo `install`. Wrapped queues go on working; with none left, PyOpenCL is as it was."""
    with _lock:
        launching.installed_strategy = None
        if not _leases:
            _patches.undo()
            arguments.stop_recording()
            sources.forget_builds()


def _apply_patches() -> None:
    arguments.start_recording()
    if _patches:
        return

    def displace(original: Callable[..., cl.Event]) -> Callable[..., cl.Event]:
        driver.enqueue = original
        return enqueue_nd_range_kernel

    # Kernel.__call__ looks this name up at each call.
    name = "enqueue_nd_range_kernel"
    public = cl.enqueue_nd_range_kernel
    _patches.wrap(cl._cl, name, displace)
    # Users call pyopencl's copy, or one that their module has imported from it.
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and vars(module).get(name) is public:
            _patches.wrap(module, name, lambda _: enqueue_nd_range_kernel)
    _patches.wrap(cl.Program, "build", sources.noting_builds)
    _patches.wrap(cl.Program, "__getattr__", siblings.sharing)
