"""Plans made for another kind of device, and run on the one at hand."""

from contextlib import contextmanager
from dataclasses import replace

from clsize import Limits
from clsize.compute.targets import target_of
from clsize.compute.tuned import with_figures
from clsize.device.description import describe
from clsize.model import Quirk


def pretended(device, kind, largest_group):
    """`kind` is "nvidia", "gpu", or the bytes of a CPU's vectors."""
    real, is_cpu = describe(device), isinstance(kind, int)
    limits = Limits(
        max_work_group_size=largest_group,
        local_mem_size=min(device.local_mem_size, 48 << 10),
        device_type="cpu" if is_cpu else "gpu",
    )
    tuned = with_figures(replace(real, limits=limits, vector_bytes=kind if is_cpu else 4))
    # Off NVIDIA a shuffle is two barriers, and PoCL is slow to build hundreds of them.
    quick_to_build = {
        family: tuple((size, replace(figures, unrolled=False)) for size, figures in bands)
        for family, bands in tuned.linalg.items()
        if family.endswith("_rows")
    }
    shuffles = {Quirk.INLINE_PTX}
    return replace(
        tuned,
        quirks=real.quirks | shuffles if kind == "nvidia" else real.quirks - shuffles,
        linalg=tuned.linalg | quick_to_build,
    )


@contextmanager
def disguised(queue, kind, largest_group=256):
    target = target_of(queue)
    own = target.device
    # Only linalg is disguised: its calls of ops keep to the real device's kernels.
    target.plan_for(replace(pretended(queue.device, kind, largest_group), ops=own.ops))
    try:
        yield
    finally:
        target.plan_for(own)
