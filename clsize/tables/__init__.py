"""The tuned numbers of each architecture, apart from the algorithms that read them."""

from clsize.model import Limits
from clsize.tables import cpu, gpu
from clsize.tables.records import Table

TABLES: dict[tuple[str, str], Table] = {
    ("", "cpu"): cpu.TABLE,
    ("", "gpu"): gpu.TABLE,
}
"""By vendor and device type. An empty vendor stands for all that have no table of their own."""


def table_for(limits: Limits) -> Table:
    """An accelerator, or a device of any other type, falls back on the GPUs' table."""
    kind = limits.device_type
    return TABLES.get((limits.vendor, kind)) or TABLES.get(("", kind)) or TABLES["", "gpu"]
