"""The OpenCL C of a group, and the nodes that finish its split reductions.

A task loads its windows, runs each stage on them, and stores those that are needed later. On a CPU
each value is a vector over neighbouring points of the domain.
"""

from collections.abc import Callable, Iterable
from functools import partial
from math import prod
from typing import Any, NamedTuple

from clsize.fusion import reductions
from clsize.fusion.expressions import Stage
from clsize.fusion.factorisations import write_factorisation
from clsize.fusion.frames import Frame, Pointer
from clsize.fusion.statements import StageText, write_locate, write_pointwise
from clsize.fusion.windows import Window
from clsize.graph.layouts import c_strides
from clsize.graph.nodes import Node, View
from clsize.ops.dtypes import c_name
from clsize.ops.operations import Operation
from clsize.ops.planning import plan_job
from clsize.ops.reduction_jobs import reduction_job
from clsize.source.files import read_source

FLAG_SLOT = -2
"""Stands for the word that any kernel of a graph sets if it fails."""

_WRITERS: dict[str, Callable[[StageText], None]] = {
    **dict.fromkeys(("map", "count", "gather", "roll"), write_pointwise),
    **dict.fromkeys(("reduce", "contract"), reductions.write_reduction),
    "scan": reductions.write_scan,
    "norm": reductions.write_norm,
    "factorise": write_factorisation,
    "locate": write_locate,
}


class FusedKernel(NamedTuple):
    text: str
    arguments: tuple[Any, ...]
    """As in `Frame`."""
    tasks: int
    work: int
    sequels: tuple[Node, ...]
    """The nodes that add up its parts of sums."""


def kernel_of(frame: Frame, new_slot: Callable[[int], int]) -> FusedKernel:
    geometry, stages = frame.geometry, [*frame.domain.axes]
    texts = {stage: StageText(frame, stage) for stage in stages}
    sums = [stage for stage in stages if stage.nest.is_split]
    may_fail = any(stage.nest.may_fail for stage in stages)
    tasks = frame.integer(prod(geometry.counts))
    frame.emit("bool has_failed = false;")
    is_cpu = frame.limits.vector_bytes > 0
    head = f"CLSIZE_GRID_BLOCK(task, {tasks})" if is_cpu else f"if (task < {tasks})"
    if not is_cpu:
        frame.emit("const long task = clsize_item_id();")
    with frame.block(head):
        walk = _locate_task(frame, is_walked=is_cpu or bool(sums))
        for stage in sums:
            name, dtype = reductions.parts_name(texts[stage]), reductions.term_type(stage.nest)
            count = _inner_results(stage, texts[stage])
            frame.emit(f"{frame.type_name(dtype)} {name}[{count}];")
            frame.emit(f"{_loop(frame, count)} {name}[k] = {reductions.identity(texts[stage])};")
        with frame.block(walk):
            _count_lanes(frame)
            _write_point(frame, texts.values())
        sequels = tuple(_store_parts(frame, x, texts[x], new_slot) for x in sums)
    if may_fail:
        frame.emit(f"if (has_failed) *{frame.parameter('global int *', Pointer(FLAG_SLOT))} = 1;")
    # The hint keeps Intel's compiler from vectorising across work-items, which is slow.
    hint = "__attribute__((vec_type_hint(float4))) " * is_cpu
    parameters, body = ",\n    ".join(frame.parameters), "\n".join(frame.lines)
    head = read_source("include/clsize.h") + frame.library.source()
    trips = frame.repetition.trips if frame.repetition else 1
    work = trips * sum(prod(stage.nest.shape) * stage.cost for stage in stages) // 8
    source = f"{head}kernel {hint}void fused(\n    {parameters}) {{\n{body}\n}}\n"
    return FusedKernel(source, tuple(frame.arguments), prod(geometry.counts), work, sequels)


def _loop(frame: Frame, count: int, index: str = "k") -> str:
    how = "NEVER_UNROLL" if frame.limits.vector_bytes and count > 4 else "ALWAYS_UNROLL"
    return f"{how} for (int {index} = 0; {index} < {count}; {index}++)"


