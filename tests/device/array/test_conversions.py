"""Floats that become integers, integers that meet floats, and the memory order of results."""

import itertools
import operator
import platform

import numpy as np
import pytest

import clsize.array as xp

FLOATS = [-1.5, 0.9, 300.7, 70_000, 3e9, -(2**31), 2**63, 1e19, 2**64, -1e30, np.inf, np.nan]
# What x86-64 gives, modulo the type's range. 300.7 and 70,000 wrap in the narrow types.
THROUGH_INT32 = [-1, 0, 300, 70_000, *[2**31] * 8]
THROUGH_INT64 = [-1, 0, 300, 70_000, 3 * 10**9, -(2**31), *[2**63] * 6]
CONVERTED = {
    **dict.fromkeys(("i1", "u1", "i2", "u2", "i4"), THROUGH_INT32),
    **dict.fromkeys(("u4", "i8"), THROUGH_INT64),
    "u8": [*THROUGH_INT64[:7], int(np.float32(1e19)), 0, 2**63, 0, 2**63],
}


def converted(dtype):
    return np.array([value % 2**64 for value in CONVERTED[dtype]], np.uint64).astype(dtype)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="NumPy differs here")
@pytest.mark.parametrize("dtype", CONVERTED)
def test_the_expected_integers_are_numpys(dtype):
    with np.errstate(invalid="ignore"):
        found = [np.float32(value).astype(dtype) for value in FLOATS]
    np.testing.assert_array_equal(found, converted(dtype))


QUICK = {("general", "u1"), ("general", "i8"), ("specialised", "u8"), ("gpu", "i4"), ("gpu", "u4")}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param(*case, marks=() if case in QUICK else pytest.mark.exhaustive)
        for case in itertools.product(("general", "specialised", "gpu"), CONVERTED)
    ],
)
def test_floats_out_of_range_convert_alike_everywhere(variant, name, dtype):
    rig = variant(name)
    x, expected = rig.put(np.tile(np.float32(FLOATS), 7)), np.tile(converted(dtype), 7)
    np.testing.assert_array_equal(np.asarray(x.astype(dtype)), expected, strict=True)
    out = rig.put(np.zeros(2 * x.size, dtype))
    out[::2] = x[::-1]
    np.testing.assert_array_equal(np.asarray(out)[::2], expected[::-1])


def test_reductions_convert_as_astype_does(rig):
    x = rig.put(np.float32(FLOATS)[:, None])
    out = xp.max(x, 1, out=rig.put(np.zeros(len(FLOATS), "u1")))
    np.testing.assert_array_equal(np.asarray(out), converted("u1"))
    np.testing.assert_array_equal(np.asarray(xp.sum(x, 1, "i8")), converted("i8"))


def test_a_negative_power_of_an_integer_is_refused(rig):
    x = rig.put(np.array([2, 3]))
    for power in (np.array([1, 2]), np.int64(1), [0, 1]):  # so that the calls below are repeats
        assert (x ** rig.put(power)).tolist() == (np.array([2, 3]) ** power).tolist()
    for power in (rig.put(np.array([1, -2])), np.int64(-1), [0, -1], -1):
        with pytest.raises(ValueError, match="negative integer power"):
            x**power
    with pytest.raises(ValueError, match="negative integer power"):
        10**-x
    assert (x[:0, None] ** -x).shape == (0, 2)
    assert (xp.astype(x, "f4") ** -1)[0].item() == 0.5


def test_integers_keep_their_digits_without_float64(variant):
    rig = variant("single")
    integers = np.array([-(2**63), -(2**24) - 1, -1, 0, 2**24 + 1, 2**53 + 1, 2**53 + 3, 2**63 - 1])
    floats = np.float32([-np.inf, -(2**24), -0.0, 1e-40, 2**24, 2**53, 2**63, np.nan])[:, None]
    for compare in (operator.lt, operator.ge, operator.eq, operator.ne):
        rig.agrees(
            lambda xp, i, f, compare=compare: (compare(i, f), compare(f, i)), integers, floats
        )
        for number in (2**24 + 0.5, 2.0**24 + 1, np.nan, 10**30):
            rig.agrees(lambda xp, i, n, compare=compare: compare(i, n), integers, number)
    rig.agrees(lambda xp, i, f: xp.searchsorted(i, f, "right"), integers, floats)
    rig.agrees(lambda xp, i, f: xp.searchsorted(f[:, 0], i), integers, floats)
    rig.agrees(lambda xp, i: xp.searchsorted(i, [2**24 + 0.5, 2**24 + 1.5]), integers)
    halves = np.array([123_456_785, 123_456_795, -123_456_785, 2**40 + 1, -4])
    for decimals in (-1, -3, -30):
        rig.agrees(lambda xp, i, decimals: xp.round(i, decimals), halves, decimals)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x, y: x + 1,
        lambda xp, x, y: x * y,
        lambda xp, x, y: x[:, :1] + y[..., ::-1],
        lambda xp, x, y: x.astype(x.dtype),
        lambda xp, x, y: xp.broadcast_to(x[0], x.shape).astype(x.dtype),
        lambda xp, x, y: x.sum(1),
        lambda xp, x, y: x.max(0, keepdims=True),
        lambda xp, x, y: x.argmax(2),
        lambda xp, x, y: x.cumsum(1),
    ],
)
def test_results_lie_in_memory_as_numpys_do(rig, function):
    cube = rig.data((3, 3, 3))
    orders = list(itertools.permutations(range(3)))
    for first, second in itertools.product(orders, orders[::2]):
        own, expected = (
            function(namespace, whole.transpose(first), whole.transpose(second))
            for namespace, whole in ((xp, rig.put(cube)), (np, cube))
        )
        np.testing.assert_array_equal(np.asarray(own), expected)
        is_long = np.array(expected.shape) > 1
        assert [*np.array(own.strides)[is_long]] == [*np.array(expected.strides)[is_long]]
