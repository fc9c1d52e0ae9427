"""Tiling kernels that read their range, on a rebuild whose built-ins report the whole range."""

import logging
import threading
from typing import Any

import pyopencl as cl

from clsize.analysis.preprocessor import FileStamp, unchanged
from clsize.device import driver
from clsize.device.bounded import BoundedDict
from clsize.device.description import limits_of, quirks_of
from clsize.device.routes import Route, Substitutes, WaitList
from clsize.launch.capture.arguments import ask_for_record
from clsize.launch.capture.sources import ProgramText
from clsize.model import LaunchError, Plan, Quirk, Shape, check_launch

_TWINS_A_QUEUE = 64
_BYTE_ORDER_MARK = "\ufeff".encode()

logger = logging.getLogger("clsize")


class _Slot:
    """One range's twin on one queue. Queues own twins, so no twin keeps a context alive."""

    def __init__(self, launches_to_wait: int, queue: cl.CommandQueue, kernel: cl.Kernel) -> None:
        self.launches_to_wait = launches_to_wait
        self.tried = False
        self.twin: cl.Kernel | None = None
        self.argument_count = kernel.num_args
        self.holds_buffers = Quirk.KEEPS_ARGUMENTS_ALIVE in quirks_of(queue.device)
        self.lock = threading.Lock()


class TwinRoute(Route):
    """Runs `plan` on the twin once that is worth building, and `fallback` whenever it cannot."""

    __slots__ = ("_includes", "_key", "_launches_to_wait", "_options", "_source", "fallback")

    def __init__(
        self,
        plan: Plan,
        extents: Shape,
        offset: Shape,
        substitutes: Substitutes,
        *,
        owner: object,
        fallback: Route,
        text: ProgramText,
        includes: tuple[FileStamp, ...],
        launches_to_wait: int,
    ) -> None:
        super().__init__(plan, offset, substitutes)
        self.only_part = None
        self.fallback = fallback
        # All plans that one kernel's state makes for a range run on the same twin.
        self._key = (owner, extents, offset)
        self._source = (_range_macros(extents, offset), text.source)
        self._options = text.options
        self._includes = includes
        self._launches_to_wait = launches_to_wait

    def prepare(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> bool:
        """Build the twin now. False if that cannot be done."""
        ask_for_record(kernel)
        slot = self._slot(queue, kernel)
        with slot.lock:
            slot.launches_to_wait = 0
            return self._twin(slot, queue, kernel) is not None

    def is_built(self, queue: Any) -> bool:
        slot = getattr(queue, "_clsize_twins", {}).get(self._key)
        return slot is not None and slot.tried

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        record = ask_for_record(kernel)
        slot = self._slot(queue, kernel)
        with slot.lock:
            slot.launches_to_wait -= 1
            if slot.launches_to_wait < 0 and len(record.values) == slot.argument_count:
                twin = slot.twin or self._twin(slot, queue, kernel)
                if twin is not None:
                    record.set_on(twin)
                    try:
                        return super().enqueue(queue, twin, wait_for)
                    finally:
                        if slot.holds_buffers:
                            record.release_from(twin)
        return self.fallback.enqueue(queue, kernel, wait_for)

    def _slot(self, queue: Any, kernel: cl.Kernel) -> _Slot:
        slots = getattr(queue, "_clsize_twins", None) or _slots_of(queue)
        slot = slots.get(self._key)
        if slot is None:
            slot = slots.put(self._key, _Slot(self._launches_to_wait, queue, kernel))
        return slot

    def _twin(self, slot: _Slot, queue: cl.CommandQueue, kernel: cl.Kernel) -> cl.Kernel | None:
        if not slot.tried:
            slot.tried = True
            slot.twin = self._build(queue, kernel.function_name)
        return slot.twin

    def _build(self, queue: cl.CommandQueue, name: str) -> cl.Kernel | None:
        if not unchanged(self._includes):
            return None
        macros, original = self._source
        body = original.encode() if isinstance(original, str) else original
        source = (
            macros + driver.shipped_source("twin_prelude.h") + body.removeprefix(_BYTE_ORDER_MARK)
        )
        try:
            twin = driver.build_quietly(queue.context, queue.device, source, self._options, name)
            limits = limits_of(queue.device, twin)
            for launch in self.plan.launches:
                check_launch(limits, launch)
        except (cl.Error, LaunchError) as error:
            logger.info("%s: not tiled, as its twin is of no use: %s", name, error)
            return None
        # Ours alone, so there is no need to record its arguments.
        twin._clsize_arguments = None  # type: ignore[attr-defined]
        return twin


def share_twins(queue: Any, other: Any) -> None:
    """Have `other`, a queue of the same context and device, use the twins of `queue`."""
    other._clsize_twins = _slots_of(queue)


def _slots_of(queue: Any) -> BoundedDict[object, _Slot]:
    attributes: dict[str, BoundedDict[object, _Slot]] = vars(queue)
    return attributes.setdefault("_clsize_twins", BoundedDict(_TWINS_A_QUEUE))


def _range_macros(extents: Shape, offset: Shape) -> bytes:
    lines = [f"#define CLSIZE_AXES {len(extents)}u"]
    for axis, (size, start) in enumerate(zip((*extents, 1, 1), (*offset, 0, 0), strict=True)):
        if axis < 3:
            lines.append(f"#define CLSIZE_SIZE_{axis} ((size_t){size}u)")
            lines.append(f"#define CLSIZE_OFFSET_{axis} ((size_t){start}u)")
    return "\n".join([*lines, ""]).encode()
