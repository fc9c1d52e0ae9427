"""NumPy's order of special values, and sorts that fill the device's largest buffer."""

import itertools

import numpy as np
import pytest

import clsize.array as xp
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
