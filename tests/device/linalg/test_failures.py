"""Errors, and the status of each matrix."""

import pickle

import numpy as np
import pyopencl.array as cl_array
import pytest
import scipy.sparse

import clsize
from clsize import linalg
from clsize.compute import functions


def ones(*shape, dtype=np.float32):
    return np.broadcast_to(np.ones((), dtype), shape)


def damaged(**parts):
    matrix = scipy.sparse.csr_array(np.eye(3))
    for name, values in parts.items():
        getattr(matrix, name)[:] = values
    return matrix


REFUSED = [
    (lambda: linalg.inv(ones(3)), np.linalg.LinAlgError, r"shape \(3,\)"),
    (lambda: linalg.inv(damaged()), np.linalg.LinAlgError, "is a csr_array"),
    (lambda: linalg.det(ones(5, 3, 4)), np.linalg.LinAlgError, "must be equal"),
    (lambda: linalg.inv(ones(3, 3, dtype=np.clongdouble)), TypeError, "a has type complex"),
    (lambda: linalg.eigh(ones(3, 3, dtype=np.float16)), TypeError, "float16"),
    (lambda: linalg.qr([["a"]]), TypeError, "float32 and float64"),
    (lambda: linalg.inv([[1, 2], [3]]), ValueError, "a is not an array"),
    (lambda: linalg.inv(ones(257, 257)), ValueError, "order of 256"),
    (lambda: linalg.qr(ones(70_000, 2)), ValueError, "65,536 rows"),
    (lambda: linalg.qr(ones(3000, 2), "complete"), ValueError, "Q is 3000 x 3000"),
    (lambda: linalg.qr(ones(3, 2), "economic"), ValueError, "unknown mode"),
    (lambda: linalg.solve(ones(9, 3, 3), ones(9, 3)), ValueError, r"b\[..., None\]"),
    (lambda: linalg.solve(ones(9, 3, 3), ones(8, 3, 1)), ValueError, "do not broadcast"),
    (lambda: linalg.solve(ones(3, 3), 1.0), ValueError, "single number"),
    (lambda: linalg.eigh(ones(3, 3), "X"), ValueError, "UPLO"),
    (lambda: linalg.solve_triangular(ones(3, 3), ones(3), "X"), ValueError, "trans"),
    (lambda: linalg.lu_solve(ones(3, 3), ones(3)), TypeError, "pair"),
    (lambda: linalg.lu_solve((ones(3, 3), ones(3)), ones(3)), TypeError, "integers"),
    (lambda: linalg.lu_solve((ones(3, 3), [0, 1]), ones(3)), ValueError, "each row"),
    (lambda: linalg.lstsq(ones(257, 300), ones(257)), ValueError, "a is 257 x 300"),
    (lambda: linalg.svd(ones(2, 3000)), ValueError, "Vh is 3000 x 3000"),
    (lambda: linalg.svd(ones(2, 3), hermitian=True), np.linalg.LinAlgError, "axes of a must"),
    (lambda: linalg.pinv(ones(2, 3), 0.1, rtol=0.1), ValueError, "rcond or rtol"),
    (lambda: linalg.pinv(ones(2, 3), "small"), TypeError, "rcond must be a real"),
    (lambda: linalg.pinv(ones(5, 2, 3), ones(4)), ValueError, r"rcond has \(4,\)"),
    (lambda: linalg.matrix_rank(ones(2, 3), 1, rtol=1), ValueError, "tol or rtol"),
    (lambda: linalg.matrix_rank(ones(2, 3), np.nan), ValueError, "tol must not be NaN"),
    (lambda: linalg.cond(ones(2, 3), 1), np.linalg.LinAlgError, "axes of x must"),
    (lambda: linalg.cond(ones(2, 2), 3), ValueError, "unknown matrix norm 3"),
    (lambda: linalg.eig(ones(300, 300)), ValueError, "a is 300 x 300"),
    (lambda: linalg.expm(ones(2, 3)), np.linalg.LinAlgError, "axes of A must"),
    (lambda: linalg.matrix_power(ones(2, 2), 0.5), TypeError, "exponent must be"),
    (lambda: linalg.lstsq(ones(3, 2), ones(3), np.nan), ValueError, "rcond"),
    (lambda: linalg.matmul(ones(2, 3), ones(4, 2)), ValueError, "3 and 4"),
    (lambda: linalg.matmul(ones(2, 2), ones(2, 2), np.empty(4)), ValueError, "out has shape"),
    (lambda: linalg.matmul(ones(2), ones(2, 2), np.empty(2, int)), TypeError, "out has type"),
    (lambda: linalg.matmul(ones(2), ones(2, 2), np.empty(2, "e")), TypeError, "out is float16"),
    (lambda: linalg.cho_solve((ones(2, 3, 3), [True, False]), ones(3)), ValueError, "all lower"),
    (lambda: linalg.norm(ones(2, 2), axis=1.0), TypeError, "axis must be"),
    (lambda: linalg.norm(ones(2, 2, 2), "fro"), ValueError, r"axis=\(-2, -1\)"),
    (lambda: linalg.norm(ones(2, 2), 3), ValueError, "unknown matrix norm"),
    (lambda: linalg.norm(ones(2), "fro"), ValueError, "must be a number"),
    (lambda: linalg.norm(ones(2, 0), -np.inf, 1), ValueError, "empty"),
    (lambda: linalg.trace(ones(2, 2), offset=0.5), TypeError, "offset"),
    (lambda: linalg.solve_tridiagonal(*[ones(4)] * 4), ValueError, "lower must be 3"),
    (lambda: linalg.sparse_matvec(ones(3, 3), ones(3)), TypeError, "SciPy"),
    (lambda: linalg.sparse_matvec(damaged(), ones(3, 2)), ValueError, "3 columns"),
    (lambda: linalg.sparse_matvec(damaged(indices=3), ones(3)), ValueError, "outside 0 to 2"),
    (lambda: linalg.CsrMatrix(damaged(indptr=[0, 2, 1, 3])), ValueError, "indptr"),
    (lambda: linalg.inv(ones(3, 3), strategy="best"), ValueError, "unknown strategy"),
    (lambda: linalg.inv(ones(3, 3), queue="gpu"), TypeError, "queue must be"),
    (lambda: linalg.inv(ones(1 << 40, 3, 3)), MemoryError, "in one buffer"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSED, ids=[row[2] for row in REFUSED])
def test_bad_input_is_named_before_any_launch(call, kind, message, monkeypatch):
    monkeypatch.setattr(functions, "launch", lambda *args: pytest.fail("a kernel was launched"))
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, clsize.Error)


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize(
    ("function", "bad", "message"),
    [
        (linalg.inv, 0, "is singular: pivot 0 is zero"),
        (linalg.lu_factor, 41, "is singular: pivot 1 is zero"),
        (linalg.cholesky, -1, "is not positive definite"),
        (linalg.eigh, np.nan, "did not converge"),
        (linalg.svd, np.inf, "did not converge"),
        (linalg.eig, np.nan, "did not converge"),
        (linalg.matrix_rank, np.nan, "did not converge"),
        (linalg.cond, np.nan, "did not converge"),
    ],
)
def test_the_first_bad_matrix_is_named(queue, function, bad, message, on_device):
    a = np.tile(np.eye(3, dtype=np.float32), (4, 50, 1, 1))
    a[2, 31] = a[3, 0] = bad
    a = cl_array.to_device(queue, a) if on_device else a
    with pytest.raises(np.linalg.LinAlgError, match=rf"index \(2, 31\) {message}") as caught:
        function(a, queue=queue)
    error = pickle.loads(pickle.dumps(caught.value))
    assert "2 of 200 failed" in str(error)
    assert error.index == (2, 31)
    assert np.argwhere(error.status).tolist() == [[2, 31], [3, 0]]
    function(a[:2], queue=queue)  # and the failure is forgotten


