"""NumPy's order of special values, and sorts that fill the device's largest buffer."""

import itertools

import numpy as np
import pytest

import clsize.array as xp
from clsize.array.host_sorts import sort_on_host
from clsize.array.sort_plans import Sort
from clsize.compute.targets import target_of

PARTS = [np.nan, -np.inf, -1, 0, 2, np.inf]
COMPLEX = np.complex64([complex(*pair) for pair in itertools.product(PARTS, PARTS)])


@pytest.mark.parametrize("name", ["general", "gpu"])
def test_complex_nans_come_last_in_numpys_order(variant, name):
    rig = variant(name)
    z = rig.random.permutation(np.tile(COMPLEX, 3))
    rig.agrees(lambda xp, z: (xp.argsort(z, stable=True), xp.sort(z).real, xp.sort(z).imag), z)
    rig.agrees(lambda xp, z: xp.searchsorted(xp.sort(z), z, "right"), z)
    rig.agrees(lambda xp, z: xp.unique(z, True, True, True)[1:], z)


def test_a_stable_sort_keeps_the_bits_of_equal_elements(rig):
    x = rig.random.choice(np.float32([0.0, -0.0, np.nan, -np.nan, 1e-40, -1e-40]), 50)
    assert np.asarray(xp.sort(rig.put(x))).tobytes() == np.sort(x, stable=True).tobytes()


def test_no_temporary_is_larger_than_the_input_or_the_result(variant):
    rig = variant("single")
    x = rig.data(1024)
    target_of(rig.queue).max_allocation = x.nbytes
    rig.agrees(lambda xp, x: (xp.sort(x), xp.argsort(x[::2], stable=True)), x)


def test_unsigned_integers_are_searched_exactly_without_float64(variant):
    x = np.uint64([2**40, 2**40 + 1, 2**40 + 2])
    variant("single").agrees(lambda xp, x: xp.searchsorted(x, [-1, 2**40 + 2]), x)


def test_a_sorter_must_have_an_index_for_each_element(rig):
    with pytest.raises(ValueError, match="sorter has shape"):
        xp.searchsorted(rig.put(rig.data(4)), 1, sorter=[0, 1])


SPECIAL = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-40, -1e-40]


def awkward(rig, shape, dtype):
    """Wide-ranging values, half of them replaced by ties and special ones."""
    x = rig.random.integers(0, 256, (*shape, np.dtype(dtype).itemsize), np.uint8).view(dtype)[
        ..., 0
    ]
    ties = SPECIAL if x.dtype.kind in "fc" else [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    with np.errstate(all="ignore"):
        return np.where(
            rig.random.random(shape) < 0.5, x, rig.random.choice(np.array(ties, dtype), shape)
        )


@pytest.mark.parametrize("dtype", ["f4", "f8", pytest.param("i2", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", ["general", "gpu"])
def test_rows_of_any_length_are_sorted_stably_to_the_bit(variant, name, dtype):
    rig = variant(name)
    shapes = [(700, 1), (600, 3), (37, 16), (19, 100), (17, 1000), (3, 3840), (2, 4097), (1, 20001)]
    for shape in shapes:
        x = awkward(rig, shape, dtype)
        assert np.asarray(xp.sort(rig.put(x))).tobytes() == np.sort(x, stable=True).tobytes()
        rig.agrees(lambda xp, x: xp.argsort(x, stable=True), x)


@pytest.mark.parametrize("name", ["general", "gpu"])
def test_any_axis_of_any_view_is_sorted(variant, name):
    rig = variant(name)
    x = rig.data((5, 18, 7))
    for axis, view in itertools.product((0, 1, 2, None), (lambda x: x, lambda x: x.T[::-1, 1:])):
        for function in ("sort", "argsort"):
            found = getattr(xp, function)(view(rig.put(x)), axis)
            expected = getattr(np, function)(view(x), axis, stable=True)
            np.testing.assert_array_equal(np.asarray(found), expected, strict=True)
            assert found.strides == expected.strides


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i4", "i8", "u8", "c8"])
def test_numpys_unstable_sorts_are_made_stable(rig, dtype):
    mixed = awkward(rig, (3, 700), dtype)
    mixed[1, :300] = 1 + rig.random.permutation(300) * 2.0**-52  # only the last bits differ
    for x, axis in itertools.product([mixed, rig.data((40, 90), dtype)], (0, 1)):
        values, indices = sort_on_host(Sort(), axis, x)
        assert values.tobytes() == np.sort(x, axis, stable=True).tobytes()
        np.testing.assert_array_equal(indices, np.argsort(x, axis, stable=True), strict=True)


@pytest.mark.parametrize("name", ["general", "gpu"])
def test_a_descending_sort_keeps_ties_in_order_and_nans_first(variant, name):
    rig = variant(name)
    x = awkward(rig, (20, 50), "f4")
    expected = np.lexsort((-x, x == x))
    np.testing.assert_array_equal(np.asarray(xp.argsort(rig.put(x), descending=True)), expected)
    values, indices = sort_on_host(Sort(descending=True), 1, x)
    np.testing.assert_array_equal(indices, expected)
    assert values.tobytes() == np.take_along_axis(x, expected, 1).tobytes()


def test_a_partition_has_the_sorted_elements_at_its_places(rig):
    x = rig.data((20, 30))
    rig.agrees(lambda xp, x: xp.partition(x, [3, -2], 0)[[3, -2]], x)
    rig.agrees(lambda xp, x: xp.sort(xp.take_along_axis(x, x.argpartition(4)[:, :4], 1)), x)
    for kth, error in [(30, ValueError), (-31, ValueError), (1.0, TypeError), ([[1]], ValueError)]:
        with pytest.raises(error, match="kth"):
            xp.partition(rig.put(x), kth)


def test_a_cpu_leaves_long_rows_to_numpy_and_keeps_ties_in_order(host_rig):
    def script(xp, x):
        order = xp.argsort(x, 0, stable=True)
        return order, xp.median(x, 0), xp.partition(x, 7, 0)[7], *xp.unique(x, True, True)

    host_rig.agrees(script, host_rig.data((50000, 2)))
