"""What a plan function takes and gives. Nothing here needs a device."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from clsize.compute.tuned import TunedDevice
from clsize.linalg.layouts import Stack
from clsize.model import KernelType, Launch, Shape, ceil_div, power_of_two_below
from clsize.planning.strategies import Strategy, group_size
from clsize.tables.records import Figures

WORKSPACE_BUDGET = 256 << 20

_RUNS_PER_CORE = 8  # enough that a core which is held up delays the rest little


Options = tuple[tuple[str, object], ...]
"""Macros that choose what a kernel computes, as opposed to how."""

UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}


@dataclass(frozen=True, eq=False)
class Routine:
    """One kernel function of kernels/linalg, and all that the host knows about it."""

    kernel: str
    plan: Callable[[TunedDevice, Problem], Blueprint]
    failure: Callable[[int, Shape], str] | None = None
    """From a status that is not 0, and the sizes, to what is wrong: "is singular". A routine
    without one cannot fail, and its kernel has no `status`."""
    doubts: str = ""
    """NumPy's codes of the types in which a first launch also fails the matrices that rounding may
    have decided. A second redoes those that failed, in float64 if the device has it."""
    redoes_without_waiting: bool = False
    """A call with `return_status` makes both launches. Otherwise it makes one, with no doubts."""

    def work(self, sizes: Shape) -> float:
        """The multiplications for one matrix, roughly, beyond one for each entry."""
        return 0


class Problem(NamedTuple):
    """One launch's work: `count` matrices, whose `sizes` mean what the plan function says."""

    routine: Any
    sizes: tuple[int, ...]
    itemsize: int
    count: int  # type: ignore[assignment]
    layouts: tuple[Stack, ...] = ()
    strategy: Strategy = "auto"
    kind: str = "f"
    """NumPy's letter for the kind of the entries."""
    redoes: bool = False
    """This is the second launch of a routine with `doubts`."""
    budget: int = WORKSPACE_BUDGET
    """The bytes of global workspace to aim for. Whole groups may take up to twice as many."""

    @property
    def parts(self) -> int:
        """The real numbers in an entry, each of which has its own vector on a CPU."""
        return 2 if self.kind == "c" else 1

    def lanes(self, device: TunedDevice, figures: Figures) -> int:
        return device.lanes(self.itemsize // self.parts, figures.registers)


class Sharing(NamedTuple):
    """How a batch becomes jobs, so that one blueprint can serve a smaller batch too."""

    team: int = 1
    """The work-items of a worker."""
    together: int = 1
    """The matrices of a job."""
    jobs_each: int = 1
    """The jobs of a matrix."""


class Blueprint(NamedTuple):
    """A kernel of kernels/linalg, how to build it, and how to launch it."""

    file: str
    family: str
    """The entry of the device's table from which it was planned."""
    defines: dict[str, object]
    launch: Launch
    rounds: int = 1
    """The jobs that each worker does in turn."""
    workspace_bytes: int = 0
    arguments: tuple[int, ...] = ()
    """Up to three numbers that the kernel reads when it runs."""
    loop_turns: float = 0
    """A generous bound on one work-item's loop turns, where llvmpipe's limit could be in reach."""
    reads_unroll: bool = False
    """Whether tuning the family's `unroll` can change the kernel."""
    sharing: Sharing | None = None

    @property
    def knows_shape(self) -> bool:
        """Whether the kernel is built for one shape of matrix."""
        return "N" in self.defines


def planned_group(
    device: TunedDevice,
    problem: Problem,
    kernel_type: KernelType,
    work_items: int,
    preferred: int,
    fits: int | None = None,
) -> int:
    """The planner's group size, given that memory has room for `fits` work-items at most."""
    limits = device.limits
    if fits is not None and fits < limits.max_work_group_size:
        limits = replace(limits, max_work_group_size=max(fits, 1))
    return group_size(limits, kernel_type, work_items, problem.strategy, preferred)


def planned_teams(
    device: TunedDevice, problem: Problem, kind: KernelType, teams: int, figures: Figures, fits: int
) -> tuple[int, int]:
    """The sizes of a group and of a team, such that whole teams fill the group."""
    group = planned_group(device, problem, kind, teams * figures.team, figures.group, fits)
    team = min(figures.team, power_of_two_below(group))
    return group - group % team, team


def grid(workers: int, group: int, team: int = 1) -> Launch:
    return Launch((ceil_div(workers * team, group) * group,), (group,), (0,))


def worker_count(device: TunedDevice, jobs: int, most: int | None = None) -> int:
    """How many workers share the jobs, if the global workspace has room for `most`."""
    workers = device.limits.compute_units * _RUNS_PER_CORE if device.is_vector_cpu else jobs
    return max(1, min(jobs, workers, jobs if most is None else most))


def staged_words(rows: int, columns: int, team: int) -> int:
    """The local memory of one staged matrix: MATRIX_PITCH in kernels/linalg/stage.h."""
    size = rows * columns
    if size % 32 and 32 % size:
        return size
    return (ceil_div(rows * (columns if team == 1 else columns | 1), team) | 1) * team
