"""From the node of a map, a reduction or a scan to its launches."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clsize.compute.plans import Planner, Resize, Start
from clsize.compute.programs import KernelSource
from clsize.compute.tuned import TunedDevice
from clsize.graph.nodes import Node, View
from clsize.graph.values import Number
from clsize.model import ArgumentError, DeviceError, Launch, Quirk, ceil_div
from clsize.ops import cpu_maps, cpu_reductions, cpu_scans, functions, gpu_plans
from clsize.ops.general import plan_general
from clsize.ops.index_spaces import POSITION, IndexSpace, index_space_of, split_space
from clsize.ops.operations import Job, copy_job
from clsize.ops.stages import GeneralStage, Stage, is_small
from clsize.source.files import read_source
from clsize.tables.records import CpuOps, GpuOps

_PLANS: dict[tuple[type, str], Callable[[IndexSpace, TunedDevice], Stage]] = {
    (CpuOps, "map"): cpu_maps.plan_map,
    (CpuOps, "reduce"): cpu_reductions.plan_reduce,
    (CpuOps, "scan"): cpu_scans.plan_scan,
    (GpuOps, "map"): gpu_plans.plan_map,
    (GpuOps, "reduce"): gpu_plans.plan_reduce,
    (GpuOps, "scan"): gpu_plans.plan_scan,
}
_SIGNATURES = {"map": "*q q V", "reduce": "*q q V q V", "scan": "*q q V * i q q"}
"""Of the arguments after the inputs."""

_WORD = np.dtype(np.uint32)
_DEAR_FUNCTION = 8  # times the work of an addition
_LARGEST_OPEN_DDOF = 16  # a larger one could leave a divisor of 0 for some batches only

_Operand = View | Number


def plan_stage(space: IndexSpace, device: TunedDevice) -> Stage:
    if isinstance(device.ops, GpuOps) and device.limits.device_type == "cpu":
        # The named rules are to size groups for the kind of kernel that will run.
        device = replace(device, limits=replace(device.limits, device_type="gpu"))
    return _PLANS[type(device.ops), space.family](space, device)


def plan_job(node: Node, planner: Planner) -> None:
    job: Job = node.operation
    operation, operands = job.operation, (*node.inputs, *node.outputs)
    dtypes = [x.dtype for x in operands]
    for dtype in (*dtypes, operation.value, operation.term, operation.result):
        planner.target.check_dtype(dtype)
    if operation.pads_state and Quirk.ENDS_LONG_LOOPS in planner.device.quirks:
        raise DeviceError(
            f"llvmpipe gives wrong results for this operation on {operation.value}; use PoCL, or "
            "a real type of 32 bits"
        )
    if (job.ddof or 0) > _LARGEST_OPEN_DDOF:
        planner.fix_batch()
    space, shifts = index_space_of(job, operands, planner.strategy, planner.capacity > 0)
    *inputs, out = (
        x._replace(offset=x.offset + shift) if isinstance(x, View) else x
        for x, shift in zip(operands, shifts, strict=False)
    )
    job = job._replace(first_position=job.first_position + shifts[POSITION])
    if general := plan_general(operation, space, dtypes, planner.device):
        _add_general(job, space, general, inputs, out, planner)
    else:
        _add_specialised(job, space, inputs, out, planner)


def _add_general(
    job: Job,
    space: IndexSpace,
    stage: GeneralStage,
    inputs: Sequence[_Operand],
    out: Any,
    planner: Planner,
) -> None:
    signature = "*qV" * stage.inputs + _SIGNATURES[job.family]
    source = KernelSource(stage.file, job.family, signature, stage.defines, exact_division=True)
    zero = bytes(job.operation.value.itemsize)
    args: list[Any] = []
    for x in (*inputs, *[zero] * (stage.inputs - len(inputs))):
        args += (x, Start(x), zero) if isinstance(x, View) else (None, 0, x)
    args += out, Start(out), job.first_position
    resize = _resizer(job, stage, stage.launch, len(args), planner, stage.request)
    args += resize(planner.capacity or 1)[1][1::2]
    kernel = planner.target.programs.kernel(source)
    planner.launch(kernel, stage.launch, args, _work(job, space), resize)


def _add_specialised(
    job: Job, space: IndexSpace, inputs: Sequence[_Operand], out: Any, planner: Planner
) -> None:
    """A reduction that is split leaves a second space: its parts' states, to be merged."""
    plan = partial(_plan_kernel, job, space, inputs, out, planner)
    kernel, (stage, rest) = planner.target.build_to_fit(plan)
    sink = out
    if rest:
        states = planner.temporary(stage.splits * space.outputs * space.state_bytes)
        sink = states._replace(dtype=job.operation.state)
    args: list[Any] = []
    for x in (*inputs, sink):
        args += (x, Start(x)) if isinstance(x, View) else (x,)
    args.append(job.first_position)
    resize = _resizer(job, stage, stage.launches[0][0], len(args), planner)
    args += resize(planner.capacity or 1)[1][1::2]
    if job.family == "scan":
        args.append(planner.temporary(stage.shared_bytes) if stage.shared_bytes else None)
        if stage.defines.get("CHAINED"):
            _clear(args[-1], planner)
    work = _work(job, space) / len(stage.launches)
    for launch, own_args in stage.launches:
        planner.launch(kernel, launch, (*args, *own_args), work, resize)
    if rest:
        _add_specialised(job, rest, [sink], out, planner)


