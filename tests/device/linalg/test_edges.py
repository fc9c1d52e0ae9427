"""The routines that rest on others, their options, and the ends of each type's range."""

import numpy as np
import pyopencl.array as cl_array
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from likeness import assert_like, normal
from numpy.testing import assert_allclose, assert_array_equal
from sweeps import exhaustive

from clsize import linalg


@pytest.fixture(params=["host", "device"])
def placed(request, queue):
    return lambda x: cl_array.to_device(queue, x) if request.param == "device" else x


def complex_normal(*shape):
    return normal(*shape, 2).view(np.complex64)[..., 0]


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (2, 3, 0), (2, 0, 3), (0, 0)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_nothing_to_decompose(queue, placed, shape, dtype):
    a = np.zeros(shape, dtype)
    for options in ({}, {"full_matrices": False}, {"compute_uv": False}):
        assert_like(linalg.svd(placed(a), **options, queue=queue), np.linalg.svd(a, **options))
    assert_like(linalg.pinv(placed(a), queue=queue), np.linalg.pinv(a))
    nothing = np.zeros(shape[:-2], np.float32)[()]
    assert_like(linalg.matrix_rank(placed(a), queue=queue), nothing.astype(np.intp))
    if 0 in shape[-2:]:
        with pytest.raises(linalg.LinAlgError, match="no entries"):
            linalg.cond(placed(a), queue=queue)
    assert_like(linalg.svd(placed(a), return_status=True, queue=queue)[1], np.int32(nothing))
    if shape[-1] == shape[-2]:
        values, vectors = linalg.eig(placed(a), queue=queue)
        assert_like(values, np.zeros(shape[:-1], np.complex64))
        assert_like(vectors, np.zeros(shape, np.complex64))
        assert_like(linalg.expm(placed(a), queue=queue), a)
        assert_like(linalg.slogdet(placed(a), queue=queue), np.linalg.slogdet(a))
        for power in (-2, 0, 1, 3):
            assert_like(linalg.matrix_power(placed(a), power, queue=queue), a)


@pytest.mark.parametrize(
    "shapes",
    [((3, 0), (3,)), ((0, 3), (0, 2)), ((0, 0), (0,)), *exhaustive([(5, 3), (5, 0)])],
    ids=str,
)
def test_nothing_to_fit(queue, placed, shapes):
    a, b = normal(*shapes[0]), normal(*shapes[1])
    x, residuals, rank, s = np.linalg.lstsq(a, b)
    found = linalg.lstsq(placed(a), placed(b), queue=queue)
    assert_like(tuple(found), (x, residuals, np.int32(rank), s))


def test_a_degenerate_fit_gets_numpys_answer_among_the_others(queue):
    a, b = normal(4, 30, 6), normal(4, 30, 1)
    a[1, :, 2] = 0
    found = linalg.lstsq(a, b, queue=queue)
    assert found.rank.tolist() == [6, 5, 6, 6]
    assert linalg.lstsq(a, b, return_status=True, queue=queue)[1].tolist() == [0, 1, 0, 0]
    assert_like(found.solution, np.linalg.pinv(a) @ b)
    assert_like(found.residuals, ((a @ found.solution - b) ** 2).sum(1))
    assert_like(tuple(linalg.lstsq(a[1], b[1], queue=queue)), np.linalg.lstsq(a[1], b[1]))
    a[3, 0, 0] = np.nan
    with pytest.raises(linalg.LinAlgError, match=r"index 3 .* 1 of 4 failed"):
        linalg.lstsq(a, b, queue=queue)


def test_a_full_rank_fit_is_not_spoilt_by_the_scales_of_its_columns(queue):
    a, x = normal(30, 6) * np.float32(10) ** -np.arange(6, dtype="f"), 10.0 ** np.arange(6)
    assert_allclose(linalg.lstsq(a, np.float32(a @ x), queue=queue).solution, x, 1e-5)


