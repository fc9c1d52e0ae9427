"""From a job and the layout of its arrays to built kernels, remembered for the next call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from clsize.compute.call import Call
from clsize.compute.programs import Kernel, KernelSource, read_source
from clsize.compute.targets import Target
from clsize.compute.tuned import TunedDevice
from clsize.compute.views import View
from clsize.model import ArgumentError, DeviceError, Launch, Quirk, Shape
from clsize.ops import cpu_maps, cpu_reductions, cpu_scans, gpu_plans
from clsize.ops.dtypes import DType
from clsize.ops.general import plan_general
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
from clsize.ops.stages import GeneralStage, Stage
from clsize.planning.strategies import Strategy
from clsize.tables.records import CpuOps, GpuOps

_PLANS: dict[tuple[type, str], Callable[[Problem, TunedDevice], Stage]] = {
    (CpuOps, "map"): cpu_maps.plan_map,
    (CpuOps, "reduce"): cpu_reductions.plan_reduce,
    (CpuOps, "scan"): cpu_scans.plan_scan,
    (GpuOps, "map"): gpu_plans.plan_map,
    (GpuOps, "reduce"): gpu_plans.plan_reduce,
    (GpuOps, "scan"): gpu_plans.plan_scan,
}
_SIGNATURES = {"map": "*q q V", "reduce": "*q q V q V", "scan": "*q q V * i q q"}
"""Of the arguments after the inputs."""


class _Step(NamedTuple):
    """The launches of one kernel."""

    launches: tuple[tuple[Launch, tuple[Any, ...]], ...]
    """Each with its arguments after the layout, but for a scan's shared buffer."""
    layout: bytes
    states_bytes: int
    """If not 0, the step writes states to a temporary, which is the next step's input."""
    shared_bytes: int
    clears_shared: bool
    blanks: tuple[Any, ...] = ()
    """For a general kernel, the arguments of all its inputs when none is used."""


def plan_stage(problem: Problem, device: TunedDevice) -> Stage:
    if isinstance(device.ops, GpuOps) and device.limits.device_type == "cpu":
        # The named rules are to size groups for the kind of kernel that will run.
        device = replace(device, limits=replace(device.limits, device_type="gpu"))
    return _PLANS[type(device.ops), problem.family](problem, device)


def launch_job(
    call: Call,
    job: Job,
    inputs: Sequence[Any],
    out: View,
    strategy: Strategy,
    first_position: int = 0,
    may_stream: bool = True,
) -> None:
    """Enqueue a job that has outputs. An input is a View or a NumPy scalar."""
    forms = tuple(
        [
            (each[1] % ALIGNMENT, *each[2:]) if type(each) is View else each.dtype
            for each in (*inputs, out)
        ]
    )
    plans, key = call.target.plans, (job, forms, strategy, may_stream)
    shifts, steps = plans.get(key) or plans.put(key, _prepare(call.target, *key))
    sources: list[Any] = []
    for each, shift in zip(inputs, shifts, strict=False):
        sources += (each[0], each[1] + shift) if type(each) is View else (each,)
    first_position += shifts[POSITION]
    for kernel, (launches, layout, states_bytes, shared_bytes, clears_shared, blanks) in steps:
        if blanks:
            sources = _general_sources(inputs, shifts, blanks)
        sink = (
            (call.temporary(states_bytes), 0) if states_bytes else (out[0], out[1] + shifts[OUTPUT])
        )
        args = (*sources, *sink, first_position, layout)
        if job.family == "scan":
            args += (call.temporary(shared_bytes) if shared_bytes else None,)
            if clears_shared:
                call.clear(args[-1], shared_bytes)
        for launch, own_args in launches:
            call.launch(kernel, launch, args + own_args)
        sources = list(sink)


def _general_sources(inputs: Sequence[Any], shifts: Shape, blanks: tuple[Any, ...]) -> list[Any]:
    sources: list[Any] = []
    for each, shift in zip(inputs, shifts, strict=False):
        sources += (each[0], each[1] + shift, blanks[2]) if type(each) is View else (None, 0, each)
    return [*sources, *blanks[len(sources) :]]