def _plan_kernel(
    job: Job,
    space: IndexSpace,
    inputs: Sequence[_Operand],
    out: View,
    planner: Planner,
    device: TunedDevice,
) -> tuple[KernelSource, Launch, tuple[Stage, IndexSpace | None]]:
    operation, family = job.operation, job.family
    stage, rest = plan_stage(space, device), None
    if not _serves_other_batches(space, stage, device):
        planner.fix_batch()
    dtypes = [x.dtype for x in (*inputs, out)]
    if family == "reduce" and stage.splits > 1:
        first, rest = split_space(space, stage.splits)
        stage, dtypes[-1] = plan_stage(first, device), operation.state
    constants = [isinstance(x, Number) for x in inputs]
    defines: dict[str, Any] = operation.defines(dtypes, constants, stage.steps) | stage.defines
    defines["OWN_MATHS"] = isinstance(device.ops, CpuOps)
    axes = defines["KEPT_AXES"] + defines["REDUCED_AXES"]
    if 8 * (axes + 4) * (len(dtypes) + 2) + 96 > planner.target.max_argument_bytes:
        raise ArgumentError(
            f"{len(dtypes)} operands over {axes} axes that cannot be merged are more than the "
            "device takes as kernel arguments"
        )
    signature = "".join("V" if constant else "*q" for constant in constants) + _SIGNATURES[family]
    file, headers = stage.file, {}
    if operation.custom:
        file, headers = "ops/custom.cl", operation.custom.headers(read_source(file), defines)
    source = KernelSource(file, family, signature, defines, headers, exact_division=True)
    return source, stage.launches[0][0], (stage, rest)


def _serves_other_batches(space: IndexSpace, stage: Stage, device: TunedDevice) -> bool:
    """Whether the batch size shows only in the tiling's extents and counts, and in the grid."""
    if stage.splits > 1 or len(stage.launches[0][0].global_size) > 1:
        return False
    is_gpu = isinstance(device.ops, GpuOps)
    if any(axis.is_batch for axis in space.reduced):
        return is_gpu and space.family == "reduce" and is_small(space, device)
    return not (is_gpu and stage.tiling.across.is_batch)


def _resizer(
    job: Job,
    stage: Stage | GeneralStage,
    launch: Launch,
    index: int,
    planner: Planner,
    tail: bytes = b"",
) -> Resize:
    """It gives the tiling, which is the argument with this `index`, and a reduction's counts."""
    capacity, defines = planner.capacity or 1, stage.defines
    axes: Any = defines["KEPT_AXES"], defines["REDUCED_AXES"]
    packed = stage.tiling.packer(axes[0], axes[1], job.family, capacity)
    is_counted, divisor_type = 0 in job.axes, job.operation.divisor.type
    # A CPU's few work-items share out whatever tasks there are.
    scales_grid = isinstance(planner.device.ops, GpuOps) and not is_counted

    def resize(batch: int) -> tuple[Launch, tuple[Any, ...]]:
        values: tuple[Any, ...] = index, packed(batch) + tail
        if job.family == "reduce":
            count = job.term_count * batch // capacity if is_counted else job.term_count
            values += index + 1, np.int64(count), index + 2, divisor_type(job.divisor(count))
        if not scales_grid or batch == capacity:
            return launch, values
        (items,), (group,), origin = launch.global_size, launch.local_size or (1,), launch[2]
        return Launch(
            (ceil_div(items // group * batch, capacity) * group,), (group,), origin
        ), values

    return resize


def _clear(memory: View, planner: Planner) -> None:
    words = View(memory.slot, 0, (memory.shape[0] // _WORD.itemsize,), (1,), _WORD)
    zero = Number(_WORD, constant=_WORD.type(0))
    planner.add(Node("map", copy_job(_WORD, words.shape), (zero,), (words,), plan_job))


def _work(job: Job, space: IndexSpace) -> float:
    name, value = job.operation.expression, job.operation.value
    is_dear = job.operation.custom or (name != "dot" and functions.needs_maths(name, value))
    weight = (_DEAR_FUNCTION if is_dear else 1) * (4 if value.kind == "c" else 1)
    return max(space.elements, space.outputs) * weight
