"""Ranks, singularity and definiteness are decided as NumPy's float64 arithmetic decides them."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import pyopencl.array as cl_array
import pytest
from disguises import disguised
from likeness import assert_like, normal
from numpy.testing import assert_allclose, assert_array_equal
from sweeps import exhaustive

from clsize import linalg
from clsize.compute.targets import target_of

YEARS = np.arange(2020, 2025, dtype="f")
LINE = np.stack([YEARS, np.ones(5, "f")], 1)


def as_on(queue, kind):
    return disguised(queue, kind) if kind else nullcontext()


@contextmanager
def without_float64(queue):
    target = target_of(queue)
    own = target.device
    target.plan_for(replace(own, has_float64=False))
    try:
        yield
    finally:
        target.plan_for(own)


def mixed_ranks(dtype):
    """Among plain matrices: badly scaled ones, and those of rank 1 exactly and to rounding."""
    a = normal(300, 5, 2)
    a[::7] = LINE
    a[3::50, :, 1] = 2 * a[3::50, :, 0]
    a[4::50, :, 1] = a[4::50, :, 0] / 3
    return (a * (1 + 1j) if dtype == "F" else a).astype(dtype)


@pytest.mark.parametrize(("dtype", "kind"), [("f", None), ("F", None), ("f", "gpu")])
def test_fits_have_numpys_ranks(double_queue, dtype, kind):
    a, b = mixed_ranks(dtype), normal(300, 5, 1).astype(dtype)
    fits = [np.linalg.lstsq(*pair) for pair in zip(a, b, strict=True)]
    with as_on(double_queue, kind):
        found = linalg.lstsq(a, b, queue=double_queue)
        sent = [cl_array.to_device(double_queue, x) for x in (a, b)]
        unawaited = [linalg.lstsq(*sent, return_status=True) for _ in range(2)]
    assert found.rank.tolist() == [fit[2] for fit in fits]
    assert_allclose(found.solution, [fit[0] for fit in fits], 1e-4, 1e-5)
    for result, status in unawaited:
        assert_array_equal(result.solution.get(), found.solution)
        assert_array_equal(status.get(), 2 - found.rank)


def test_pinv_rank_and_cond_of_doubtful_matrices(double_queue):
    a = mixed_ranks("f")
    expected = np.linalg.pinv(a)
    errors = (
        abs(linalg.pinv(a, queue=double_queue) - expected)
        / abs(expected).max((1, 2))[:, None, None]
    )
    assert errors.max() < 1e-4
    for options in ({}, {"rtol": 1e-12}):
        found = linalg.matrix_rank(a, **options, queue=double_queue)
        assert_array_equal(found, np.linalg.matrix_rank(a, **options))
    assert_allclose(linalg.cond(a[4::50], queue=double_queue), np.linalg.cond(a[4::50]), 1e-5)


def test_a_lone_fit_that_lacks_rank_has_no_residuals_on_the_device_either(queue):
    a = cl_array.to_device(queue, LINE[:, [1, 1]].copy())
    for _ in range(2):
        assert linalg.lstsq(a, YEARS).residuals.shape == (0,)


@pytest.mark.parametrize(
    ("n", "kind"), [(3, None), (9, "nvidia"), *exhaustive((3, "gpu"), (21, None), (21, "gpu"))]
)
def test_singular_only_in_float32_is_solved(double_queue, n, kind):
    a, b = np.tile(np.eye(n, dtype="f"), (40, 1, 1)), normal(40, n, 1)
    third = np.float32(1 / 3)
    a[5, :2, :2] = [[3, 1], [1, third]]  # its second pivot is 1e-8
    a[6, :2, :2] = [[7, 7], [3, np.nextafter(np.float32(3), 4)]]
    with as_on(double_queue, kind):
        assert_allclose(linalg.solve(a, b, queue=double_queue), np.linalg.solve(a, b), 1e-6)
        a[9, :2, :2] = [[1, 2], [3, 6]]
        with pytest.raises(linalg.LinAlgError, match=r"index 9 .* pivot 1 is zero; 1 of 40"):
            linalg.solve(a, b, queue=double_queue)


@pytest.mark.parametrize("dtype", "fd")
def test_proportional_rows_are_singular(double_queue, dtype):
    with pytest.raises(linalg.LinAlgError, match="singular"):
        linalg.inv(np.array([[1, 200], [3, 600]], dtype), queue=double_queue)
    assert linalg.cond(np.array([[1, 2], [3, 6]], dtype), 1, queue=double_queue) == np.inf


@pytest.mark.parametrize(
    ("n", "kind"), [(3, None), (13, "nvidia"), *exhaustive((21, None), (110, "gpu"))]
)
def test_definiteness_is_numpys(double_queue, n, kind):
    thin = normal(24, n, n - 1)
    grams = thin @ thin.mT  # rounding leaves about half of them positive definite
    definite = np.linalg.eigvalsh(grams.astype(float))[:, 0] > 0
    assert 0 < definite.sum() < len(grams)
    with as_on(double_queue, kind):
        with pytest.raises(linalg.LinAlgError) as caught:
            linalg.cholesky(grams, queue=double_queue)
        assert_array_equal(caught.value.status == 0, definite)
        found = linalg.cholesky(grams[definite], queue=double_queue)
    assert_like(found, np.linalg.cholesky(grams[definite]))


def test_without_float64_a_column_of_another_scale_is_kept_or_refused(queue):
    twice = LINE[:, [0, 0]].copy()
    with without_float64(queue):
        found = linalg.lstsq(np.stack([LINE, twice]), 3 * YEARS - 6000, queue=queue)
        assert found.rank.tolist() == [2, 1]
        assert_allclose(found.solution[0], [3, -6000], 1e-3)
        assert_allclose(found.solution[1], np.linalg.lstsq(twice, 3 * YEARS - 6000)[0], 1e-5)
        assert_allclose(linalg.pinv(LINE, queue=queue), np.linalg.pinv(LINE), 1e-3, 1e-1)
        with pytest.raises(linalg.LinAlgError, match="single precision cannot decide"):
            linalg.lstsq(np.float32([[1e8, 0, 0], [0, 1, 1], [0, 2, 2]]), YEARS[:3], queue=queue)