@settings(max_examples=30)
@given(arrays(np.float32, (3, 4, 3), elements=st.integers(-2, 2)))
def test_small_whole_numbers_have_numpys_rank_and_pseudo_inverse(queue, a):
    ranks = np.linalg.matrix_rank(a.astype(float))
    assert_array_equal(linalg.matrix_rank(a, queue=queue), ranks, strict=True)
    assert_allclose(linalg.pinv(a, queue=queue), np.linalg.pinv(a.astype(float), 1e-9), 1e-3, 1e-4)


def test_tolerances(queue, placed):
    a = np.tile(np.eye(4, 3, dtype=np.float32) * np.float32([8, 2, 0.1]), (2, 1, 1))
    for options in ({"tol": 1}, {"rtol": 0.5}, {"tol": [3, 0]}, {"rtol": [[0.1], [2]]}):
        expected = np.linalg.matrix_rank(a, **options)
        assert_like(linalg.matrix_rank(placed(a), **options, queue=queue), expected)
    for options in ({"rcond": 0.1}, {"rtol": None}, {"rcond": 2}, {"rtol": [0.5, 0]}):
        assert_like(linalg.pinv(placed(a), **options, queue=queue), np.linalg.pinv(a, **options))
    for vector in np.float32([0, 0]), np.float32([0, 1e-30]):
        assert linalg.matrix_rank(vector, queue=queue) == np.linalg.matrix_rank(vector)


@pytest.mark.exhaustive
def test_hermitian_reads_the_lower_triangle(queue):
    a = complex_normal(5, 5, 5)
    u, s, vh = linalg.svd(a, hermitian=True, queue=queue)
    assert_like(s, np.linalg.svd(a, hermitian=True).S)
    inverse = linalg.pinv(a, hermitian=True, queue=queue)
    assert_like(inverse, np.linalg.pinv(a, hermitian=True), 2e-4)
    assert_allclose(u * s[:, None] @ vh @ inverse, np.tile(np.eye(5), (5, 1, 1)), atol=2e-4)


@pytest.mark.parametrize("p", [None, -2, 1, "fro"])
def test_cond(queue, placed, p):
    a = normal(6, 3, 3)
    a[1], a[2] = 0, np.diag([1, 0, 2])
    expected = np.linalg.cond(a, p)
    if p in (1, "fro"):  # for the others, NumPy raises
        a[3, 0, 0] = expected[3] = np.nan
    assert_like(linalg.cond(placed(a), p, queue=queue), expected, 2e-4)
    assert_like(linalg.cond(placed(a[0]), p, queue=queue), expected[0], 2e-4)


@pytest.mark.parametrize("power", [-3, -1, 0, 1, 2, 13])
def test_matrix_power(queue, placed, power):
    a = normal(5, 3, 3) / 8 + np.eye(3, dtype=np.float32)
    given = placed(a)
    result, status = linalg.matrix_power(given, power, return_status=True, queue=queue)
    assert_like(result, np.linalg.matrix_power(a, power))
    assert_like(status, np.zeros(5, np.int32))
    assert result is not given


def test_powers_of_integers_are_exact(queue):
    fibonacci = np.array([[1, 1], [1, 0]])
    assert linalg.matrix_power(fibonacci, 90, queue=queue)[0, 1] == 2880067194370816120


@pytest.mark.parametrize(
    ("dtype", "m", "k", "n"),
    [
        *[(np.int8, 3, 5, 7), (np.uint16, 2, 3, 1), (np.int32, 19, 300, 37), (bool, 3, 2, 5)],
        (np.int64, 1, 300, 3),
        *exhaustive((bool, 19, 300, 37), (bool, 1, 300, 3)),
    ],
)
def test_integer_products_wrap_as_numpys_do(queue, dtype, m, k, n):
    rng = np.random.default_rng(k)
    a, b = (
        rng.random(shape) < k**-0.5 if dtype is bool else rng.integers(2**62, size=shape)
        for shape in ((5, m, k), (k, n))
    )
    a, b = a.astype(dtype), b.astype(dtype)
    assert_array_equal(linalg.matmul(a, b, queue=queue), a @ b, strict=True)


