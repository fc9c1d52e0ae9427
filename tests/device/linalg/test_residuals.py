"""Every kernel, as planned for the device at hand."""

import numpy as np
import pytest
from residuals import CHECKS
from rig import Rig
from sweeps import exhaustive, sampled

import clsize
from clsize.device.description import quirks_of
from clsize.model import Quirk

LARGE = {"cholesky": 128, "solve": 128, "inv": 67, "qr": 128, "svd": 64, "matmul": 128}
CONJUGATING = {
    "solve_triangular": {"trans": 2},
    "lu_solve": {"trans": 2},
    "cho_solve": {"upper": True},
    "svd": {"m": 3, "full": True},
}
OTHER_SHAPES = [
    ("solve_triangular", 9, {"lower": False}),
    ("qr", 3, {"m": 9, "mode": "complete"}),
    ("lstsq", 9, {"m": 4}),
    ("matmul", 7, {"m": 2, "k": 13}),
    ("matmul", 301, {"m": 295, "k": 263}),
    ("matmul", 3, {"m": 101}),
    ("matmul", 96, {"m": 2, "k": 3}),
    ("matrix_transpose", 70, {"m": 45}),
    ("sparse_matvec", 70, {"density": 0.002}),
    *exhaustive(
        ("solve", 3, {"columns": 23}),
        ("solve_triangular", 3, {"trans": 1, "unit": True}),
        ("lu_solve", 9, {"trans": 1}),
        ("qr", 9, {"m": 4}),
        ("lstsq", 3, {"m": 1000, "columns": 8}),
    ),
]
MAIN = ("cholesky", "solve", "matmul", "eigh", "svd", "eig", "expm")


@pytest.mark.parametrize("name", sampled(CHECKS, *MAIN, "inv", "lu_factor", "det", "slogdet"))
def test_float32_unrolled(queue, name):
    CHECKS[name](Rig(queue), 3)


@pytest.mark.parametrize("name", sampled(CHECKS, *MAIN, "inv", "qr", "cho_solve", "lu_solve"))
def test_float32_with_a_part_panel_tile_and_strip(queue, name):
    CHECKS[name](Rig(queue), 21)


@pytest.mark.parametrize("name", sampled([*MAIN, "slogdet"], "solve", "matmul", "svd"))
def test_float64(double_queue, name):
    CHECKS[name](Rig(double_queue, np.float64), 10)


@pytest.mark.parametrize("name", sampled(CHECKS, *MAIN, "lu_solve", "slogdet"))
def test_complex64(queue, name):
    CHECKS[name](Rig(queue, np.complex64), 5, **CONJUGATING.get(name, {}))


@pytest.mark.parametrize("name", ["matmul", *exhaustive("solve", "eigh")])
def test_complex128(double_queue, name):
    CHECKS[name](Rig(double_queue, np.complex128), 18)


@pytest.mark.parametrize("name", ["cholesky", "solve", "eigh", *exhaustive("lstsq", "eig")])
def test_order_one(queue, name):
    CHECKS[name](Rig(queue), 1)


@pytest.mark.parametrize("name", sampled(LARGE, "cholesky", "matmul"))
def test_large_orders(queue, name):
    CHECKS[name](Rig(queue, count=13), LARGE[name])


def test_llvmpipe_refuses_what_it_would_cut_short(queue):
    if Quirk.ENDS_LONG_LOOPS not in quirks_of(queue.device):
        pytest.skip("only llvmpipe limits loops")
    with pytest.raises(clsize.Error, match="too large for llvmpipe"):
        clsize.linalg.qr(np.eye(200, dtype=np.float32), queue=queue)


@pytest.mark.parametrize(("name", "n", "options"), OTHER_SHAPES, ids=str)
def test_other_shapes(queue, name, n, options):
    CHECKS[name](Rig(queue, count=11), n, **options)


@pytest.mark.parametrize("name", ["solve", "matmul", "solve_tridiagonal", "sparse_matvec"])
def test_a_batch_that_takes_each_worker_several_rounds(queue, name):
    CHECKS[name](Rig(queue, count=1001), 3)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("n", "dtype"),
    [(n, np.float32) for n in (1, 2, 5, 7, 8, 16, 17, 33, 127, 256)]
    + [(n, np.float64) for n in (4, 32, 100)]
    + [(n, np.complex64) for n in (1, 3, 16, 70)]
    + [(n, np.complex128) for n in (2, 9)],
)
@pytest.mark.parametrize("name", CHECKS)
def test_every_band_of_sizes(double_queue, name, n, dtype):
    CHECKS[name](Rig(double_queue, dtype, count=67 if n < 64 else 13), n)


def test_a_tall_column_is_summed_without_drift(queue):
    """Term by term, the first entry of R would be 2.5e-4 out."""
    if Quirk.ENDS_LONG_LOOPS in quirks_of(queue.device):
        pytest.skip("llvmpipe cuts such long loops short")
    r = clsize.linalg.qr(np.full((65_536, 2), 0.1, np.float32), "r", queue=queue)
    np.testing.assert_allclose(r[0], -25.6, 2e-5)
