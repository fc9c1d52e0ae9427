"""From a problem and the layout of its stacks to a built kernel and its fixed arguments."""

from __future__ import annotations

import struct
from dataclasses import replace
from math import prod
from typing import NamedTuple

import pyopencl as cl

from clsize.compute.programs import Kernel, load_kernel
from clsize.compute.targets import Target
from clsize.compute.views import View
from clsize.device.description import quirks_of
from clsize.linalg.blueprints import Blueprint, Hardware, Planner, Problem
from clsize.linalg.layouts import Layout, lay_out
from clsize.linalg.llvmpipe import check_loops
from clsize.model import Launch, Quirk, Shape

ALARM_SLOT = 2
"""Of a kernel's arguments, as in kernels/linalg/stack.h."""

_LONG8 = struct.Struct("8q")

Options = tuple[tuple[str, object], ...]
"""Macros that choose what a kernel computes, as opposed to how."""


class Prepared(NamedTuple):
    kernel: Kernel
    launch: Launch
    workspace_bytes: int
    batch: bytes
    layouts: list[list[bytes]]  # one list a launch
    silent_alarms: list[cl.Buffer]


def prepare(
    target: Target,
    hardware: Hardware,
    planner: Planner,
    problem: Problem,
    batch: Shape,
    stacks: dict[str, View],
    options: Options,
) -> Prepared:
    extents, launches = lay_out(batch, list(stacks.values()))
    # What a plan concludes from alignment must hold for every launch.
    layouts = tuple(
        min(alike, key=lambda layout: layout.offset % 4 == 0)
        for alike in zip(*launches, strict=True)
    )
    problem = problem._replace(count=prod(extents), layouts=layouts)
    macros = {"AXES": len(extents), **_device_macros(target, hardware), **dict(options)}
    while True:
        blueprint = planner(hardware, problem)
        kernel = _build(target, blueprint, problem, list(stacks), macros)
        allowed = kernel.limits.max_work_group_size
        if prod(blueprint.launch.local_size or ()) <= allowed:
            break
        # A kernel's own limit is only known once it is built.
        hardware = replace(hardware, limits=replace(hardware.limits, max_work_group_size=allowed))
    if Quirk.ENDS_LONG_LOOPS in quirks_of(target.device):
        check_loops(problem, blueprint)
    return Prepared(
        kernel,
        blueprint.launch,
        blueprint.workspace_bytes,
        _long8(problem.count, *(*extents, 1, 1)[:3], blueprint.rounds, *blueprint.arguments),
        [[_packed(layout) for layout in launch] for launch in launches],
        [],
    )


def _device_macros(target: Target, hardware: Hardware) -> dict[str, object]:
    """As in kernels/linalg/real.h."""
    return {
        "ROUGH": hardware.limits.device_type != "cpu",
        "NVIDIA": target.device.compute_capability_major_nv if target.is_nvidia else 0,
        "POCL": Quirk.RELOADS_AFTER_BARRIER in quirks_of(target.device),
    }


def _build(
    target: Target,
    blueprint: Blueprint,
    problem: Problem,
    names: list[str],
    macros: dict[str, object],
) -> Kernel:
    defines = {
        f"KERNEL_{problem.operation}": 1,
        "DOUBLE": problem.itemsize == 8,
        "GROUP": prod(blueprint.launch.local_size or ()),
        "LANES": 1,
        **{
            f"LAYOUT_{name}": layout.kind.name if blueprint.knows_shape else "STRIDED"
            for name, layout in zip(names, problem.layouts, strict=True)
        },
        **blueprint.defines,
        **macros,
    }
    file = f"linalg/{blueprint.file}.cl"
    return load_kernel(target, file, problem.operation, "V**" + "*V" * len(names), defines)


def _packed(layout: Layout) -> bytes:
    return _long8(layout.offset, layout.row, layout.column, *layout.batch)


def _long8(*numbers: int) -> bytes:
    return _LONG8.pack(*numbers, *[0] * (8 - len(numbers)))