def _locate_task(frame: Frame, is_walked: bool) -> str:
    """Declares the index `ik` on each axis, and returns the loop along the serial one."""
    (axes, serial, lanes, _, steps), counts = frame.geometry, frame.geometry.counts
    kind = "uint" if prod(counts) < 2**32 else "ulong"  # a GPU is slow to divide wider numbers
    frame.emit(f"{kind} rest = task;")
    for k, count in enumerate(counts):
        name, scale = "part" if k == serial else f"i{k}", f" * {lanes}" * (k == 0 != serial)
        if k + 1 < len(counts):
            divisor = f"({kind}){frame.integer(count, ('count', k))}"
            frame.emit(f"const long {name} = (long)(rest % {divisor}){scale};")
            frame.emit(f"rest /= {divisor};")
        else:
            frame.emit(f"const long {name} = (long)rest{scale};")
    i, length = f"i{serial}", frame.integer(axes[serial].extent, ("extent", serial))
    if not is_walked:
        frame.emit(f"const long {i} = part;")
        return ""
    if not frame.limits.vector_bytes:
        parts = frame.integer(counts[serial], ("count", serial))
        return f"NEVER_UNROLL for (long {i} = part; {i} < {length}; {i} += {parts})"
    step = 1 if serial else lanes
    chunk = frame.integer(steps * step)
    frame.emit(f"const long end = min((part + 1) * {chunk}, {length});")
    return f"NEVER_UNROLL for (long {i} = part * {chunk}; {i} < end; {i} += {step})"


def _count_lanes(frame: Frame) -> None:
    """Declares `count`, the lanes within the domain, and each lane's number there."""
    lanes = frame.geometry.lanes
    if lanes == 1:
        return frame.emit("const int count = 1;")
    length = frame.integer(frame.geometry.axes[0].extent, ("extent", 0))
    numbers = f"(int{lanes})({', '.join(map(str, range(lanes)))})"
    frame.emit(f"const int count = {length} - i0 < {lanes} ? {length} - i0 : {lanes};")
    frame.emit(f"const int{lanes} is_used = {numbers} < count;")
    frame.emit(f"const int{lanes} lane_numbers = is_used ? {numbers} : count - 1;")


