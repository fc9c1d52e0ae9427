"""NumPy's shapes, types, broadcasting and views."""

import numpy as np
import pyopencl.array as cl_array
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from likeness import assert_like, dominant, normal
from numpy.testing import assert_allclose, assert_array_equal
from sweeps import exhaustive

from clsize import linalg


@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "cholesky", "eigvalsh", "qr", "svdvals"])
@pytest.mark.parametrize("shape", [(3, 3), (2, 1, 5, 3, 3), (0, 3, 3), (4, 0, 0), (0, 0)], ids=str)
def test_shapes_and_types_are_numpys(queue, name, shape):
    a = dominant(*shape)
    expected = getattr(np.linalg, name)(a)
    assert_like(getattr(linalg, name)(a, queue=queue), expected)
    assert_like(getattr(linalg, name)(cl_array.to_device(queue, a)), expected)


@pytest.mark.parametrize("mode", ["r", *exhaustive("raw")])
def test_other_modes_of_qr(queue, mode):
    a = normal(5, 4, 3)
    assert_like(linalg.qr(a, mode, queue=queue), np.linalg.qr(a, mode))


@pytest.mark.exhaustive
def test_complete_q_of_no_columns_is_the_identity(queue):
    a = normal(2, 3, 0)
    assert_like(linalg.qr(a, "complete", queue=queue), np.linalg.qr(a, "complete"))


@pytest.mark.parametrize("shapes", [((5, 3), (5,)), *exhaustive([(3, 3), (3, 2)])], ids=str)
def test_lstsq_of_one_matrix_is_numpys(queue, shapes):
    a, b = normal(*shapes[0]), normal(*shapes[1])
    assert_like(tuple(linalg.lstsq(a, b, queue=queue)), np.linalg.lstsq(a, b), 2e-4)


@pytest.mark.exhaustive
def test_upper_cholesky_reads_the_upper_triangle(queue):
    a, b = dominant(7, 3, 3), normal(7, 3, 1)
    factor = linalg.cholesky(a, upper=True, queue=queue)
    assert_like(factor, np.linalg.cholesky(a, upper=True))
    expected = np.linalg.solve(factor.mT @ factor, b)
    assert_like(linalg.cho_solve(factor, b, upper=True, queue=queue), expected)
    assert_like(linalg.cho_solve(scipy.linalg.cho_factor(a[0]), b[0], queue=queue), expected[0])


def test_cho_solve_takes_each_form_of_scipys_pair(queue):
    a, b = dominant(2, 3, 3), normal(2, 3, 1)
    factor = np.linalg.cholesky(a)
    expected = np.linalg.solve(factor @ factor.mT, b)
    for form in (
        [factor, np.array([True, True])],  # as cho_factor returns a stack's
        (factor, 1),
        [factor.mT, np.False_],
        list(factor),  # two matrices, and no pair
    ):
        assert_like(linalg.cho_solve(form, b, queue=queue), expected)


def test_lu_factors_are_scipys(queue):
    a = normal(3, 3)
    lu, piv = linalg.lu_factor(a, queue=queue)
    assert_like((lu, piv), scipy.linalg.lu_factor(a))


def test_exact_answers_are_exact(queue):
    assert_array_equal(
        linalg.cholesky(np.diag(np.float32([9, 49, 4])), queue=queue), np.diag([3, 7, 2])
    )
    assert linalg.det(np.float32([[0, 2, 0], [3, 0, 0], [0, 0, 7]]), queue=queue) == -42


def test_determinants_at_the_ends_of_the_range(queue):
    diagonals = np.float32([[1e30] * 3, [-1e30] * 3, [1e-30] * 3, [np.inf, 1, 1], [1e38, 3, 1]])
    a = np.array([np.diag(diagonal) for diagonal in diagonals])
    assert_allclose(linalg.det(a, queue=queue), [np.inf, -np.inf, 0, np.inf, 3e38], 1e-6)


def test_other_types_are_promoted_as_numpy_does(double_queue):
    a, b = (10 * dominant(5, 10, 10)).astype(np.int16), normal(5, 10, 2)
    expected = np.linalg.solve(a, b)
    assert_like(linalg.solve(a.tolist(), b.astype(">f4"), queue=double_queue), expected, 1e-12)
    assert_like(linalg.solve(cl_array.to_device(double_queue, a), b), expected, 1e-12)


