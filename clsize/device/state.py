"""What clsize keeps on a queue, and which strategy applies to it.

PyOpenCL's objects hold attributes but take no weak references, and their handles are reused. So
what is known of one lives in its single attribute `_clsize`, and goes when it does.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import pyopencl as cl

from clsize.device.driver import check_type
from clsize.device.handles import context_of
from clsize.planning.strategies import Strategy, checked_strategy

Part = TypeVar("Part")

installed_strategy: Strategy | None = None
"""What `install` set: the strategy of every queue that has none of its own."""
installed_override = False
"""Whether those queues also have explicit local sizes replaced."""


class QueueState:
    """Nothing in it may refer back to the queue, which would then wait for the collector."""

    __slots__ = ("__weakref__", "context", "device_key", "overrides", "parts", "strategy")

    def __init__(self, queue: cl.CommandQueue, strategy: Strategy | None = None) -> None:
        self.context = context_of(queue)
        """Held so that `queue.context` goes on working."""
        self.device_key = queue.device.int_ptr
        self.strategy = strategy
        """Set for a wrapped queue only."""
        self.overrides = False
        """Whether explicit local sizes are replaced too."""
        self.parts: dict[Any, Any] = {}
        """What higher layers keep, each under the class that `part_of` was given."""


def state_of(queue: cl.CommandQueue) -> QueueState:
    state: QueueState | None = getattr(queue, "_clsize", None)
    if state is None:
        check_type(queue, cl.CommandQueue)
        state = vars(queue).setdefault("_clsize", QueueState(queue))
    return state


def part_of(queue: Any, kind: Callable[[cl.CommandQueue], Part]) -> Part:
    """This queue's one instance of `kind`, made from the queue on first use."""
    try:
        part: Part = queue._clsize.parts[kind]
    except (AttributeError, KeyError):
        part = state_of(queue).parts.setdefault(kind, kind(queue))
    return part


def alias_of(queue: cl.CommandQueue, strategy: Strategy, overrides: bool) -> cl.CommandQueue:
    """Another object for the same queue, with a strategy of its own."""
    alias = cl.CommandQueue.from_int_ptr(queue.int_ptr)
    state = QueueState(queue, strategy)
    state.overrides, state.parts = overrides, state_of(queue).parts
    vars(alias).update(vars(queue), _clsize=state)
    return alias


def strategy_for(queue: cl.CommandQueue, strategy: Strategy | None = None) -> Strategy:
    """`strategy`, or else the queue's own, the installed one or "auto"."""
    if strategy is None:
        strategy = state_of(queue).strategy or installed_strategy
    return checked_strategy(strategy)