def _write_point(frame: Frame, texts: Iterable[StageText]) -> None:
    """What does not move with a repetition's trips stays in its window throughout."""
    names = {window: f"w{k}" for k, window in enumerate(frame.windows.values())}
    repetition = frame.repetition
    moving = [x for x in names if not repetition or x.slot in repetition.moves]
    resting = [x for x in names if x not in moving]
    for window, name in names.items():
        frame.emit(f"{frame.type_name(window.dtype)} {name}[{len(window.offsets)}];")
    for window in resting:
        _move(frame, window, names[window], is_load=True)
    trips = repetition and frame.integer(repetition.trips)
    with frame.block(f"NEVER_UNROLL for (long trip = 0; trip < {trips}; trip++)" * bool(trips)):
        for window in moving:
            _move(frame, window, names[window], is_load=True)
            _prefetch(frame, window)
        for text in texts:
            _WRITERS[text.nest.node.kind](text)
        for window in moving:
            _move(frame, window, names[window], is_load=False)
        for window in resting:
            if repetition and window.slot in repetition.carried:
                slot, shift = repetition.carried[window.slot]
                result = frame.windows[slot, window.strides, window.dtype]
                first = result.offsets.index(window.offsets[0] + shift // window.dtype.itemsize)
                copy = f"{names[window]}[k] = {names[result]}[{first} + k];"
                frame.emit(f"{_loop(frame, len(window.offsets))} {copy}")
    for window in resting:
        _move(frame, window, names[window], is_load=False)


def _prefetch(frame: Frame, window: Window) -> None:
    """For the walks of a repetition that a CPU's own prefetcher does not follow."""
    if frame.repetition is None or frame.geometry.lanes == 1:
        return
    move = frame.repetition.moves[window.slot] // window.dtype.itemsize
    step = frame.steps_of(window.strides)[0]
    if step == 1 or (step > 1 and move in (1, -1)):
        first = frame.pointer(window.slot, window.offsets[0], window.dtype, window.strides)
        if step == 1:
            return frame.emit(f"{frame.call('moves', 'prefetch_next', window.dtype, first)};")
        stride = frame.stride(window.strides, 0)
        first += " - trip" if move == 1 else f" + trip - {stride}"
        frame.emit(f"{frame.call('moves', 'prefetch_rows', window.dtype, first, stride, 'trip')};")


def _move(frame: Frame, window: Window, name: str, is_load: bool) -> None:
    offsets = window.loaded if is_load else window.written if window.is_stored else ()
    way = "load" if is_load else "store"
    for offset, place, length, count, gap in window.runs(offsets):
        pointer = frame.pointer(window.slot, offset, window.dtype, window.strides)
        stride, first, loops = frame.stride(window.strides, 0), str(place), ""
        if count > 1:
            pointer, first = f"{pointer} + r * {frame.integer(gap)}", f"{place} + r * {length}"
            loops = f"{_loop(frame, count, 'r')} "
        move = partial(frame.call, "moves")
        if stride != "1" and length > 1:
            run = f"{name} + {first}", pointer, stride, length, "count"
            statement = move(f"{way}_run", window.dtype, *run)
        else:
            loops += f"{_loop(frame, length)} "
            spacing, *where = ("adjacent",) if stride == "1" else ("spaced", stride)
            element, args = f"{name}[{first} + k]", [f"{pointer} + k", *where, "count"]
            statement = move(f"{way}_{spacing}", window.dtype, *args, *[element] * (not is_load))
            statement = f"{element} = {statement}" if is_load else statement
        frame.emit(f"{loops}{statement};")


def _inner_results(stage: Stage, text: StageText) -> int:
    return prod(stage.nest.shape[axis] for axis in text.kept)


def _store_parts(
    frame: Frame, stage: Stage, text: StageText, new_slot: Callable[[int], int]
) -> Node:
    """The parts are dense: by inner result, then by the domain's axes, the first last."""
    (axes, serial, lanes, parts, _), nest = frame.geometry, stage.nest
    out, dtype, results = (
        nest.writes[0],
        reductions.term_type(stage.nest),
        _inner_results(stage, text),
    )
    extents = [axis.extent for axis in axes]
    extents[serial] = parts * (1 if serial else lanes)
    shape = (*(nest.shape[axis] for axis in text.kept), *extents[::-1])
    slot, steps = new_slot(prod(shape) * dtype.itemsize), c_strides(extents[::-1])[::-1]
    indices = [f"i{k}" for k in range(len(axes))]
    indices[serial] = "part" if serial else f"part * {lanes}"
    place = " + ".join(
        f"{i} * {frame.integer(steps[k], ('parts', k))}" for k, i in enumerate(indices)
    )
    pointer = frame.parameter(f"global {c_name(dtype)} *", Pointer(slot))
    pointer += f" + {place} + k * {frame.integer(prod(extents), 'parts')}"
    with frame.block():
        if serial:
            _count_lanes(frame)
        store = frame.call(
            "moves",
            "store_adjacent",
            dtype,
            pointer,
            "count" if serial else lanes,
            f"{reductions.parts_name(text)}[k]",
        )
        frame.emit(f"{_loop(frame, results)} {store};")

    out_steps = frame.steps_of(frame.domain.strides(stage, out))[::-1]
    strides = (*(out.strides[axis] for axis in text.kept), *out_steps)
    reduced = tuple(k for k, stride in enumerate(strides) if not stride)
    if nest.node.kind == "contract":
        job = reduction_job(Operation("identity", dtype, dtype, dtype, "sum"), shape, reduced, True)
    else:
        whole = nest.node.operation
        job = reduction_job(whole.operation._replace(expression="identity"), shape, reduced, True)
        job = job._replace(term_count=whole.term_count, ddof=whole.ddof)
    inputs = (View(slot, 0, shape, c_strides(shape), dtype),)
    return Node(
        "reduce", job, inputs, (out._replace(shape=job.result_shape, strides=strides),), plan_job
    )
