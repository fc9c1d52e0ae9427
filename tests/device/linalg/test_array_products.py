"""The products of clsize.array: their types, and which of them are views, copies or scalars."""

from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest
from likeness import assert_like, normal

import clsize.array as xp
from clsize import linalg
from clsize.compute.targets import target_of

EXPRESSIONS = """
xp.dot((9 * a).astype("int8"), 200)
xp.dot(a[0], a[1])
xp.tensordot(a, a)
xp.tensordot(a, a, np.array([[0], [1]]))
xp.einsum("ij->ji", a)
xp.einsum("ii->i", a)
xp.einsum("ij->i", a[:, :1])
xp.einsum("ii", a[:1, :1])
xp.einsum("i,i", a[0], a[1])
xp.linalg.matrix_power(a, 1)
xp.linalg.matrix_power(a, xp.asarray(2, device=a.device))
""".strip().splitlines()


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_updating_a_result_acts_as_in_numpy(queue, expression):
    def script(xp, a):
        result = alias = eval(expression, {"xp": xp, "np": np, "a": a})
        result += 1
        return [np.asarray(x) for x in (result, alias, a)]

    a = normal(3, 3)
    found = script(xp, xp.asarray(a, device=queue))
    for own, expected in zip(found, script(np, a), strict=True):
        np.testing.assert_allclose(own, expected, 1e-5, 1e-6, strict=True)


def test_einsum_refuses_a_type_that_loses_values(queue):
    with pytest.raises(TypeError, match="int32 cannot hold"):
        xp.einsum("ij->i", xp.ones((2, 2), "f", device=queue), dtype="i4")


@pytest.fixture
def own_queue(queue):
    return cl.CommandQueue.from_int_ptr(queue.int_ptr)


@pytest.mark.parametrize("name", ["matmul", "dot", "vecdot", "tensordot"])
def test_mixed_products_without_float64(own_queue, name):
    target = target_of(own_queue)
    target.plan_for(replace(target.device, has_float64=False))
    a, b = normal(3, 3), np.arange(9).reshape(3, 3)
    found = getattr(xp, name)(*(xp.asarray(x, device=own_queue) for x in (a, b)))
    expected = np.asarray(getattr(np, name)(a, b), "f")
    np.testing.assert_allclose(np.asarray(found), expected, 1e-5, 1e-5, strict=True)


def test_temporaries_keep_to_the_largest_allocation(own_queue):
    target_of(own_queue).max_allocation = 200_000
    a = normal(100, 21, 21) + 30 * np.eye(21, dtype="f")
    assert_like(linalg.inv(a, queue=own_queue), np.linalg.inv(a))
    ones = xp.broadcast_to(xp.ones((3, 3), "i1", device=own_queue), (9000, 3, 3))
    assert_like(np.asarray(ones @ np.float32([1, 2, 3])), np.full((9000, 3), 6, "f"))


@pytest.mark.parametrize("length", [1600, 1601])
def test_a_long_sum_with_a_small_result(queue, length):
    a, out = normal(2, 3, length), np.empty((2, 3, 3), "f")
    assert linalg.matmul(a, a.mT, out, queue=queue) is out
    assert_like(out, a @ a.mT, 2e-4)


@pytest.mark.parametrize("dtype", ["f", "F", "i"])
def test_many_matrices_in_columns_times_vectors(queue, dtype):
    random = np.random.default_rng(0)
    for count in (1100, 1111):
        a, x = (random.integers(-9, 9, (count, 30, n)).astype(dtype) for n in (7, 1))
        ours = [xp.asarray(each, device=queue) for each in (a, x)]
        np.testing.assert_array_equal(np.asarray(ours[0].mT @ ours[1]), a.mT @ x)
        np.testing.assert_array_equal(np.asarray(ours[1].mT @ ours[0]), x.mT @ a)
