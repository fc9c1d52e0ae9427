"""One table, registered in one line, steers every kind of plan for its vendor's devices."""

from dataclasses import replace
from math import inf, prod

import numpy as np
import pytest

from clsize import tables
from clsize.compute.tuned import with_figures
from clsize.graph.nodes import View
from clsize.linalg.blueprints import Problem
from clsize.linalg.cholesky import CHOLESKY
from clsize.model import DeviceDescription, KernelTraits, Limits, Observes, Quirk
from clsize.ops.index_spaces import index_space_of
from clsize.ops.operations import copy_job
from clsize.ops.planning import plan_stage
from clsize.planning.planner import make_plan
from clsize.planning.request import checked_request
from clsize.tables import cpu, gpu
from clsize.tables.records import Figures, Tuning


def group_sizes(vendor):
    """For a user's kernel, for ops and for linalg."""
    limits = Limits(vendor=vendor, compute_units=60)
    device, single = with_figures(DeviceDescription(limits=limits)), np.dtype(np.float32)
    traits = KernelTraits(observes=Observes.GLOBAL_IDS)
    views = [View(slot, 0, (2**24,), (1,), single) for slot in (0, 1)]
    copy = index_space_of(copy_job(single, (2**24,)), views)[0]
    launches = (
        make_plan(limits, traits, checked_request((2**24,), None, "auto")).launches[0],
        plan_stage(copy, device).launches[0][0],
        CHOLESKY.plan(device, Problem(CHOLESKY, (4, 4, 0), 4, 10**6)).launch,
    )
    return [prod(launch.local_size) for launch in launches]


def test_a_new_vendors_table_reaches_every_plan(monkeypatch):
    usual = group_sizes("acme")
    table = gpu.TABLE._replace(
        launch=replace(gpu.TABLE.launch, largest_group=128),
        ops=replace(gpu.TABLE.ops, map=Tuning(64, 16, 1)),
        linalg=gpu.TABLE.linalg | {"cholesky": ((inf, Figures(group=32, unrolled=True)),)},
    )
    monkeypatch.setitem(tables.TABLES, ("acme", "gpu"), table)
    assert group_sizes("acme") == [128, 64, 32]
    assert group_sizes("nvidia") == usual == [256, 256, 64]
    assert tables.table_for(Limits(vendor="acme", device_type="cpu")) is cpu.TABLE


@pytest.mark.parametrize("kind", ["gpu", "accelerator", "other"])
def test_what_is_not_a_cpu_falls_back_on_the_gpus_table(kind):
    assert tables.table_for(Limits(vendor="amd", device_type=kind)) is gpu.TABLE


def test_llvmpipe_gets_narrow_gpu_kernels():
    limits, quirks = Limits(device_type="cpu"), frozenset([Quirk.ENDS_LONG_LOOPS])
    device = with_figures(DeviceDescription(limits=limits, quirks=quirks))
    assert device.ops.reduce == (32, 4, 4) and not device.ops.is_tunable
    assert device.linalg is gpu.TABLE.linalg
