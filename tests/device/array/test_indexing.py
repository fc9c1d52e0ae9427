"""Indexing, against NumPy: its results, and its errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import clsize.array as xp

SHAPE = (3, 4, 3, 2)
BOUNDS = st.none() | st.integers(-5, 5)
INDEX_SHAPES = st.sampled_from([(), (2,), (2,), (1,), (3, 1), (0,)])
ENTRIES = st.one_of(
    st.integers(-3, 3),
    st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([None, -1, 2])),
    st.sampled_from([None, ..., slice(None), True, False]),
    npst.arrays(np.int32, INDEX_SHAPES, elements=st.integers(-2, 2)),
    npst.arrays(bool, st.sampled_from([(3,), (4,), (3, 4), (3, 2), ()])),
)


@settings(max_examples=400)
@given(key=st.lists(ENTRIES, max_size=4).map(tuple), on_device=st.booleans())
@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_any_key(rig, key, on_device):
    values = np.arange(72, dtype=np.float32).reshape(SHAPE)
    x = xp.flip(rig.put(values[:, ::-1].copy()), 1)
    own_key = tuple(map(rig.put, key)) if on_device else key
    try:
        expected = values[key]
    except (IndexError, DeprecationWarning):
        try:
            assert x[own_key].size == 0  # NumPy checks some indices only if they are used
        except IndexError:
            return
        pytest.fail("no error")
    try:
        found = x[own_key]
    except IndexError:
        assert expected.size == 0
        return
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)
    # Each value depends only on its place, so repeated indices agree.
    x[own_key], values[key] = -found, -expected
    np.testing.assert_array_equal(np.asarray(x), values)
    x[own_key] = values[key] = 7
    np.testing.assert_array_equal(np.asarray(x), values)


@pytest.mark.parametrize("dtype", "?hfqD")
def test_elements_of_every_size(rig, dtype):
    def compute(xp, x, order):
        y = xp.zeros_like(x)
        y[order] = x
        return y, x[order, 1:], xp.take(x, order[:3] % 3, axis=1)

    rig.agrees(compute, rig.data((9000, 3), dtype), rig.random.permutation(9000))


@pytest.mark.parametrize("index", [5, -6, 2**40, np.uint64(2**64 - 1)])
def test_an_index_out_of_range_raises_and_writes_nothing(rig, index):
    x, good = rig.put(np.zeros((2, 5), np.float32)), np.zeros(2, np.asarray(index).dtype)
    bad = good + np.array([0, index], good.dtype)
    assert x[:, rig.put(good)].shape == (2, 2)  # a replay must check too
    for indices in (bad, rig.put(bad)):
        with pytest.raises(IndexError, match=f"index {index} .* axis 1 with size 5"):
            x[:, indices] = 1
        with pytest.raises(IndexError):
            xp.take_along_axis(x, indices[:, None], axis=1)
    assert not x.any()


def test_slices_are_views_and_one_element_is_a_copy(rig):
    def compute(xp, x):
        x[0, 0], x[0, 1] = x[0, 1], x[0, 0]
        row = x[1]
        row += 1
        x.T[::2][1] = [5, 6, 7]
        x[x < 0] *= 2
        x[[2, 1]] = x[1:]
        return x

    rig.agrees(compute, rig.data((3, 4)))


@pytest.mark.parametrize(
    "key", [1.0, [0.5], "a", (0, 0, 0), (..., ...), ([0, 1], [0, 1, 0]), [True]]
)
def test_bad_keys(rig, key):
    with pytest.raises(IndexError):
        rig.put(np.ones((2, 2), np.float32))[key]


def test_bad_assignments(rig):
    x = rig.put(np.ones((2, 3), np.float32))
    for key in (0, [0, 1], x > 0):
        with pytest.raises(ValueError, match="broadcast|shape"):  # noqa: RUF043
            x[key] = np.ones(4, np.float32)
        with pytest.raises(TypeError, match="imaginary"):
            x[key] = np.complex64(1j)
