"""What a plan function takes and gives. Nothing here needs a device."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clsize.linalg.layouts import Layout
from clsize.model import KernelType, Launch, Limits, ceil_div, power_of_two_below
from clsize.planning.strategies import Strategy, group_size
from clsize.tuning.entries import Entry

WORKSPACE_BUDGET = 256 << 20
"""The bytes of global workspace that a launch aims to stay within."""

_RUNS_PER_CORE = 8  # enough that a core which is held up delays the rest little
_LOCAL_RESERVE = 64  # bytes of local memory that drivers keep for themselves
_WIDEST_VECTOR = 16


@dataclass(frozen=True)
class Hardware:
    """A device, as far as plans depend on it."""

    limits: Limits
    vector_bytes: int = 4
    is_nvidia: bool = False
    tunings: tuple[Entry, ...] = field(default=(), compare=False)

    @property
    def is_cpu(self) -> bool:
        """Whether a few work-items with vector loops suit it better than many scalar ones."""
        return self.limits.device_type == "cpu" and self.vector_bytes > 4

    def lanes(self, itemsize: int, registers: int = 1) -> int:
        """The entries that fill so many vector registers, as an OpenCL vector width."""
        if not self.is_cpu:
            return 1
        return min(power_of_two_below(registers * self.vector_bytes // itemsize), _WIDEST_VECTOR)

    def local_words(self, itemsize: int) -> int:
        return (self.limits.local_mem_size - _LOCAL_RESERVE) // itemsize


class Problem(NamedTuple):
    """One launch's work: `count` matrices, whose `sizes` mean what the plan function says."""

    operation: str
    sizes: tuple[int, ...]
    itemsize: int
    count: int  # type: ignore[assignment]
    layouts: tuple[Layout, ...] = ()
    strategy: Strategy = "auto"


class Blueprint(NamedTuple):
    """A kernel of kernels/linalg, how to build it, and how to launch it."""

    file: str
    defines: dict[str, object]
    kernel_type: KernelType
    launch: Launch
    rounds: int = 1
    """The jobs that each worker does in turn."""
    workspace_bytes: int = 0
    arguments: tuple[int, ...] = ()
    """Up to three numbers that the kernel reads when it runs."""

    @property
    def knows_shape(self) -> bool:
        """Whether the kernel is built for one shape of matrix."""
        return "N" in self.defines


Planner = Callable[[Hardware, Problem], Blueprint]


def planned_group(
    hardware: Hardware,
    problem: Problem,
    kernel_type: KernelType,
    work_items: int,
    preferred: int,
    fits: int | None = None,
) -> int:
    """The planner's group size, given that memory has room for `fits` work-items at most."""
    limits = hardware.limits
    if fits is not None and fits < limits.max_work_group_size:
        limits = replace(limits, max_work_group_size=max(fits, 1))
    return group_size(limits, kernel_type, work_items, problem.strategy, preferred)


def whole_teams(group: int, team: int) -> tuple[int, int]:
    """A group and a team no larger than those given, such that teams fill the group."""
    team = min(team, power_of_two_below(group))
    return group - group % team, team


def grid(workers: int, group: int, team: int = 1) -> Launch:
    return Launch((ceil_div(workers * team, group) * group,), (group,), (0,))


def worker_count(hardware: Hardware, jobs: int, bytes_each: int = 0) -> int:
    """How many workers share the jobs, if each needs so much global workspace."""
    workers = hardware.limits.compute_units * _RUNS_PER_CORE if hardware.is_cpu else jobs
    return max(1, min(jobs, workers, WORKSPACE_BUDGET // bytes_each if bytes_each else jobs))


def staged_words(rows: int, columns: int, team: int) -> int:
    """The local memory of one staged matrix: MATRIX_PITCH in kernels/linalg/stage.h."""
    size = rows * columns
    if size % 32 and 32 % size:
        return size
    return (ceil_div(rows * (columns if team == 1 else columns | 1), team) | 1) * team
