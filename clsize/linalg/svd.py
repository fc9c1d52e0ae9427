"""The singular value decomposition."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.blueprints import Options, Routine
from clsize.linalg.errors import unconverged
from clsize.linalg.factor_plans import Factorisation, spare_matrix, square_order
from clsize.linalg.layouts import transposed
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import check_size, factorisable, square_matrices, working_type
from clsize.planning.strategies import Strategy


def decomposition_words(n: int) -> int:
    """SVD_WORDS in kernels/linalg/bidiagonal.h."""
    return 6 * n + spare_matrix(n, n)


SVD = Factorisation(
    "svd",
    failure=unconverged,
    file="svd",
    family="svd",
    workspace=lambda m, n, k: (m, k, decomposition_words(n)),
    order=lambda m, n, k: square_order(m, k),
    is_blocked=False,
    turns_per_product=4,
    sweeps=8,
)
SVDVALS = replace(
    SVD, kernel="svdvals", family="reflection", workspace=lambda m, n, k: (m, n, 2 * n)
)
SVDVALS_FOR_RANK = replace(SVDVALS, doubts="fF", redoes_without_waiting=True)


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    return_status: bool = False,
    queue: Queue = None,
    strategy: Strategy | None = None,
) -> Any:
    """The factorisation a = U diag(S) Vh of each matrix.

    Args:
        a: Matrices (..., m, n) of any rank, whose shorter side is 256 or less.
        full_matrices: Make U and Vh square. Otherwise U has min(m, n) columns, and Vh as many rows.
        compute_uv: Return the vectors too, rather than S alone.
        hermitian: The matrices are symmetric or Hermitian. Only their lower triangles are read.

    Returns:
        (U, S, Vh). S is real and descending. U and Vh are orthonormal at any rank.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _svd(
        full_matrices, compute_uv, hermitian, return_status, a, queue=queue, strategy=strategy
    )


def svdvals(
    x: Any, /, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The singular values of each matrix, descending.

    Args:
        x: Matrices (..., m, n), whose shorter side is 256 or less.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return _svdvals(return_status, x, queue=queue, strategy=strategy)


@traced("linalg.svd", options=4)
def _svd(is_full: bool, compute_uv: bool, hermitian: bool, return_status: bool, a: Value) -> Any:
    options = svd_options(a, "a", hermitian)
    if not compute_uv:
        return singular_values(SVDVALS, a, options, return_status)
    (rows, columns), (n, m) = a.shape[-2:], sorted(a.shape[-2:])
    k = m if is_full else n
    check_size(m, k, "U" if rows == m else "Vh", whole=True)
    batch = Batch(SVD, return_status, a=a)
    if not n:
        u, vh = (
            batch.identities(side) if side == k else batch.filled(0, *shape)
            for side, shape in ((rows, (rows, 0)), (columns, (0, columns)))
        )
        return batch.outcome(SVDResult(u, batch.filled(0, 0, dtype=batch.real), vh))
    # The kernel takes tall matrices. Transposing a wide one swaps and transposes its factors.
    form = None if rows == m else transposed
    batch.take("a", a, form)
    long = batch.make("u", *((k, m) if form else (m, k)), form=form)
    s = batch.make("values", n, dtype=batch.real)
    short = batch.make("vh", n, n, form=form)
    batch.run(m, n, k, options=options)
    return batch.outcome(SVDResult(short, s, long) if form else SVDResult(long, s, short))


@traced("linalg.svdvals", options=1)
def _svdvals(return_status: bool, x: Value) -> Any:
    return singular_values(SVDVALS, x, svd_options(x, "x"), return_status, "x")


def svd_options(x: Value, name: str, hermitian: bool = False) -> Options:
    """After a check of the matrices' shape."""
    (square_matrices if hermitian else factorisable)(x, name)
    return (("IS_HERMITIAN", True),) if hermitian else ()


def singular_values(
    routine: Routine, x: Value, options: Options, return_status: bool, name: str = "a"
) -> Any:
    """`name` is what errors call the matrices."""
    n, m = sorted(x.shape[-2:])
    batch = Batch(routine, return_status, shape=x.shape[:-2], dtype=working_type(**{name: x}))
    batch.take("a", x, None if x.shape[-1] == n else transposed)
    s = batch.make("values", n, dtype=batch.real)
    batch.run(m, n, n, options=options)
    return batch.outcome(s)
