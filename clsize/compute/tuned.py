"""A device's description with its tuned figures: all that a plan function is told about it."""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from clsize.model import DeviceDescription, Quirk, power_of_two_below, power_of_two_over
from clsize.tables import gpu, llvmpipe, table_for
from clsize.tables.records import Bands, CpuOps, Figures, GpuOps, Tuning
from clsize.tuning.entries import Entry
from clsize.tuning.knobs import order_class, stored_knobs

_LOCAL_RESERVE = 64  # bytes of local memory that drivers keep for themselves
_WIDEST_VECTOR = 16

_Ops = TypeVar("_Ops", CpuOps, GpuOps)


@dataclass(frozen=True, kw_only=True)
class Tuned(DeviceDescription, Generic[_Ops]):
    ops: _Ops
    linalg: dict[str, Bands]
    entries: tuple[Entry, ...] = ()
    """What `clsize tune` stored, oldest first."""

    @property
    def is_vector_cpu(self) -> bool:
        """Whether a few work-items with vector loops suit it better than many scalar ones."""
        return self.limits.device_type == "cpu" and self.vector_bytes > 4

    def lanes(self, itemsize: int, registers: int = 1) -> int:
        """The entries that fill so many vector registers, as an OpenCL vector width."""
        if not self.is_vector_cpu:
            return 1
        return min(power_of_two_below(registers * self.vector_bytes // itemsize), _WIDEST_VECTOR)

    def local_words(self, itemsize: int) -> int:
        return (self.limits.local_mem_size - _LOCAL_RESERVE) // itemsize

    def largest_size(self, family: str) -> float:
        """The size up to which a family of linalg is used; 0 if it does not suit the device."""
        return max((largest for largest, _ in self.linalg.get(family, ())), default=0)

    def figures_for(self, family: str, size: int) -> Figures:
        """A family's figures, changed by what `clsize tune` found for this band and size."""
        largest, figures = next(band for band in self.linalg[family] if size <= band[0])
        if not self.entries or power_of_two_over(size) > largest:
            return figures
        knobs = stored_knobs(self.entries, f"linalg.{family}", order_class(size))
        return replace(
            figures,
            group=knobs.get("group_size", figures.group),
            registers=knobs.get("vector_registers", figures.registers),
            unroll=figures.unroll if figures.unrolled else knobs.get("unroll", figures.unroll),
        )


TunedDevice = Tuned[Any]
TunedCpu = Tuned[CpuOps]
TunedGpu = Tuned[GpuOps]


def with_figures(device: DeviceDescription, entries: tuple[Entry, ...] = ()) -> TunedDevice:
    """The figures are those of the device's table, changed by the stored `entries`."""
    table = llvmpipe.TABLE if Quirk.ENDS_LONG_LOOPS in device.quirks else table_for(device.limits)
    tunings: dict[str, Any] = {}
    for family in ("map", "reduce", "scan"):
        shipped = getattr(table.ops, family)
        shipped = shipped._replace(vector_bytes=shipped.vector_bytes or device.vector_bytes)
        knobs = stored_knobs(entries, f"ops.{family}", "any", Tuning._fields)
        tunings[family] = shipped._replace(**knobs) if table.ops.is_tunable else shipped
    ops: Any = replace(table.ops, **tunings)
    tuned = Tuned(**vars(device), ops=ops, linalg=table.linalg, entries=entries)
    if device.limits.device_type == "cpu" and not tuned.is_vector_cpu:
        return replace(tuned, linalg=gpu.TABLE.linalg)  # a CPU's kernels need vector lanes
    return tuned