def test_a_lone_matrix_has_no_index(queue):
    with pytest.raises(linalg.LinAlgError, match=r"^the matrix is singular: pivot 1 is zero$"):
        linalg.inv(ones(3, 3), queue=queue)
    assert linalg.inv(ones(3, 3), return_status=True, queue=queue)[1] == 2
    assert type(linalg.inv(ones(0, 0), return_status=True, queue=queue)[1]) is np.int32


@pytest.mark.parametrize("on_device", [False, True])
def test_a_pivot_that_is_no_row_is_not_wrapped_into_one(queue, on_device):
    piv = np.int64([[0, 1, 2], [2**32, 1, 2]])
    piv = cl_array.to_device(queue, piv) if on_device else piv
    with pytest.raises(linalg.LinAlgError, match="index 1 has pivot indices that are not rows"):
        linalg.lu_solve((np.eye(3, dtype=np.float32), piv), ones(3).copy(), queue=queue)


def test_rcond_decides_the_rank(queue):
    a, b = np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 1e-9], [0] * 3, [0] * 3]), ones(5).copy()
    np.testing.assert_allclose(linalg.lstsq(a, b, 1e-6, queue=queue).solution, [1, 1, 0], 1e-6)
    np.testing.assert_allclose(linalg.lstsq(a, b, queue=queue).solution, [1, 1, 1e9], 1e-6)


@pytest.mark.parametrize("n", [3, 21])
@pytest.mark.parametrize(
    "function", [linalg.inv, linalg.eigh, linalg.cholesky, linalg.svd, linalg.eig]
)
def test_neighbours_do_not_change_a_result(queue, function, n):
    rng = np.random.default_rng(n)
    a = rng.standard_normal((40, n, n), np.float32) + 3 * n * np.eye(n, dtype=np.float32)
    noisy = a.copy()
    noisy[::2] = rng.integers(0, 2**32, (20, n, n), np.uint32).view(np.float32)
    noisy[::4, 0, 0] = np.nan
    alone, among = (function(x, return_status=True, queue=queue) for x in (a, noisy))
    assert not among[1][1::2].any()
    results = [x if isinstance(x, tuple) else (x,) for x, _ in (alone, among)]
    for first, second in zip(*results, strict=True):
        np.testing.assert_array_equal(first[1::2], second[1::2])
