"""Decides whether the trips of a loop, each one kernel, can run inside that kernel instead."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from clsize.fusion.aliasing import crosses, is_anywhere
from clsize.fusion.frames import Frame, Repetition
from clsize.fusion.sections import Renumbering
from clsize.graph.nodes import View
from clsize.model import Shape


def repetition_of(
    frame: Frame, trips: Sequence[Renumbering], is_brief: Callable[[int, int], bool]
) -> Repetition | None:
    """`is_brief` says whether a slot of the graph is used only in this trip and the next."""
    domain = frame.domain
    if any(stage.nest.is_split for stage in domain.axes) or not frame.limits.has_long_loops:
        return None
    accesses: dict[int, list[tuple[View, Shape]]] = {}
    for stage, axes in domain.axes.items():
        for view in (*stage.reads, *stage.nest.writes):
            accesses.setdefault(view.slot, []).append((view, axes))
    windows = frame.windows.values()
    written = {window.slot for window in windows if window.written}
    stored = {window.slot for window in windows if window.is_stored}
    moves: dict[int, int] = {}
    carried = {}
    for slot, own in accesses.items():
        if slot in written - stored and not any(x.loaded for x in windows if x.slot == slot):
            continue  # an intermediate
        if len({trip.slots[slot] for trip in trips}) == 1:
            steps = {later.starts[slot] - trip.starts[slot] for trip, later in pairwise(trips)}
            (step, *others) = steps
            if others or any(step % view.dtype.itemsize for view, _ in own):
                return None
            if slot in written and (
                slot not in stored or _cross_between_trips(own, step, len(trips))
            ):
                return None
            moves |= {slot: step} if step else {}
        elif slot in written:
            is_read_first = any(window.loaded for window in windows if window.slot == slot)
            if is_read_first or not all(
                is_brief(trip.slots[slot], k) for k, trip in enumerate(trips[:-1])
            ):
                return None
        elif (source := _carried_from(frame, slot, own, trips)) is not None:
            carried[slot] = source
        else:
            return None
    varying = [
        k
        for k, first in enumerate(trips[0].positions)
        if any(x.positions[k] != first for x in trips)
    ]
    return Repetition(len(trips), moves, carried, varying)


def _cross_between_trips(accesses: Sequence[tuple[View, Shape]], step: int, trips: int) -> bool:
    if any(is_anywhere(view) for view, _ in accesses):
        return True
    over_all_trips = [
        (
            view._replace(
                shape=(*view.shape, trips), strides=(*view.strides, step // view.dtype.itemsize)
            ),
            axes,
        )
        for view, axes in accesses
    ]
    return any(
        crosses(*a, *b) for k, a in enumerate(over_all_trips) for b in over_all_trips[: k + 1]
    )


def _carried_from(
    frame: Frame, slot: int, accesses: Sequence[tuple[View, Shape]], trips: Sequence[Renumbering]
) -> tuple[int, int] | None:
    """The slot of the result that this one is in the next trip, if a lane can keep it."""
    first, second = trips[:2]
    if second.slots[slot] not in first.slots:
        return None
    source = first.slots.index(second.slots[slot])
    shift = second.starts[slot] - first.starts[source]
    for trip, later in pairwise(trips):
        if (later.slots[slot], later.starts[slot] - shift) != (
            trip.slots[source],
            trip.starts[source],
        ):
            return None
    for view, axes in accesses:
        if is_anywhere(view):
            return None
        key = tuple(view.strides[axis] for axis in axes), view.dtype
        own, result = frame.windows.get((slot, *key)), frame.windows.get((source, *key))
        if own is None or result is None or shift % view.dtype.itemsize:
            return None
        wanted = [offset + shift // view.dtype.itemsize for offset in own.offsets]
        if wanted != [
            x for x in result.offsets if wanted[0] <= x <= wanted[-1]
        ] or not result.written >= {*wanted}:
            return None
    return source, shift
