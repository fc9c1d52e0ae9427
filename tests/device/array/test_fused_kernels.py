"""Each kind of fused kernel against NumPy, in a CPU's form and a GPU's.

test_oclgrind.py runs this file too.
"""

from functools import partial

import numpy as np
import pytest

import clsize.array as xp

N = 77  # which leaves some lanes empty


def chain(xp, x, y):
    z = xp.where(x > 0, xp.exp(x / 9) * y, xp.sqrt(abs(x)))
    return xp.concatenate([z[:, ::-1], x[:, :2]], 1), (x * y).astype(xp.int16)


def stencil(xp, u):
    for _ in range(12):
        u[1:-1, 1:] = (u[2:, 1:] + u[:-2, 1:] + u[1:-1, :-1]) / 3
    return u + xp.roll(u, 1, 0) * xp.roll(u, -2, 1)


def lookup(xp, x, table):
    return table[x.astype(xp.int32)] * x + xp.arange(3, dtype="f", device=x.device)


def rows(xp, x):
    e = xp.exp(x - x.max(1, keepdims=True))
    spread = x.std(1) + xp.linalg.norm(x, axis=1) + x.cumsum(1)[:, 2]
    return e / e.sum(1, keepdims=True), spread, abs(x).argmin(1)


def batch_sums(xp, x, w):
    return (x * w).sum(0), (w * x).T @ x, (x * x).max()


def solves(xp, a, b):
    p = a @ a.mT + 99 * xp.eye(3, dtype="f", device=a.device)
    return xp.linalg.solve(p, b) + xp.linalg.cholesky(p) @ b, xp.linalg.det(p / 99)


def complex_inverse(xp, a, b):
    z = a + 1j * b
    p = xp.einsum("bij,bkj->bik", z, z.conj()) + 99 * xp.eye(2, dtype="f", device=a.device)
    return (xp.linalg.inv(p) @ z).imag


def spectra(xp, a):
    values, vectors = xp.linalg.eigh(a + a.mT)
    return (vectors * values[:, None]) @ vectors.mT, xp.linalg.svdvals(a + 1)


def time_steps(xp, x, forces):
    v = xp.zeros_like(x)
    for k, force in enumerate(forces):
        v = v * 0.5 + force * (1 / (k + 1)) - x / 8
        x = x + v
    return x, v


def sweeps(xp, a, d):
    for k in range(1, 20):
        d[:, k] -= a[:, k] / 20 * d[:, k - 1]
    for k in range(18, -1, -1):
        d[:, k] = (d[:, k] - d[:, k + 1]) / 2
    return d


CASES = {
    chain: [(N, 5), (5,)],
    stencil: [(N, 70)],
    lookup: [(N, 3), (10,)],
    rows: [(N, 6)],
    batch_sums: [(9 * N, 3), (9 * N, 1)],
    solves: [(N, 3, 3), (N, 3, 2)],
    complex_inverse: [(N, 2, 2), (N, 2, 2)],
    spectra: [(N, 2, 2)],
    time_steps: [(N, 2), (15, N, 2)],
    sweeps: [(N, 20), (N, 20)],
}


@pytest.fixture(scope="module", params=["default", "gpu"])
def form(request, variant):
    return variant(request.param)


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_it_is_fused_and_agrees_with_numpy(form, function):
    inputs, jitted = [form.data(shape) for shape in CASES[function]], xp.jit(partial(function, xp))

    def run(namespace, *arrays):
        return jitted(*arrays) if namespace is xp else function(np, *arrays)

    form.agrees(run, *inputs, tolerance=1e-4)
    assert jitted.explain(*map(form.put, inputs)).fused
