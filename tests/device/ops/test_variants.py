"""Every form of every kernel, forced on small arrays. test_oclgrind.py runs this file too."""

import numpy as np
import pyopencl as cl
import pytest

from clsize import ops
from clsize.ops import gpu_plans

SHAPES = {
    "long row": ((9001,), 0),
    "rows of 100": ((203, 100), 1),
    "rows of 3": ((1203, 3), 1),
    "columns": ((701, 44), 0),
    "3 columns": ((3001, 3), 0),
    "rows of 601": ((21, 601), 1),
}


def check_running_sums(rig, shape, axis, dtype=np.float32):
    """A distribution made from weights must not go down, nor give a weight of zero a share."""
    random = np.random.default_rng(0)
    weights = (random.lognormal(0, 3, shape) * (random.random(shape) < 0.4)).astype(dtype)
    sums = ops.cumsum(weights, axis, queue=rig.queue)
    np.testing.assert_allclose(sums, weights.cumsum(axis, np.float64), 2e-6)
    steps = np.diff(sums, axis=axis, prepend=0)
    assert (steps >= 0).all()
    assert not steps[weights == 0].any()


@pytest.mark.parametrize("shape", [(3_000_001,), (300_000, 3), (40_000, 70)])
def test_long_running_sums_never_go_down(rig, shape):
    check_running_sums(rig, shape, 0)


@pytest.mark.parametrize("name", ["sum", "cumsum"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_each_form(forced, variant, shape, name):
    rig, (extents, axis) = forced(variant), SHAPES[shape]
    rig.agrees(name, rig.data(extents), axis=axis)
    if name == "cumsum":
        check_running_sums(rig, extents, axis)


@pytest.mark.parametrize(("shape", "dtype"), [((3, 1001, 7), "f4"), ((4003, 4), "i4")])
def test_scans_down_fewer_columns_than_a_vector_holds(forced, shape, dtype):
    rig = forced("cpu")
    rig.agrees("cumsum", rig.data(shape, dtype), axis=-2)


@pytest.mark.parametrize(("shape", "group"), [("long row", 12), ("columns", 32)])
def test_chained_scans(forced, shape, group):
    rig, (extents, axis) = forced("chained", group), SHAPES[shape]
    rig.agrees("cumsum", rig.data(extents), axis=axis)
    check_running_sums(rig, extents, axis)


@pytest.mark.parametrize("group", [1, 12])
@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_kernels_are_right_when_the_largest_group_is_tiny(forced, variant, group):
    rig = forced(variant, 256, limits={"max_work_group_size": group})
    x = rig.data((2, 1501))
    rig.agrees("argmax", x.round(2), axis=1)
    rig.agrees("cumsum", x, axis=1)
    rig.agrees("axpy", 2.5, x, x[::-1])


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_axes_that_cannot_be_merged(forced, variant):
    rig = forced(variant)
    x = rig.data((9, 5, 70))[::-1, :, 3:-2] + 1e4
    rig.agrees("var", np.pad(x, 1)[1:-1, 1:-1, 1:-1], axis=(0, 2))


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_ties_between_splits_go_to_the_first_position(forced, variant):
    rig = forced(variant)
    x = np.zeros((8, 1024), np.float32)
    x[0, 900] = x[1:, 5] = 1
    assert rig.run("argmax", x.T) == 5 * 8 + 1


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_maps(forced, variant):
    rig = forced(variant)
    x = rig.data((70, 91))
    rig.agrees("axpy", 2.5, x.ravel(), x.ravel().copy())
    rig.agrees("add", x, np.asfortranarray(x))


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_nothing_is_written_beside_out(forced, variant):
    rig = forced(variant)
    x = rig.data((37, 43))
    for name, options in [("cumsum", {"axis": 1}), ("sum", {"axis": 0, "keepdims": True})]:
        expected = getattr(np, name)(x, **options)
        out = rig.put(np.full(np.add(expected.shape, 2), 7, np.float32))
        getattr(ops, name)(rig.put(x), out=out[1:-1, 1:-1], **options)
        np.testing.assert_allclose(out.get(), np.pad(expected, 1, constant_values=7), atol=1e-5)


def test_grids_spread_over_three_axes_with_wide_indices(forced, monkeypatch):
    monkeypatch.setattr(gpu_plans, "NARROW_INDEX_LIMIT", 0)
    rig = forced("gpu", 4, limits={"max_group_counts": (5, 3, 1000)})
    x = rig.data((331, 12))
    rig.agrees("max", x, axis=1)
    rig.agrees("cumsum", x, axis=1)
    rig.agrees("multiply", x, x[0])


def test_header(rig):
    source = """
    CLSIZE_DEFINE_GROUP_REDUCE(leftmost, int, a ? a : b)
    kernel void tally(global const int *x, long n, global int *out, local int *scratch) {
        int strided = 0, blocked = 0;
        CLSIZE_GRID_STRIDE(i, n) strided += x[i];
        CLSIZE_GRID_BLOCK(i, n) blocked += x[i];
        strided = clsize_group_sum_int(strided, scratch);
        blocked = clsize_group_sum_int(blocked, scratch);
        const int most = clsize_group_max_int(clsize_local_id(), scratch);
        const int first = leftmost(clsize_local_id() + 1, scratch);
        if (clsize_local_id() == 0)
            vstore4((int4)(strided, blocked, most, first), clsize_group_id(), out);
    }"""
    program = cl.Program(rig.queue.context, ops.header() + source).build("-w")
    kernel, x = cl.Kernel(program, "tally"), rig.random.integers(100, size=1001, dtype=np.int32)
    for group in [(1, 1), (3, 4), (7, 1)]:
        out, size = rig.put(np.zeros((6, 4), np.int32)), np.prod(group)
        arguments = (rig.put(x).data, np.int64(x.size), out.data, cl.LocalMemory(4 * size))
        kernel(rig.queue, (2 * group[0], 3 * group[1]), group, *arguments)
        assert out.get().sum(0).tolist() == [x.sum(), x.sum(), 6 * (size - 1), 6]


def test_a_groups_result_outlasts_the_next_use_of_its_scratch(rig):
    source = """
    kernel void shift(global int *out, local int *scratch) {
        const int own = get_local_id(0), shifted = clsize_group_sum_int(1, scratch) + own;
        const int most = clsize_group_max_int(-100, scratch);
        out[own] = shifted + most;
    }"""
    program = cl.Program(rig.queue.context, ops.header() + source).build("-w")
    out = rig.put(np.zeros(12, np.int32))
    program.shift(rig.queue, (12,), (12,), out.data, cl.LocalMemory(48))
    assert out.get().tolist() == [12 + own - 100 for own in range(12)]