def test_small_integers_times_float32_is_float32(queue):
    a, b = normal(5, 3, 3), (9 * normal(5, 3, 3)).astype(np.int8)
    assert_like(linalg.matmul(a, b, queue=queue), a @ b)


@settings(max_examples=25)
@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3), st.data())
def test_any_views_broadcast(queue, batches, data):
    def view(x):
        steps = data.draw(st.lists(st.sampled_from([-2, -1, 2]), min_size=x.ndim, max_size=x.ndim))
        padded = np.full([2 * extent for extent in x.shape], np.nan, x.dtype, order="F")
        part = padded[tuple(slice(None, None, step) for step in steps)]
        part = part[tuple(map(slice, x.shape))]
        part[...] = x
        return part

    first, second = batches.input_shapes
    a, b = dominant(*first, 2, 2), normal(*second, 2, 2)
    assert_like(linalg.matmul(view(a), view(b), queue=queue), a @ b)


def test_as_many_axes_as_numpy_allows_broadcast(queue):
    a, b = dominant(*[1] * 40, 3, 3), normal(3, 1)
    x = linalg.solve(a, b, queue=queue)
    assert x.shape == (*a.shape[:-1], 1)
    assert_like(x.reshape(3, 1), np.linalg.solve(a.reshape(3, 3), b))


@pytest.mark.exhaustive
def test_more_batch_axes_than_a_launch_walks(queue):
    a, b = dominant(2, 1, 3, 1, 2, 1, 3, 3), normal(1, 4, 1, 2, 1, 3, 3, 1)
    assert_like(linalg.solve(a, b, queue=queue), np.linalg.solve(a, b))
    a[1, 0, 2, 0, 1] = 0
    with pytest.raises(linalg.LinAlgError) as caught:
        linalg.solve(a, b, queue=queue)
    assert caught.value.index == (1, 0, 2, 0, 1, 0)


@pytest.mark.parametrize("n", [3, *exhaustive(40)])
def test_views_of_device_arrays(queue, n):
    a, b = dominant(9, n, n) / n + np.eye(n, dtype=np.float32), normal(9, n + 2, n + 1)
    on_a, on_b = cl_array.to_device(queue, a), cl_array.to_device(queue, b)
    turned, part = on_a.transpose((0, 2, 1)), on_b[::-1, 1:-1, 1:]
    assert_like(linalg.solve(turned, part), np.linalg.solve(a.mT, b[::-1, 1:-1, 1:]))
    assert_like(linalg.matmul(on_a[3], turned), a[3] @ a.mT)
    assert_like(linalg.matmul(turned, part), a.mT @ b[::-1, 1:-1, 1:])
    assert_like(linalg.inv(on_a[1:]), np.linalg.inv(a[1:]))


def test_only_a_one_dimensional_b_is_a_vector(queue):
    a = dominant(3, 3, 3)
    for b in normal(3), normal(3, 3), normal(3, 0):
        assert_like(linalg.solve(a, b, queue=queue), np.linalg.solve(a, b))


@pytest.mark.parametrize(
    "shapes",
    [
        *[
            ((3,), (3,)),
            ((3,), (5, 3, 3)),
            ((5, 3, 3), (3,)),
            ((5, 3, 0), (0, 2)),
            ((0, 3), (3, 3)),
        ],
        *[((50,), (50,)), ((50,), (3, 50, 7)), ((3, 7, 50), (50,)), ((2, 3, 5000), (5000, 2))],
    ],
    ids=str,
)
def test_matmul_of_vectors_and_of_odd_shapes(queue, shapes):
    a, b = normal(*shapes[0]), normal(*shapes[1])
    assert_like(linalg.matmul(a, b, queue=queue), a @ b, 2e-4)
    assert_like(linalg.matmul(cl_array.to_device(queue, a), b), a @ b, 2e-4)


@pytest.mark.parametrize("n", [3, 50])
def test_matvec(queue, n):
    a, x = normal(4, 1, 5, n), normal(6, n)
    assert_like(linalg.matvec(a, x, queue=queue), (a @ x[..., None])[..., 0])


