"""When a costly step is worth taking."""

from math import ceil

from clsize.model import KernelTraits, Limits
from clsize.planning.cost import CostModel
from clsize.planning.request import Request
from clsize.planning.shapes import largest_divisor

NEVER = 2**29
# Less than the host spends on any launch.
_NEGLIGIBLE_SECONDS = 3e-6


def seconds_at_stake(limits: Limits, traits: KernelTraits | None, request: Request) -> float:
    """The most that planning could plausibly save on one launch, against the driver's choice."""
    extents = request.extents
    # Drivers fill a group along axis 0. Unread, the kernel may be contiguous along the last.
    last = (len(extents) - 1,)
    model = CostModel(limits, traits or KernelTraits(reads_along=last, writes_along=last), request)
    row = largest_divisor(extents[0], min(limits.axis_limit(0), model.budget))
    by_driver = model.device_seconds(extents, (row, 1, 1)[: len(extents)])
    if len(extents) > 1:
        return by_driver
    return by_driver - model.device_seconds(extents, (min(extents[0], model.budget),))


def launches_to_repay(price: float, saving: float) -> int:
    """Which launch should pay `price`, if each launch from then on saves `saving`.

    The first launch must repay it alone. A range that comes back is usually in a loop, so after
    n launches n ** 3 are expected.
    """
    if saving < _NEGLIGIBLE_SECONDS:
        return NEVER
    return max(ceil((max(price, 0) / saving) ** (1 / 3)), 1)
