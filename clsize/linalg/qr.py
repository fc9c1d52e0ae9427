"""QR factorisation."""

from dataclasses import replace
from typing import Any, NamedTuple

from clsize.compute.foreign import Queue
from clsize.compute.functions import traced
from clsize.graph.values import Value
from clsize.linalg.factor_plans import Factorisation, square_order
from clsize.linalg.nodes import Batch
from clsize.linalg.operands import check_size, factorisable
from clsize.model import ArgumentError, Shape
from clsize.planning.strategies import Strategy

QR = Factorisation(
    "qr",
    file="qr",
    family="reflection",
    workspace=lambda m, n, k: (m, max(n, k), min(m, n)),
    order=lambda m, n, k: square_order(m, max(n, k)),
    is_blocked=False,
    turns_per_product=2,
)
_MODES = {
    "reduced": QR,
    "complete": QR,
    "r": replace(QR, kernel="qr_r"),
    "raw": replace(QR, kernel="qr_raw"),
}


class QRResult(NamedTuple):
    Q: Any
    R: Any


def qr(
    a: Any, mode: str = "reduced", *, queue: Queue = None, strategy: Strategy | None = None
) -> Any:
    """The factorisation a = Q R of each matrix, with NumPy's signs.

    Args:
        a: Matrices (..., m, n) of any rank, whose shorter side is 256 or less.
        mode: "reduced", "complete", "r" or "raw", as in NumPy.

    Returns:
        (Q, R); R alone for "r"; the reflectors and their scales for "raw".
    """
    if not isinstance(mode, str) or mode not in _MODES:
        raise ArgumentError(f"unknown mode {mode!r}; choose from {', '.join(_MODES)}")
    return _qr(mode, a, queue=queue, strategy=strategy)


@traced("linalg.qr", options=1)
def _qr(mode: str, a: Value) -> Any:
    m, n = factorisable(a).shape[-2:]
    k = m if mode == "complete" else min(m, n)
    check_size(m, k, "Q", whole=True)
    shapes: dict[str, Shape] = {"q": (m, k), "r": (k, n)}
    if mode == "r":
        del shapes["q"]
    elif mode == "raw":
        shapes = {"reflectors": (n, m), "taus": (k,)}
    batch = Batch(_MODES[mode], a=a)
    batch.take("a", a)
    results = [batch.make(name, *shape) for name, shape in shapes.items()]
    batch.run(m, n, k)
    return results[0] if mode == "r" else tuple(results) if mode == "raw" else QRResult(*results)
