"""The operations of bench/linalg.py: their inputs, their peers, and the check of each result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from clsize import linalg

DISTINCT_FLOATS = 1 << 18  # then the matrices repeat, which keeps the set-up short


def adjoint(a):
    return a.conj().mT


def general(normal, count, n):
    return normal(count, n, n)


def positive(normal, count, n):
    a = normal(count, n, n)
    return a @ adjoint(a) + n * np.eye(n)


def columns(normal, count, n):
    return normal(count, n, 1)


def rows(normal, count, n):
    return normal(count, n)


def lower(normal, count, n):
    return np.linalg.cholesky(positive(normal, count, n))


def tall(normal, count, n):
    return normal(count, 2 * n, n)


def thin(normal, count, n):
    return normal(count, 4 * n, n)


def size(x):
    return np.abs(x).reshape(len(x), -1).max(1)


def lu_error(a, lu, piv):
    a, each = a.copy(), np.arange(len(a))
    for k, row in enumerate(piv.real.astype(int).T):
        a[each, k], a[each, row] = a[each, row], a[each, k]
    return size((np.tril(lu, -1) + np.eye(a.shape[-1])) @ np.triu(lu) - a) / size(a)


def svd_error(a, u, s, vh):
    one = np.eye(a.shape[-1])
    skew = size(adjoint(u) @ u - one) + size(vh @ adjoint(vh) - one)
    return size(u * s[:, None] @ vh - a) / size(a) + skew


@dataclass(frozen=True)
class Case:
    inputs: tuple[Callable, ...]
    ours: Callable
    numpy: Callable
    torch: Callable
    """Takes the torch module first. The _ex forms, like return_status, do not wait."""
    error: Callable
    """Of each matrix, from the inputs and results in double precision."""
    has_status: bool = True


CASES = {
    "matmul": Case(
        (general, general),
        linalg.matmul,
        np.matmul,
        lambda torch, a, b: a @ b,
        lambda a, b, c: size(a @ b - c) / size(a) / size(b),
        has_status=False,
    ),
    "gram": Case(
        (thin,),
        lambda a, **options: linalg.matmul(a.transpose((0, 2, 1)), a, **options),
        lambda a: a.mT @ a,
        lambda torch, a: a.mT @ a,
        lambda a, c: size(a.mT @ a - c) / size(c),
        has_status=False,
    ),
    "cholesky": Case(
        (positive,),
        linalg.cholesky,
        np.linalg.cholesky,
        lambda torch, a: torch.linalg.cholesky_ex(a),
        lambda a, factor: size(factor @ adjoint(factor) - a) / size(a),
    ),
    "solve": Case(
        (general, columns),
        linalg.solve,
        np.linalg.solve,
        lambda torch, a, b: torch.linalg.solve_ex(a, b),
        lambda a, b, x: size(a @ x - b) / size(a) / size(x),
    ),
    "inv": Case(
        (general,),
        linalg.inv,
        np.linalg.inv,
        lambda torch, a: torch.linalg.inv_ex(a),
        lambda a, x: size(a @ x - np.eye(a.shape[-1])) / size(a) / size(x),
    ),
    "eigh": Case(
        (positive,),
        linalg.eigh,
        np.linalg.eigh,
        lambda torch, a: torch.linalg.eigh(a),
        lambda a, values, vectors: size(a @ vectors - vectors * values[:, None]) / size(a),
    ),
    "svd": Case(
        (general,),
        linalg.svd,
        np.linalg.svd,
        lambda torch, a: torch.linalg.svd(a),
        svd_error,
    ),
    "eig": Case(
        (general,),
        linalg.eig,
        np.linalg.eig,
        lambda torch, a: torch.linalg.eig(a),
        lambda a, w, v: size(a @ v - v * w[:, None]) / size(a) / size(v),
    ),
    "expm": Case(
        (general,),
        linalg.expm,
        scipy.linalg.expm,
        lambda torch, a: torch.linalg.matrix_exp(a),
        lambda a, x: size(scipy.linalg.expm(a) - x) / size(x) / (1 + size(a)) ** 2,
        has_status=False,
    ),
    "svdvals": Case(
        (general,),
        linalg.svdvals,
        np.linalg.svdvals,
        lambda torch, a: torch.linalg.svdvals(a),
        lambda a, values: size(np.linalg.svdvals(a) - values) / size(a),
    ),
    "pinv": Case(
        (tall,),
        linalg.pinv,
        np.linalg.pinv,
        lambda torch, a: torch.linalg.pinv(a),
        lambda a, x: size(x @ a - np.eye(a.shape[-1])) / size(a) / size(x),
    ),
    "lu_factor": Case(
        (general,),
        linalg.lu_factor,
        scipy.linalg.lu_factor,
        lambda torch, a: torch.linalg.lu_factor_ex(a),
        lu_error,
    ),
    "qr": Case(
        (general,),
        linalg.qr,
        np.linalg.qr,
        lambda torch, a: torch.linalg.qr(a),
        lambda a, q, r: size(q @ r - a) / size(a),
        has_status=False,
    ),
    "eigvalsh": Case(
        (positive,),
        linalg.eigvalsh,
        np.linalg.eigvalsh,
        lambda torch, a: torch.linalg.eigvalsh(a),
        lambda a, values: size(np.linalg.eigvalsh(a) - values) / size(a),
    ),
    "slogdet": Case(
        (general,),
        linalg.slogdet,
        np.linalg.slogdet,
        lambda torch, a: torch.linalg.slogdet(a),
        lambda a, sign, log: np.abs(np.linalg.slogdet(a)[1] - log) / np.linalg.cond(a),
        has_status=False,
    ),
    "cho_solve": Case(
        (lower, columns),
        linalg.cho_solve,
        lambda factor, b: scipy.linalg.cho_solve((factor, True), b),
        lambda torch, factor, b: torch.cholesky_solve(b, factor),
        lambda factor, b, x: size(factor @ adjoint(factor) @ x - b) / size(b),
    ),
    "matvec": Case(
        (general, rows),
        linalg.matvec,
        lambda a, x: a @ x[..., None],
        lambda torch, a, x: a @ x[..., None],
        lambda a, x, y: size((a @ x[..., None])[..., 0] - y) / size(a) / size(x),
        has_status=False,
    ),
    "transpose": Case(
        (general,),
        linalg.matrix_transpose,
        lambda a: a.mT.copy(),
        lambda torch, a: a.mT.contiguous(),
        lambda a, b: size(a.mT - b),
        has_status=False,
    ),
}


def distinct_inputs(case, count, n, dtype=np.float32):
    """The first matrices of a batch of `count`, which are repeated to fill it."""
    rng = np.random.default_rng(n)

    def normal(*shape):
        real = rng.standard_normal(shape)
        return real + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else real

    distinct = min(count, DISTINCT_FLOATS // n**2 | 1)
    return [make(normal, distinct, n).astype(dtype) for make in case.inputs]
