"""numpy.linalg for stacks of small matrices, on any OpenCL device. See docs/linalg.md.

Operands, results, `queue`, `strategy` and errors are as in `clsize.ops`. Leading axes broadcast.

Args:
    a: Square matrices (..., n, n) of order 256 or less, unless the function says otherwise.
    b: The right-hand sides: one vector (n,), or a stack of matrices (..., n, k).
    UPLO: The triangle that is read: "L" or "U".
    return_status: Return (result, status) and neither wait nor raise for a matrix that fails. The
        status is an int32 for each matrix, 0 where all went well.
"""

from clsize.linalg.cholesky import cholesky
from clsize.linalg.conditioning import cond, matrix_rank
from clsize.linalg.csr import CsrMatrix
from clsize.linalg.eig import eig, eigvals
from clsize.linalg.eigh import eigh, eigvalsh
from clsize.linalg.errors import LinAlgError
from clsize.linalg.lstsq import lstsq, pinv
from clsize.linalg.lu import det, inv, lu_factor, slogdet, solve
from clsize.linalg.matmul import matmul, matvec
from clsize.linalg.norms import norm, trace
from clsize.linalg.powers import expm, matrix_power
from clsize.linalg.qr import qr
from clsize.linalg.sparse import sparse_matvec
from clsize.linalg.svd import svd, svdvals
from clsize.linalg.transpose import matrix_transpose
from clsize.linalg.triangular import cho_solve, lu_solve, solve_triangular
from clsize.linalg.tridiagonal import solve_tridiagonal

__all__ = [
    "CsrMatrix",
    "LinAlgError",
    "cho_solve",
    "cholesky",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "matvec",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "solve_tridiagonal",
    "sparse_matvec",
    "svd",
    "svdvals",
    "trace",
]
