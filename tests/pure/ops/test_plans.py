"""Plans for any tiling on any device are legal and cover the work, with little extra memory."""

import itertools
from dataclasses import replace
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clsize.compute.tuned import with_figures
from clsize.graph.layouts import Axis, c_strides
from clsize.graph.nodes import View
from clsize.model import DeviceDescription, Limits, Quirk, check_launch
from clsize.ops.index_spaces import arrange, index_space_of, split_space
from clsize.ops.operations import Job, Operation
from clsize.ops.planning import plan_stage
from clsize.tables.records import Tuning

FLOAT = np.dtype(np.float32)
H100 = Limits(max_work_group_size=1024, compute_units=132, local_mem_size=49152)
CPU = Limits(max_work_group_size=4096, compute_units=16, device_type="cpu")


def space(family, shape, axes, reducer="sum"):
    axes = () if family == "map" else axes
    result = tuple(n for k, n in enumerate(shape) if family != "reduce" or k not in axes)
    operation = Operation("identity", FLOAT, FLOAT, FLOAT, None if family == "map" else reducer)
    job = Job(family, operation, shape, axes, result, (0,) * len(shape))
    forms = [(0, each, c_strides(each), FLOAT) for each in (shape, result)]
    return index_space_of(job, [View(slot, *form) for slot, form in enumerate(forms)])[0]


def tuned(limits, vector_bytes=16, nvidia=False, **tunings):
    quirks = frozenset([Quirk.INLINE_PTX] if nvidia else [])
    facts = {"quirks": quirks, "vector_bytes": vector_bytes, "compute_capability": 9 * nvidia}
    device = with_figures(DeviceDescription(limits=limits, **facts))
    return replace(device, ops=replace(device.ops, **tunings))


def plan(planned, device, strategy="auto"):
    return plan_stage(planned._replace(strategy=strategy), device)


def visited(axes, starts):
    return sorted(
        tuple(
            start + sum(i * axis.strides[k] for i, axis in zip(index, axes, strict=True))
            for k, start in enumerate(starts)
        )
        for index in itertools.product(*(range(axis.extent) for axis in axes))
    )


@given(
    st.lists(
        st.builds(Axis, st.integers(0, 4), st.tuples(*[st.sampled_from([0, 1, -1, 2, 4, -4])] * 3)),
        max_size=4,
    ),
    st.booleans(),
)
def test_arranging_axes_visits_the_same_elements(axes, by_output):
    arranged, shifts = arrange(axes, (4, 4, 0), by_output=by_output)
    assert visited(arranged, shifts) == visited(axes, (0, 0, 0))


extents = st.sampled_from([1, 2, 3, 4, 31, 100, 1024, 16381, 2**20 + 1, 2**31 + 4])
limits = st.builds(
    Limits,
    max_work_group_size=st.sampled_from([1, 12, 256, 1024, 2**26]),
    max_work_item_sizes=st.sampled_from([(), (1024, 1, 1)]),
    compute_units=st.sampled_from([1, 2, 16, 132]),
    device_type=st.sampled_from(["cpu", "gpu"]),
    local_mem_size=st.sampled_from([1024, 49152]),
    max_group_counts=st.sampled_from([(2**31 - 1, 65535, 65535), (65535,) * 3]),
    max_global_size=st.sampled_from([2**32 - 1, 2**64 - 1]),
)
tunings = st.builds(Tuning, st.integers(1, 2048), st.integers(1, 128), st.integers(1, 40))


@settings(max_examples=600)
@given(
    family=st.sampled_from(["map", "reduce", "scan"]),
    shape=st.lists(extents, min_size=1, max_size=3).filter(lambda shape: prod(shape) < 2**34),
    axis=st.integers(0, 2),
    limits=limits,
    tuning=st.none() | tunings,
    strategy=st.sampled_from(["auto", "auto", "rusticl", "batchlas", "vkml", "driver"]),
    nvidia=st.booleans(),
)
def test_plans_are_legal_and_cover_the_work(family, shape, axis, limits, tuning, strategy, nvidia):
    device = tuned(limits, nvidia=nvidia, **({family: tuning} if tuning else {}))
    planned = space(family, tuple(shape), (axis % len(shape),))
    stage = plan(planned, device, strategy)
    for launch, _ in stage.launches:
        check_launch(limits, launch)
    tiling = stage.tiling
    if tiling.chunks > 1:
        assert 0 < tiling.along.extent - tiling.chunk * (tiling.chunks - 1) <= tiling.chunk
    if "TEAM" in stage.defines:
        teams = prod(stage.launches[0][0].global_size) // stage.defines["TEAM"]
        assert teams * stage.defines["ROWS"] >= tiling.tasks
    if family == "reduce" and stage.splits > 1:
        assert plan(split_space(planned, stage.splits)[0], device, strategy).splits == stage.splits


@pytest.mark.parametrize("limits", [CPU, H100])
@pytest.mark.parametrize(
    "shape",
    [(2**26,), (8, 2**23), (2**13, 2**13), (2**24, 3), (3, 2**24), (300, 2**16), (64, 512, 512)],
)
def test_temporaries_are_a_small_fraction_of_the_input(limits, shape):
    device = tuned(limits, 64, nvidia=True)
    for axis in range(len(shape)):
        variance = space("reduce", shape, (axis,), "variance")
        splits = plan(variance, device).splits
        states = splits * variance.outputs * variance.state_bytes * (splits > 1)
        carries = plan(space("scan", shape, (axis,)), device).shared_bytes
        assert max(states, carries) <= variance.input_bytes / 32


def test_few_long_rows_are_split_and_short_rows_share_a_group():
    device = tuned(H100)

    def rows(*shape):
        return plan(space("reduce", shape, (1,)), device)

    assert 8 * rows(8, 2**24).splits >= H100.compute_units
    assert rows(2**24, 3).defines["TEAM"] == 1
    assert 1 < rows(2**20, 100).defines["TEAM"] <= H100.subgroup_size
    assert rows(2**20, 100).splits == 1


def test_indices_widen_near_two_to_the_31():
    device = tuned(H100)
    for size, index in [(2**30, "int"), (2**31 - 1, "long")]:
        assert plan(space("map", (size,), ()), device).defines["INDEX_TYPE"] == index


@pytest.mark.parametrize("family", ["map", "reduce", "scan"])
@pytest.mark.parametrize("limits", [CPU, H100])
def test_a_tuning_reaches_the_kernel(limits, family):
    device = tuned(limits, **{family: Tuning(64, 8, 2)})
    stage = plan(space(family, (2**12, 2**14), (1,)), device)
    chosen = stage.launches[0][0].local_size, stage.defines["LANES"], stage.defines["UNROLL"]
    assert chosen == ((64,), 2, 2)