def _prepare(
    target: Target, job: Job, forms: tuple[Form, ...], strategy: Strategy, may_stream: bool
) -> tuple[Shape, list[tuple[Kernel, _Step]]]:
    """How far each operand's start moves, and the kernels in order."""
    dtypes = [form[3] if isinstance(form, tuple) else form for form in forms]
    constants = [not isinstance(form, tuple) for form in forms[:-1]]
    operation = job.operation
    for dtype in (*dtypes, operation.value, operation.term, operation.result):
        target.check_dtype(dtype)
    if operation.pads_state and Quirk.ENDS_LONG_LOOPS in target.device.quirks:
        raise DeviceError(
            f"llvmpipe gives wrong results for this operation on {operation.value}; use PoCL, or "
            "a real type of 32 bits"
        )
    problem, shifts = problem_of(job, forms, may_stream, strategy)
    if general := plan_general(operation, problem, dtypes, target.device):
        return shifts, [_general_step(job, general, target)]
    steps = []
    while True:
        plan = partial(_plan_step, job, problem, dtypes, constants, target)
        kernel, (step, rest) = target.build_to_fit(plan)
        steps.append((kernel, step))
        if rest is None:
            return shifts, steps
        problem, dtypes, constants = rest, [operation.state, dtypes[-1]], [False]


def _general_step(job: Job, stage: GeneralStage, target: Target) -> tuple[Kernel, _Step]:
    signature = "*qV" * stage.inputs + _SIGNATURES[job.family]
    source = KernelSource(stage.file, job.family, signature, stage.defines, exact_division=True)
    launches = ((stage.launch, _counts(job) if job.family == "reduce" else ()),)
    blanks = (None, 0, bytes(job.operation.value.itemsize)) * stage.inputs
    return target.programs.kernel(source), _Step(launches, stage.request, 0, 0, False, blanks)


def _counts(job: Job) -> tuple[int, bytes]:
    """The divisor goes as bytes, since a replay takes a NumPy scalar for one of the user's."""
    return job.term_count, job.operation.divisor.type(job.divisor).tobytes()


def _plan_step(
    job: Job,
    problem: Problem,
    dtypes: list[DType],
    constants: list[bool],
    target: Target,
    device: TunedDevice,
) -> tuple[KernelSource, Launch, tuple[_Step, Problem | None]]:
    """A reduction that is split leaves a second problem: to merge its parts' states."""
    operation, family = job.operation, job.family
    stage, rest, states_bytes = plan_stage(problem, device), None, 0
    if family == "reduce" and stage.splits > 1:
        first, rest = split_problem(problem, stage.splits)
        stage = plan_stage(first, device)
        dtypes = [*dtypes[:-1], operation.state]
        states_bytes = stage.splits * problem.outputs * problem.state_bytes
    defines: dict[str, Any] = operation.defines(dtypes, constants, stage.steps) | stage.defines
    defines["OWN_MATHS"] = isinstance(device.ops, CpuOps)
    layout = stage.layout.packed(defines["KEPT_AXES"], defines["REDUCED_AXES"])
    if len(layout) + 16 * (len(dtypes) + 3) > target.max_argument_bytes:
        raise ArgumentError(
            f"{len(dtypes)} operands over {defines['KEPT_AXES'] + defines['REDUCED_AXES']} "
            "axes that cannot be merged are more than the device takes as kernel arguments"
        )
    signature = "".join("V" if constant else "*q" for constant in constants)
    signature += _SIGNATURES[family]
    file, headers = stage.file, {}
    if operation.custom:
        file, headers = "ops/custom.cl", operation.custom.headers(read_source(file), defines)
    launch = stage.launches[0][0]
    launches: tuple[tuple[Launch, tuple[Any, ...]], ...] = stage.launches
    if family == "reduce":
        launches = ((launch, _counts(job)),)
    step = _Step(launches, layout, states_bytes, stage.shared_bytes, bool(defines.get("CHAINED")))
    source = KernelSource(file, family, signature, defines, headers, exact_division=True)
    return source, launch, (step, rest)
