"""Tridiagonal solves and CSR products on device arrays, beside SciPy on the host."""

from functools import partial

import numpy as np
import pyopencl.array as cl_array
import scipy.linalg
import scipy.sparse
from timing import interleaved, print_table

import clsize
from clsize import linalg

FLOATS = 1 << 22


def row(label, queue, ours, theirs):
    np.testing.assert_allclose(ours().get(), theirs(), atol=1e-3)
    times = interleaved({"clsize": (ours, queue.finish), "scipy": theirs}, seconds=0.5)
    cells = [f"{seconds * 1e3:.3g}" for seconds in times.values()]
    return [label, *cells, f"{times['scipy'] / times['clsize']:,.1f}"]


def tridiagonal(queue, rng, n):
    lower, diagonal, upper, b = rng.standard_normal((4, FLOATS // n, n), np.float32)
    diagonal += 8
    lower[:, -1] = upper[:, -1] = 0
    lines = [
        cl_array.to_device(queue, x.copy()) for x in (lower[:, :-1], diagonal, upper[:, :-1], b)
    ]

    def as_one_system():  # SciPy's quickest way
        bands = lower.ravel()[:-1], diagonal.ravel(), upper.ravel()[:-1]
        return scipy.linalg.lapack.sgtsv(*bands, b.ravel())[3].reshape(b.shape)

    def ours():
        return linalg.solve_tridiagonal(*lines, return_status=True)[0]

    return row(f"{len(b):,} tridiagonal systems of {n:,}", queue, ours, as_one_system)


def sparse(queue, rng, label, matrix):
    x = rng.standard_normal((FLOATS // matrix.shape[1], matrix.shape[1]), np.float32)
    columns = x.T.copy()  # SciPy's quickest layout
    resident = linalg.CsrMatrix(matrix, queue=queue), cl_array.to_device(queue, x)
    ours = partial(linalg.sparse_matvec, *resident)
    return row(f"{label} by {len(x):,} vectors", queue, ours, lambda: (matrix @ columns).T)


def main():
    queue, rng = clsize.create_queue(), np.random.default_rng(0)
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(256, 256))
    laplacian = scipy.sparse.kronsum(line, line, "csr").astype(np.float32)
    scattered = scipy.sparse.random_array(
        (4096, 4096), density=0.01, format="csr", dtype=np.float32
    )
    rows = [tridiagonal(queue, rng, n) for n in (16, 256, 4096)]
    rows.append(sparse(queue, rng, "Laplacian of a 256 x 256 grid", laplacian))
    rows.append(sparse(queue, rng, "4,096 square, 1% full,", scattered))
    print(queue.device.name, "\n")
    print_table(["problem", "clsize ms", "SciPy ms", "ratio"], rows)


if __name__ == "__main__":
    main()