@pytest.mark.exhaustive
def test_complex_conventions(queue):
    a, x = complex_normal(4, 5, 5) + 6 * np.eye(5, dtype="F"), complex_normal(4, 50)
    assert_like(linalg.cholesky(a, upper=True, queue=queue), np.linalg.cholesky(a, upper=True))
    assert_like(linalg.qr(a, "raw", queue=queue), np.linalg.qr(a, "raw"))
    assert_like(linalg.solve(a, normal(5, 2), queue=queue), np.linalg.solve(a, normal(5, 2)))
    assert_like(linalg.matvec(x, x[0], queue=queue), x @ x[0])
    for order in (None, 1, 0, 3):
        assert_like(linalg.norm(x, order, 1, queue=queue), np.linalg.norm(x, order, 1))


@pytest.mark.parametrize("length", [2, 100])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_norms_neither_overflow_nor_vanish(double_queue, dtype, length):
    limits = np.finfo(dtype)
    scales = np.array([limits.max / 8, 1e20, 1, 1e-25, limits.tiny, 0], limits.dtype)
    x = np.zeros((len(scales), length), dtype)
    x[:, 0], x[:, -1] = 3 * scales, (4j if x.dtype.kind == "c" else -4) * scales
    assert_allclose(linalg.norm(x, axis=1, queue=double_queue), 5 * scales, 4 * limits.eps)
    if length == 2 and dtype is np.float32:
        for p in (3, -2):
            expected = (3.0**p + 4.0**p) ** (1 / p) * scales
            assert_allclose(linalg.norm(x, p, 1, queue=double_queue), expected, 8 * limits.eps)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, (2, 0)], ids=str)
def test_extreme_norms_of_views(queue, placed, axis, keepdims):
    for scale in (1e30, 1e-30):
        x = normal(4, 3, 10) * np.float32(scale)
        expected = np.linalg.norm(x[:, ::-1, 1::2].astype(float), None, axis, keepdims)
        found = linalg.norm(placed(x)[:, ::-1, 1::2], None, axis, keepdims, queue=queue)
        found = found.get() if isinstance(found, cl_array.Array) else found
        assert_allclose(found, expected.astype(np.float32), 1e-6, strict=True)


def test_norms_over_more_batch_axes_than_a_launch_walks(queue):
    x = normal(2, 3, 2, 3, 2, 3, 4).T * np.float32(1e30)
    expected = np.linalg.norm(x.astype(float), axis=0)
    assert_allclose(linalg.norm(x, axis=0, queue=queue), expected, 1e-6)


def test_a_long_norm_is_rescaled_without_drift_and_keeps_an_infinity(queue):
    x = np.full((3, 10**6), 1e-25, np.float32)
    x[1, 7], x[2] = np.inf, 0
    assert_allclose(linalg.norm(x, axis=1, queue=queue), [1e-22, np.inf, 0], 1e-5)


def test_balancing_finds_the_eigenvalues_of_graded_and_triangular_matrices(queue):
    a, grades = normal(21, 21), np.float32(2) ** np.arange(0, 63, 3, dtype="f")
    order = np.random.default_rng(0).permutation(21)
    stack = np.array([a * grades / grades[:, None], np.tril(a)[order][:, order]])
    graded, triangular = linalg.eigvals(stack, queue=queue)
    assert np.abs(graded - np.linalg.eigvals(a)[:, None]).min(1).max() < 1e-4
    assert_array_equal(np.sort(triangular), np.sort(a.diagonal()))


def test_expm_keeps_slow_modes_and_is_not_overscaled(queue):
    a = np.zeros((3, 3, 3), np.float32)
    a[0] = [[-1e6, 1, 0], [0, 1, 2], [0, 0, -0.01]]
    a[1] = [[1, 1e8, 0], [0, -1, 0], [0, 0, 0]]
    a[2] = np.diag([-1e30, -60, 80])
    assert_allclose(linalg.expm(a, queue=queue), scipy.linalg.expm(a.astype(float)), 5e-5)
