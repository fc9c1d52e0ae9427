"""From a problem and the layout of its stacks to a built kernel and its fixed arguments."""

import struct
from math import prod
from typing import NamedTuple

import numpy as np

from clsize.compute.programs import Kernel, KernelSource
from clsize.compute.targets import Target
from clsize.compute.tuned import TunedDevice
from clsize.compute.views import View
from clsize.linalg.blueprints import Blueprint, Problem
from clsize.linalg.layouts import lay_out
from clsize.model import DeviceError, Launch, Quirk, Shape
from clsize.ops.dtypes import c_kind, c_name

UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}

_LONG8 = struct.Struct("8q")
_LLVMPIPE_TURNS = 65_535

Options = tuple[tuple[str, object], ...]
"""Macros that choose what a kernel computes, as opposed to how."""


class Prepared(NamedTuple):
    kernel: Kernel
    launch: Launch
    workspace_bytes: int
    batch: bytes
    layouts: list[list[bytes]]  # one list a launch


def prepare(
    target: Target, problem: Problem, batch: Shape, stacks: dict[str, View], options: Options
) -> Prepared:
    """The problem's count and layouts are worked out here, from `batch` and `stacks`."""
    extents, launches = lay_out(batch, list(stacks.values()))
    # What a plan concludes from alignment must hold for every launch.
    layouts = tuple(
        min(alike, key=lambda layout: layout.offset % 4 == 0)
        for alike in zip(*launches, strict=True)
    )
    problem = problem._replace(count=prod(extents), layouts=layouts)
    name = problem.routine.kernel

    def plan(device: TunedDevice) -> tuple[KernelSource, Launch, Blueprint]:
        blueprint = problem.routine.plan(device, problem)
        defines = {
            f"KERNEL_{name}": 1,
            **_type_macros(problem),
            "GROUP": prod(blueprint.launch.local_size),
            "LANES": 1,
            **{
                f"LAYOUT_{stack}": layout.kind.name if blueprint.knows_shape else "STRIDED"
                for stack, layout in zip(stacks, layouts, strict=True)
            },
            **blueprint.defines,
            "AXES": len(extents),
            "ROUGH": device.limits.device_type != "cpu",
            "NVIDIA": device.compute_capability,
            "POCL": Quirk.RELOADS_AFTER_BARRIER in device.quirks,
            "DOUBTS": False,
            "REDOES": problem.redoes,
            **dict(options),
        }
        file, signature = f"linalg/{blueprint.file}.cl", "V**" + "*V" * len(stacks)
        return KernelSource(file, name, signature, defines), blueprint.launch, blueprint

    kernel, blueprint = target.build_to_fit(plan)
    if Quirk.ENDS_LONG_LOOPS in target.device.quirks:
        check_loops(name, blueprint)
    return Prepared(
        kernel,
        blueprint.launch,
        blueprint.workspace_bytes,
        _long8(problem.count, *(*extents, 1, 1)[:3], blueprint.rounds, *blueprint.arguments),
        [[_long8(x.offset, x.row, x.column, *x.batch) for x in launch] for launch in launches],
    )


def _type_macros(problem: Problem) -> dict[str, object]:
    """Those of kernels/math/types.h. Unsigned integers wrap as NumPy's signed ones do."""
    dtype = np.dtype(f"{problem.kind.replace('i', 'u')}{problem.itemsize}")
    return {"VALUE": c_name(dtype), "VALUE_KIND": c_kind(dtype)}


def check_loops(name: str, blueprint: Blueprint) -> None:
    """Refuse a launch that llvmpipe could cut short."""
    if blueprint.loop_turns > _LLVMPIPE_TURNS:
        raise DeviceError(
            f"this {name} is too large for llvmpipe, which cuts loops short after "
            f"{_LLVMPIPE_TURNS:,} turns; use PoCL on this CPU"
        )


def _long8(*numbers: int) -> bytes:
    return _LONG8.pack(*numbers, *[0] * (8 - len(numbers)))
