"""Programs that are built again and again, as gputools does at every call, are built twice only.

Even from its cache, a build takes PoCL 35 ms: longer than most kernels run.
"""

import weakref
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.state import state_of
from clsize.tuning import budget

_PROGRAMS_A_CONTEXT = 64


class ContextPrograms:
    """The queues of a context own this together, so that no program keeps the context alive."""

    def __init__(self) -> None:
        self._built: BoundedDict[Hashable, tuple[Any, float] | None]
        self._built = BoundedDict(_PROGRAMS_A_CONTEXT)
        """A program and its build's seconds. None after a first build, as most have no second."""

    def reuse(self, program: cl.Program, build: Hashable) -> bool:
        """Make an unbuilt program the result of an equal build, if one has been kept."""
        kept = self._built.get(build)
        if kept is None or not private.share_build(program, kept[0]):
            return False
        budget.process.saved += kept[1] / 2
        return True

    def note(self, program: cl.Program, build: Hashable, seconds: float) -> None:
        is_kept = build in self._built and not has_variables(program)
        self._built.put(build, (private.shared_build(program), seconds) if is_kept else None)


_by_context: weakref.WeakValueDictionary[int, ContextPrograms] = weakref.WeakValueDictionary()


def context_programs(queue: cl.CommandQueue) -> ContextPrograms | None:
    """For `part_of`. From now on, and while the queue lives, builds in its context are reused."""
    context = state_of(queue).context
    return None if context is None else _by_context.setdefault(context.int_ptr, ContextPrograms())


def programs_in(context: cl.Context) -> ContextPrograms | None:
    return _by_context.get(context.int_ptr)


def has_variables(program: Any) -> bool:
    """Each program has its own at program scope. OpenCL 1.2 has neither those nor the query."""
    with suppress(cl.LogicError):
        size = cl.program_build_info.GLOBAL_VARIABLE_TOTAL_SIZE
        devices = [device for device in program.devices if device.max_global_variable_size]
        return any(program.get_build_info(device, size) for device in devices)
    return False
