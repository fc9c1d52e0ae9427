"""The singular value decomposition."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.operands import Operand, Queue
from clsize.compute.operation import built_in
from clsize.linalg.blueprints import Routine
from clsize.linalg.building import Options
from clsize.linalg.errors import unconverged
from clsize.linalg.factor_plans import Factorisation, spare_matrix, square_order
from clsize.linalg.launching import BatchCall
from clsize.linalg.layouts import transposed
from clsize.linalg.operands import check_size, factorisable, square_matrices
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


@built_in()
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
    a, options = matrices_for_svd(a, "a", hermitian)
    if not compute_uv:
        return singular_values(SVDVALS, a, options, return_status, queue, strategy)
    (rows, columns), (n, m) = a.shape[-2:], sorted(a.shape[-2:])
    k = m if full_matrices else n
    check_size(m, k, "U" if rows == m else "Vh", whole=True)
    with BatchCall(SVD, queue, strategy, return_status, a=a) as call:
        if not n:
            u, vh = (
                call.identities(side) if side == k else call.filled(0, *shape)
                for side, shape in ((rows, (rows, 0)), (columns, (0, columns)))
            )
            return call.without_failure(SVDResult(u, call.filled(0, 0, dtype=call.real), vh))
        # The kernel takes tall matrices. Transposing a wide one swaps and transposes its factors.
        form = None if rows == m else transposed
        call.take("a", a, form)
        long = call.make("u", *((k, m) if form else (m, k)), form=form)
        s = call.make("values", n, dtype=call.real)
        short = call.make("vh", n, n, form=form)
        call.run(m, n, k, options=options)
    return call.outcome(SVDResult(short, s, long) if form else SVDResult(long, s, short))


@built_in()
def svdvals(
    x: Any, /, *, return_status: bool = False, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The singular values of each matrix, descending.

    Args:
        x: Matrices (..., m, n), whose shorter side is 256 or less.

    Raises:
        LinAlgError: A matrix is not finite, or the iteration gave up. Its status is 1.
    """
    return singular_values(SVDVALS, factorisable(x, "x"), (), return_status, queue, strategy, "x")


def matrices_for_svd(value: Any, name: str, hermitian: bool) -> tuple[Operand, Options]:
    if hermitian:
        return square_matrices(value, name), (("IS_HERMITIAN", True),)
    return factorisable(value, name), ()


def singular_values(
    routine: Routine,
    x: Operand,
    options: Options,
    return_status: bool,
    queue: Queue,
    strategy: Strategy | None,
    name: str = "a",
) -> Any:
    """`name` is what errors call the matrices."""
    n, m = sorted(x.shape[-2:])
    operands: dict[str, Any] = {name: x}
    with BatchCall(routine, queue, strategy, return_status, batch=x.shape[:-2], **operands) as call:
        call.take("a", x, None if x.shape[-1] == n else transposed)
        s = call.make("values", n, dtype=call.real)
        call.run(m, n, n, options=options)
    return call.outcome(s)
