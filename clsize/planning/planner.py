"""From a request to a legal plan, by any strategy."""

from math import prod

from clsize.model import KernelTraits, Launch, LaunchError, Limits, Plan, Shape, check_launch
from clsize.planning.auto import auto_plan
from clsize.planning.cost import within_stack
from clsize.planning.coverage import covering
from clsize.planning.request import Request
from clsize.planning.shapes import largest_divisor, largest_divisor_shape, whole
from clsize.planning.strategies import rule_size, strategy_name


def make_plan(limits: Limits, traits: KernelTraits, request: Request) -> Plan:
    """Raises LaunchError when no plan is legal."""
    check_launch(limits, Launch(request.extents, None, request.offset))
    if 0 in request.extents:
        return Plan((), "the range is empty, so nothing runs")
    if traits.required_size:
        plan = _required_plan(limits, traits.required_size, request)
    elif request.strategy == "auto":
        plan = auto_plan(within_stack(limits, traits), traits, request)
    else:
        plan = _rule_plan(within_stack(limits, traits), request)
    check_plan(limits, traits, plan, request.offset)
    return plan


def check_plan(limits: Limits, traits: KernelTraits, plan: Plan, offset: Shape) -> None:
    for launch in plan.launches:
        check_launch(limits, launch.moved_by(offset), traits.required_size)


def _required_plan(limits: Limits, required: Shape, request: Request) -> Plan:
    size = required[: len(request.extents)]
    if prod(size) != prod(required):
        raise LaunchError(
            f"the kernel requires the local size {required} (reqd_work_group_size), "
            f"which needs more axes than the range {request.extents} has"
        )
    return Plan((covering(limits, request, size),), "the kernel requires this local size")


def _rule_plan(limits: Limits, request: Request) -> Plan:
    extents = request.extents
    name = strategy_name(request.strategy)
    size = rule_size(request.strategy, limits, extents, request.kernel_type)
    if size is None:
        return Plan((whole(extents, None),), f"{name}: the local size is left to the driver")
    reason = f"{name}: the rule asks for {size}"
    if request.coverage == "exact" and any(e % s for e, s in zip(extents, size, strict=True)):
        reason += ", which does not divide the range, so this is the best divisor below it"
        if request.strategy == "batchlas":
            # This rule gives a count of work-items and no shape.
            size = largest_divisor_shape(limits, extents, prod(size))
        else:
            size = tuple(map(largest_divisor, extents, size))
    return Plan((covering(limits, request, size),), reason)