def test_out_may_be_a_view_or_an_operand(queue):
    a, b = normal(5, 3, 3), dominant(5, 3, 3)
    frame = np.full((5, 5, 5), 7, np.float32)
    assert linalg.matmul(a, b, frame[:, 1:4, 1:4], queue=queue).base is frame
    assert_like(frame, np.pad(a @ b, ((0, 0), (1, 1), (1, 1)), constant_values=7))
    on_a, on_b = cl_array.to_device(queue, a), cl_array.to_device(queue, b)
    assert linalg.matmul(on_a, on_b, out=on_b) is on_b
    assert_like(on_b, a @ b)


@pytest.mark.parametrize("dtype", [bool, np.complex128])
def test_transposes_of_other_types(queue, dtype):
    x = (normal(3, 5, 2).round() * (1 + 2j)).astype(dtype)
    assert_array_equal(linalg.matrix_transpose(x, queue=queue), x.mT, strict=True)


@pytest.mark.parametrize("offset", [0, 2, -1, 9, -9])
def test_trace(queue, offset):
    x = normal(7, 4, 5)
    expected = np.linalg.trace(x, offset=offset)
    assert_like(linalg.trace(x, offset=offset, queue=queue), expected)
    assert_like(linalg.trace(cl_array.to_device(queue, x), offset=offset), expected)


@pytest.mark.parametrize(
    ("order", "axis", "keepdims"),
    [
        (None, None, False),
        *[(order, -1, False) for order in (None, 0, 1, np.inf, -np.inf, 3, -0.5)],
        *[(order, (1, 2), False) for order in ("fro", "nuc", 2, -2, 1, -np.inf)],
        *[(order, (2, 0), True) for order in (-1, np.inf)],
    ],
    ids=str,
)
def test_norm(queue, order, axis, keepdims):
    x = normal(7, 3, 3)
    x[0, 0, 0] = 0
    with np.errstate(divide="ignore"):
        expected = np.linalg.norm(x, order, axis, keepdims)
    assert_like(linalg.norm(x, order, axis, keepdims, queue=queue), expected)
    assert_like(linalg.norm(cl_array.to_device(queue, x), order, axis, keepdims), expected)


@pytest.mark.parametrize("order", [np.inf, -np.inf, "fro"])
def test_norms_keep_nan(queue, order):
    x = normal(7, 3, 3)
    x[2, 1, 1] = np.nan
    assert np.isnan(linalg.norm(x, order, (1, 2), queue=queue)).nonzero()[0].tolist() == [2]


def test_one_tridiagonal_matrix_for_many_right_sides(queue):
    n, b = 500, normal(3, 7, 500)
    beside, diagonal = np.full(n - 1, -1, np.float32), np.full(n, 3, np.float32)
    expected = np.linalg.solve(3 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1), b.mT).mT
    x = linalg.solve_tridiagonal(beside, diagonal, beside, b, queue=queue)
    assert_like(x, expected.astype(np.float32))


@pytest.mark.parametrize("form", ["csr_array", "csr_matrix", "coo_array", "csc_array"])
def test_sparse_formats(queue, form):
    dense, x = normal(9, 7) * (normal(7, 9).T > 0.5), normal(2, 5, 7)
    a = getattr(scipy.sparse, form)(dense)
    assert_like(linalg.sparse_matvec(a, x, queue=queue), x @ dense.T)
    resident = linalg.CsrMatrix(a, queue=queue)
    assert_like(linalg.sparse_matvec(resident, x), x @ dense.T)
    assert_like(linalg.sparse_matvec(resident, cl_array.to_device(queue, x)), x @ dense.T)


def test_sparse_with_repeated_unsorted_wide_indices_or_no_entries(queue):
    a = scipy.sparse.csr_array((np.float32([1, 2, 4]), [2, 0, 2], [0, 3, 3]), shape=(2, 3))
    a.indices, a.indptr = a.indices.astype(np.int64), a.indptr.astype(np.int64)
    x = np.float32([1, 10, 100])
    assert_like(linalg.sparse_matvec(a, x, queue=queue), np.float32([502, 0]))
    empty = scipy.sparse.csr_array((2, 3), dtype=np.float32)
    assert_like(linalg.sparse_matvec(linalg.CsrMatrix(empty, queue=queue), x), np.float32([0, 0]))
