"""The kernels of other devices, and group sizes that no device would ask for."""

import numpy as np
import pytest
from disguises import disguised
from residuals import CHECKS
from rig import Rig
from sweeps import exhaustive, sampled

import clsize.array as xp
from clsize import linalg
from clsize.device.description import quirks_of
from clsize.linalg import product_plans
from clsize.model import Quirk

IN_REGISTERS = [
    *[("cholesky", 13), ("inv", 12), ("lu_factor", 9)],
    *exhaustive(("solve", 9), ("slogdet", 9)),
]
ON_ANY_GPU = [
    *[(name, 3) for name in ("solve", "svd", "matmul", "matrix_transpose")],
    *[(name, 19) for name in ("cholesky", "solve", "eigh")],
    *[("matmul", 36), ("solve_tridiagonal", 21), ("eigvals", 9), ("expm", 13)],
    *[("sparse_matvec", 9), ("sparse_matvec", 50)],
    *exhaustive(("eigh", 3), ("svdvals", 10), ("solve", 112)),
    *exhaustive(("lu_solve", 19), ("qr", 19), ("matmul", 19)),
]


@pytest.mark.parametrize(("name", "n"), IN_REGISTERS)
def test_rows_in_registers(queue, name, n):
    with disguised(queue, "nvidia"):
        CHECKS[name](Rig(queue), n)


@pytest.mark.parametrize(("name", "n"), ON_ANY_GPU)
def test_gpu_kernels(queue, name, n):
    with disguised(queue, "gpu"):
        CHECKS[name](Rig(queue, count=13 if n > 3 else 131), n)


@pytest.mark.parametrize(
    ("name", "n", "dtype"),
    [
        *[("solve", 9, np.complex64), ("matmul", 44, np.float64), ("cholesky", 77, np.float64)],
        *exhaustive(("cholesky", 9, np.complex64), ("matmul", 9, np.complex64)),
        *exhaustive(("matmul", 170, np.float32), ("cholesky", 201, np.float64)),
    ],
)
def test_more_kernels_of_nvidia(double_queue, name, n, dtype):
    with disguised(double_queue, "nvidia"):
        CHECKS[name](Rig(double_queue, dtype, count=13), n)


@pytest.mark.parametrize(("m", "k", "n"), [(3, 50, 5), *exhaustive((16, 128, 16), (2, 127, 24))])
@pytest.mark.parametrize("kind", ["gpu", 32])
def test_thin_products(queue, kind, m, k, n):
    with disguised(queue, kind):
        CHECKS["matmul"](Rig(queue, count=1031), n, m, k)


@pytest.mark.parametrize(("k", "n", "dtype"), [(601 * 101, 3, "f"), (640 * 64, 16, "D")])
def test_a_long_sum_is_cut_into_thin_products(double_queue, k, n, dtype, monkeypatch):
    monkeypatch.delattr(product_plans, "_plan_tiles")  # no piece may be too long to stage
    a = np.random.default_rng(k).integers(-9, 10, (2, k, n)).astype(dtype)
    with disguised(double_queue, "gpu"):
        x = xp.asarray(a, device=double_queue)
        np.testing.assert_array_equal(np.asarray(x.mT @ x), a.mT @ a, strict=True)


@pytest.mark.parametrize("n", [3, *exhaustive(30)])
def test_gpu_products_of_integers(queue, n):
    a = np.random.default_rng(n).integers(-128, 128, (5, n, n), np.int8)
    with disguised(queue, "gpu"):
        np.testing.assert_array_equal(linalg.matmul(a, a.mT, queue=queue), a @ a.mT, strict=True)


@pytest.mark.parametrize(
    ("kind", "name"), [(16, "solve"), *exhaustive((32, "eigh"), (32, "matmul"))]
)
def test_other_vector_widths(queue, kind, name):
    if Quirk.ENDS_LONG_LOOPS in quirks_of(queue.device):
        pytest.skip("llvmpipe is never given vector kernels, and is too slow on the widest")
    with disguised(queue, kind):
        CHECKS[name](Rig(queue), 21)


@pytest.mark.parametrize(
    ("kind", "n", "dtype"), [(16, 3, "d"), (32, 5, "F"), *exhaustive((16, 7, "D"), (64, 3, "f"))]
)
def test_copies_in_runs_of_unaligned_and_transposed_stacks(double_queue, kind, n, dtype):
    rig = Rig(double_queue, dtype)
    a = rig.normal(n, n) + 2 * n * np.eye(n, dtype=dtype)
    unaligned = np.append(a[0, 0, :1], a)[1:].reshape(a.shape)
    with disguised(double_queue, kind):
        found = linalg.solve(unaligned.mT, unaligned, queue=double_queue)
    np.testing.assert_allclose(found, np.linalg.solve(a.mT, a), atol=30 * rig.epsilon)


@pytest.mark.parametrize("largest", [1, 12])
@pytest.mark.parametrize(
    "name", sampled(["solve", "matmul", "matrix_transpose"], "matrix_transpose")
)
def test_tiny_groups(queue, name, largest):
    with disguised(queue, "nvidia", largest):
        CHECKS[name](Rig(queue), 18)


@pytest.mark.parametrize(
    ("strategy", "name"),
    [
        ("batchlas", "solve_tridiagonal"),
        *exhaustive(("rusticl", "cholesky"), ("vkml", "matmul")),
        (lambda limits, size: (min(5, limits.max_work_group_size),), "sparse_matvec"),
    ],
    ids=["batchlas", "rusticl", "vkml", "own"],
)
def test_named_rules(queue, strategy, name):
    CHECKS[name](Rig(queue, count=45, strategy=strategy), 21)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("kind", "largest", "n", "dtype"),
    [
        ("nvidia", 256, 10, np.float64),
        ("gpu", 12, 35, np.float32),
        ("gpu", 1, 6, np.float32),
        (64, 3, 35, np.float64),
        ("nvidia", 256, 13, np.complex64),
        ("gpu", 256, 3, np.complex128),
    ],
)
@pytest.mark.parametrize("name", CHECKS)
def test_everything_in_disguise(double_queue, name, n, kind, largest, dtype):
    with disguised(double_queue, kind, largest):
        CHECKS[name](Rig(double_queue, dtype), n)
