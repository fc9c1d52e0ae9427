"""What a launch stands to gain from a costly step, and from which launch on it is worth taking.

Whether the process can afford the step is for its budget to say; see tuning/budget.py.
"""

from math import ceil

from clsize.model import KernelTraits, Limits, Plan, Shape
from clsize.planning.cost import CostModel
from clsize.planning.planner import make_plan
from clsize.planning.request import Request
from clsize.planning.shapes import drivers_shape, largest_divisor, whole

NEVER = 2**29
# Less than the host spends on any launch.
_NEGLIGIBLE_SECONDS = 3e-6
# A range that comes back is usually in a loop, so each repeat is taken to stand for this many.
_LAUNCHES_A_REPEAT = 8
_ODDS_OF_LAST_AXIS = 0.25
_CLEAR_SAVING = 0.25
# With this share, a step is due once the launches have taken a hundred times its price.
_SMALL_SAVING = 1 / (100 * _LAUNCHES_A_REPEAT)


def seconds_at_stake(
    limits: Limits, traits: KernelTraits | None, request: Request, size: Shape | None = None
) -> float:
    """What planning may save on a launch, over `size` or the driver's choice."""
    extents, axes = request.extents, len(request.extents)

    def model_along(axis: int) -> CostModel:
        guess = KernelTraits(reads_along=(axis,), writes_along=(axis,))
        return CostModel(limits, traits or guess, request)

    model = model_along(0)
    row = largest_divisor(extents[0], min(limits.axis_limit(0), model.budget))
    size = size or (row, 1, 1)[:axes]
    by_driver = model.device_seconds(extents, size)
    if traits and axes > 1:
        return by_driver
    saving = by_driver - model.device_seconds(extents, (min(extents[0], model.budget), 1, 1)[:axes])
    if axes == 1:
        return saving
    # Drivers fill a group along axis 0. Unread, the kernel may be contiguous along the last.
    return max(saving, _ODDS_OF_LAST_AXIS * model_along(axes - 1).device_seconds(extents, size))


def trusted_saving(limits: Limits, traits: KernelTraits, request: Request, plan: Plan) -> float:
    """Half of what `plan` is estimated to save on each launch, as the model is rough."""
    model, usual = CostModel(limits, traits, request), drivers_shape(limits, request.extents)
    return max(model.seconds([whole(request.extents, usual)]) - model.seconds(plan.launches), 0) / 2


def saving_by_replanning(
    limits: Limits, traits: KernelTraits, request: Request, in_use: Plan
) -> float:
    """On each launch. The model is no guide to small gains, so those all count alike."""
    model, usual = CostModel(limits, traits, request), drivers_shape(limits, request.extents)
    now = model.seconds([each._replace(local_size=each[1] or usual) for each in in_use.launches])
    saving = now - model.seconds(make_plan(limits, traits, request).launches)
    return saving if saving > _CLEAR_SAVING * now else _SMALL_SAVING * now


def launches_to_repay(price: float, saving: float) -> int:
    """Which launch should pay `price`, if each launch from then on saves `saving`."""
    if saving < _NEGLIGIBLE_SECONDS:
        return NEVER
    return 1 + ceil(max(price / saving - 1, 0) / _LAUNCHES_A_REPEAT)
