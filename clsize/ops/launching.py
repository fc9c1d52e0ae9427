"""From a job and the layout of its arrays to built kernels, remembered for the next call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.call import Call
from clsize.compute.programs import Kernel, load_kernel, read_source
from clsize.compute.targets import Target
from clsize.compute.views import View
from clsize.device.description import quirks_of
from clsize.model import ArgumentError, DeviceError, Launch, Quirk, Shape
from clsize.ops import cpu_maps, cpu_reductions, cpu_scans, gpu_plans
from clsize.ops.dtypes import DType
from clsize.ops.operations import Job
from clsize.ops.problems import (
    ALIGNMENT,
    OUTPUT,
    POSITION,
    Form,
    Problem,
    problem_of,
    split_problem,
)
from clsize.ops.profiles import Profile
from clsize.ops.stages import Stage
from clsize.ops.tuning import memory_of
from clsize.planning.strategies import Strategy

PLANNERS: dict[tuple[str, str], Callable[[Problem, Profile, Strategy], Stage]] = {
    ("cpu", "map"): cpu_maps.plan_map,
    ("cpu", "reduce"): cpu_reductions.plan_reduce,
    ("cpu", "scan"): cpu_scans.plan_scan,
    ("gpu", "map"): gpu_plans.plan_map,
    ("gpu", "reduce"): gpu_plans.plan_reduce,
    ("gpu", "scan"): gpu_plans.plan_scan,
}

OnlyLaunch = tuple[Kernel, Launch, tuple[Any, ...]]


class _Step(NamedTuple):
    kernel: Kernel
    launches: tuple[tuple[Launch, tuple[Any, ...]], ...]
    """Each with its arguments after the layout, but for a scan's shared buffer."""
    layout: bytes
    states_bytes: int
    """If not 0, the step writes states to a temporary, which is the next step's input."""
    shared_bytes: int
    clears_shared: bool


def launch_job(
    call: Call,
    job: Job,
    inputs: Sequence[Any],
    out: View,
    strategy: Strategy,
    first_position: int = 0,
    may_stream: bool = True,
) -> OnlyLaunch | None:
    """Enqueue a job that has outputs. An input is a View or a NumPy scalar.

    If it takes one launch and no temporary memory, return that launch with its arguments.
    """
    forms = tuple(
        [
            (each[1] % ALIGNMENT, *each[2:]) if type(each) is View else each.dtype
            for each in (*inputs, out)
        ]
    )
    memory, key = memory_of(call.target), (job, forms, strategy, may_stream)
    shifts, steps = memory.plans.get(key) or memory.plans.put(
        key, _prepare(call.target, memory.profile, job, forms, strategy, may_stream)
    )
    sources: list[Any] = []
    for each, shift in zip(inputs, shifts, strict=False):
        sources += (each[0], each[1] + shift) if type(each) is View else (each,)
    first_position += shifts[POSITION]
    for kernel, launches, layout, states_bytes, shared_bytes, clears_shared in steps:
        sink = (
            (call.temporary(states_bytes), 0) if states_bytes else (out[0], out[1] + shifts[OUTPUT])
        )
        args = (*sources, *sink, first_position, layout)
        if job.family == "scan":
            args += (call.temporary(shared_bytes) if shared_bytes else None,)
            if clears_shared:
                call.clear(args[-1], shared_bytes)
        for launch, own_args in launches:
            call.launch(kernel, launch, *args, *own_args)
        sources = list(sink)
    alone = len(steps) == 1 and not shared_bytes
    return (kernel, launch, (*args, *own_args)) if alone else None


def _prepare(
    target: Target,
    profile: Profile,
    job: Job,
    forms: tuple[Form, ...],
    strategy: Strategy,
    may_stream: bool,
) -> tuple[Shape, tuple[_Step, ...]]:
    dtypes = [form[3] if isinstance(form, tuple) else form for form in forms]
    constants = [not isinstance(form, tuple) for form in forms]
    operation = job.operation
    for dtype in (*dtypes, operation.value, operation.term, operation.result):
        target.check_dtype(dtype)
    if operation.pads_state and Quirk.ENDS_LONG_LOOPS in quirks_of(target.device):
        raise DeviceError(
            f"llvmpipe gives wrong results for this operation on {operation.value}; use PoCL, or "
            "a real type of 32 bits"
        )
    problem, shifts = problem_of(job, forms, may_stream)
    planner = PLANNERS[profile.variant, job.family]
    steps = []
    while True:
        stage, rest, states_bytes = planner(problem, profile, strategy), None, 0
        operands = dtypes
        if job.family == "reduce" and stage.splits > 1:
            first, rest = split_problem(problem, stage.splits)
            stage = planner(first, profile, strategy)
            operands = [*dtypes[:-1], operation.state]
            states_bytes = stage.splits * problem.outputs * problem.state_bytes
        step = _build(target, job, stage, operands, constants, states_bytes)
        allowed = step.kernel.limits.max_work_group_size
        if allowed < (stage.launches[0][0].local_size or (1,))[0]:
            # A kernel's own limit is known only once it is built.
            profile = replace(profile, limits=replace(profile.limits, max_work_group_size=allowed))
            continue
        steps.append(step)
        if rest is None:
            return shifts, tuple(steps)
        problem, dtypes, constants = rest, [operation.state, dtypes[-1]], [False]


def _build(
    target: Target,
    job: Job,
    stage: Stage,
    operands: Sequence[DType],
    constants: Sequence[bool],
    states_bytes: int,
) -> _Step:
    operation = job.operation
    defines: dict[str, Any] = operation.defines(operands, constants, stage.steps) | stage.defines
    layout = stage.layout.packed(defines["KEPT_AXES"], defines["REDUCED_AXES"])
    if len(layout) + 16 * (len(operands) + 3) > target.device.max_parameter_size:
        raise ArgumentError(
            f"{len(operands)} operands over {defines['KEPT_AXES'] + defines['REDUCED_AXES']} "
            "axes that cannot be merged are more than the device takes as kernel arguments"
        )
    signature = "".join("V" if constant else "*q" for constant in constants[: len(operands) - 1])
    signature += "*q q V" + {"map": "", "reduce": "q V", "scan": "* i q q"}[job.family]
    file, headers = stage.file, None
    if operation.custom:
        file, headers = "ops/custom.cl", operation.custom.headers(read_source(file), defines)
    kernel = load_kernel(target, file, job.family, signature, defines, headers, exact_division=True)
    launches: tuple[tuple[Launch, tuple[Any, ...]], ...] = stage.launches
    if job.family == "reduce":
        launches = ((launches[0][0], (job.term_count, operation.divisor.type(job.divisor))),)
    clears = bool(defines.get("CHAINED"))
    return _Step(kernel, launches, layout, states_bytes, stage.shared_bytes, clears)
