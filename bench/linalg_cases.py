"""The operations of bench/linalg.py: their inputs, their peers, and the check of each result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from clsize import linalg

DISTINCT_FLOATS = 1 << 18  # then the matrices repeat, which keeps the set-up short


def general(rng, count, n):
    return rng.standard_normal((count, n, n), np.float32)


def positive(rng, count, n):
    a = general(rng, count, n)
    return a @ a.mT + n * np.eye(n, dtype=np.float32)


def columns(rng, count, n):
    return rng.standard_normal((count, n, 1), np.float32)


def rows(rng, count, n):
    return rng.standard_normal((count, n), np.float32)


def lower(rng, count, n):
    return np.linalg.cholesky(positive(rng, count, n))


def size(x):
    return np.abs(x).reshape(len(x), -1).max(1)


def lu_error(a, lu, piv):
    a, each = a.copy(), np.arange(len(a))
    for k, row in enumerate(piv.astype(int).T):
        a[each, k], a[each, row] = a[each, row], a[each, k]
    return size((np.tril(lu, -1) + np.eye(a.shape[-1])) @ np.triu(lu) - a) / size(a)


@dataclass(frozen=True)
class Case:
    inputs: tuple[Callable, ...]
    ours: Callable
    numpy: Callable
    torch: Callable
    """Takes the torch module first. The _ex forms, like return_status, do not wait."""
    error: Callable
    """Of each matrix, from the inputs and results in float64."""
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
    "cholesky": Case(
        (positive,),
        linalg.cholesky,
        np.linalg.cholesky,
        lambda torch, a: torch.linalg.cholesky_ex(a),
        lambda a, factor: size(factor @ factor.mT - a) / size(a),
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
        lambda factor, b, x: size(factor @ factor.mT @ x - b) / size(b),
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


def make_inputs(case, count, n):
    rng = np.random.default_rng(n)
    distinct = min(count, DISTINCT_FLOATS // n**2 | 1)
    few = [make(rng, distinct, n) for make in case.inputs]
    return [np.resize(x, (count, *x.shape[1:])) for x in few]
