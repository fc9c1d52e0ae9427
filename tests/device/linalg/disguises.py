"""Plans made for another kind of device, and run on the one at hand."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

from clsize import Limits
from clsize.linalg import launching, tuned
from clsize.linalg.blueprints import Hardware
from clsize.ops.tuning import use_profile


def hardware(kind, largest_group, local_bytes):
    """`kind` is "nvidia", "gpu", or the bytes of a CPU's vectors."""
    limits = Limits(max_work_group_size=largest_group, local_mem_size=local_bytes)
    if isinstance(kind, int):
        return Hardware(replace(limits, device_type="cpu"), vector_bytes=kind)
    return Hardware(limits, is_nvidia=kind == "nvidia")


@contextmanager
def disguised(queue, kind, largest_group=256):
    pretence = hardware(kind, largest_group, min(queue.device.local_mem_size, 48 << 10))
    figures_for = tuned.figures_for

    def quick_to_build(hardware, family, size):
        # Off NVIDIA a shuffle is two barriers, and PoCL is slow to build hundreds of them.
        figures = figures_for(hardware, family, size)
        return replace(figures, unrolled=False) if family.endswith("_rows") else figures

    use_profile(queue, None)
    try:
        with (
            patch.object(launching, "hardware_of", lambda target: pretence),
            patch.object(tuned, "figures_for", quick_to_build),
        ):
            yield
    finally:
        use_profile(queue, None)
