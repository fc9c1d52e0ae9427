"""The hook through which unmodified PyOpenCL launches are resolved: `wrap` and `install`."""

import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import pyopencl as cl

from clsize.device import driver, observing, private, state, transfers
from clsize.device.observing import Submission
from clsize.device.patches import Patches
from clsize.device.pocl_wheel import repair
from clsize.device.queues import new_queue
from clsize.launch.capture import arguments, sources
from clsize.launch.dispatch import enqueue_nd_range_kernel
from clsize.launch.strategies import specialising_mode
from clsize.planning.strategies import Strategy, checked_strategy

_NAME = "enqueue_nd_range_kernel"

_wrapped_queues: weakref.WeakSet[state.QueueState] = weakref.WeakSet()
_patches = Patches()
_lock = threading.RLock()


class Installation:
    """What `install` returns. Leaving a `with` block restores what was installed before it."""

    def __init__(self, previous: Strategy | None, overrode: bool = False) -> None:
        self._previous, self._overrode = previous, overrode

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._previous is None:
            uninstall()
        else:
            install(self._previous, override_local=self._overrode)


def wrap(
    queue: cl.CommandQueue, *, strategy: Strategy = "auto", override_local: bool = False
) -> cl.CommandQueue:
    """A queue equal to `queue` on which a local size of None is resolved. `queue` is unchanged.

    Args:
        queue: Any `pyopencl.CommandQueue`. Arrays and events mix freely between the two.
        strategy: "auto", "adaptive", "rusticl", "batchlas", "vkml", "driver", or a function from
            `Limits` and a range to a local size, or to None for the driver's choice.
        override_local: Also replace explicit local sizes, for kernels that are proven not to see
            their groups.

    Raises:
        clsize.Error: `queue` is no queue, or the strategy or CLSIZE_SPECIALISE is unknown.
    """
    strategy = checked_strategy(strategy)
    specialising_mode()
    driver.check_type(queue, cl.CommandQueue)
    repair(queue.device)
    alias = state.alias_of(queue, strategy, bool(override_local))
    with _lock:
        _wrapped_queues.add(state.state_of(alias))
        _apply_patches()
    return alias


def create_queue(
    device: cl.Device | None = None,
    *,
    strategy: Strategy = "auto",
    properties: int | None = None,
    override_local: bool = False,
) -> cl.CommandQueue:
    """A wrapped queue in a new context.

    Args:
        device: By default, the one that PYOPENCL_CTX names, or else the best that works.
        strategy, override_local: As for `wrap`.
        properties: Flags of `pyopencl.command_queue_properties`.

    Raises:
        clsize.Error: No device is usable, or an argument is wrong. The message says what to do.
    """
    strategy = checked_strategy(strategy)
    return wrap(new_queue(device, properties), strategy=strategy, override_local=override_local)


def install(strategy: Strategy = "auto", *, override_local: bool = False) -> Installation:
    """Resolve a local size of None on every queue of the process, until `uninstall`.

    Args:
        strategy, override_local: As for `wrap`. A wrapped queue keeps its own.

    Returns:
        A context manager, for installing it only within a `with` block.

    Raises:
        clsize.Error: The strategy or CLSIZE_SPECIALISE is unknown.
    """
    strategy = checked_strategy(strategy)
    specialising_mode()
    with _lock:
        installation = Installation(state.installed_strategy, state.installed_override)
        _apply_patches()
        state.installed_strategy, state.installed_override = strategy, bool(override_local)
    return installation


def uninstall() -> None:
    """Undo `install`. Wrapped queues go on working; with none left, PyOpenCL is as it was."""
    with _lock:
        state.installed_override, state.installed_strategy = False, None
        _undo_unused_patches()


@contextmanager
def observed_by(observer: Callable[[Submission], cl.Event]) -> Iterator[None]:
    """Send every launch, on every queue, through `observer` for the length of the block."""
    with _lock:
        previous, observing.observer = observing.observer, observer
        _apply_patches()
    try:
        yield
    finally:
        with _lock:
            observing.observer = previous
            _undo_unused_patches()


def _apply_patches() -> None:
    global _patches
    arguments.start_recording()
    sources.start_noting_builds()
    # If this is PyOpenCL's own although the hook was put there, that happened inside someone's
    # temporary patch, which has ended since.
    current = getattr(private.bindings, _NAME)
    if _patches and type(current).__module__ != "nanobind":
        return
    driver.enqueue, _patches = current, Patches()
    _replace_everywhere(_NAME, lambda _: enqueue_nd_range_kernel)
    for name in private.TRANSFERS:
        _replace_everywhere(name, transfers.noting)


def _replace_everywhere(name: str, wrapper: Callable[[Any], Any]) -> None:
    """Users call pyopencl's copy of a public function, or one that their module has imported."""
    public = getattr(cl, name, None)
    _patches.wrap(private.bindings, name, wrapper)
    for module in list(sys.modules.values()) if public else ():
        if type(module) is ModuleType and vars(module).get(name) is public:
            _patches.wrap(module, name, lambda _: getattr(private.bindings, name))


def _undo_unused_patches() -> None:
    if not _wrapped_queues and state.installed_strategy is None and observing.observer is None:
        _patches.undo()
        arguments.stop_recording()
        sources.stop_noting_builds()
