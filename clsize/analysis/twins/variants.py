"""Chooses what each twin of a kernel is told, and how it covers the range."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from clsize.analysis.access import Walk, contiguous_axes
from clsize.analysis.flow import Flow, TooTangled
from clsize.analysis.knowledge import FORWARDING, INTERIOR, RANGE, Cause
from clsize.analysis.parsing import errors_in
from clsize.analysis.syntax import Node
from clsize.analysis.twins.guesses import (
    LEAST_PROMISE,
    call_costs,
    general_wrappers,
    specialised_wrappers,
    speed_up,
)
from clsize.analysis.twins.hazards import Hazards, hazards
from clsize.analysis.twins.interior import find_interior
from clsize.analysis.twins.isolation import QUIET, isolation
from clsize.analysis.twins.outlines import Constants, Facts, ParsedKernel
from clsize.analysis.twins.rewriting import Rewrite, coordinate_operations, uniform_calls
from clsize.analysis.twins.source import Known, twin_source
from clsize.analysis.twins.texts import TwinText
from clsize.analysis.twins.wrappers import Blocks, Guarded, Lanes, Wrapper
from clsize.model import DeviceDescription, Quirk, power_of_two_below

# A specialised twin counts in `int`, padding included.
_LONGEST_AXIS = 2**31 - 2**16
_MOST_TURNS_UNROLLED = 32
_MOST_INLINED = 8000
# Every compiler unrolls a loop of fixed length into this many operations.
_SURELY_UNROLLED = 100

logger = logging.getLogger("clsize")

Axes = tuple[tuple[int, ...], tuple[int, ...]]


def axes_with_arguments(kernel: ParsedKernel, constants: Constants) -> Axes:
    """The contiguous axes of reads and of writes. The kernel need not allow a twin."""
    try:
        return contiguous_axes(Walk(kernel.reach.syntax, kernel.kernel, constants))
    except (IndexError, ValueError):  # Code with errors has nodes that lack their operands.
        return (), ()


def general_twin(kernel: ParsedKernel, axes: int, device: DeviceDescription) -> TwinText | None:
    """The twin for every range with this many axes; None after a `general_refusal`."""
    if kernel.outline.general_refusal:
        return None
    # The last wrapper gives the compiler no freedom that the driver's own launch does not.
    first, wrapper = general_wrappers(kernel, axes, device)
    rewrite = Rewrite(kernel)
    with suppress(TooTangled):
        found, converted = hazards(Flow(kernel.reach.syntax, {}), device), Rewrite(kernel)
        if isinstance(first, Blocks) and converted.convert_as_scalars(found):
            wrapper, rewrite = first, converted
    text = TwinText(
        source=twin_source(kernel, wrapper, None, rewrite),
        options=f"{kernel.reach.syntax.options.text} {QUIET}",
        isolation=isolation(kernel),
        key=f"general-{_name(wrapper)}",
        summary=f"the range is passed as arguments; {wrapper.summary}",
        is_general=True,
        wrapper=wrapper,
    )
    return text if _compiles(kernel, text) else None


def twin_variants(kernel: ParsedKernel, facts: Facts, device: DeviceDescription) -> list[TwinText]:
    """One or two specialised twins, the best guess first.

    There are none after a `refusal`, for an axis near 2**31 or longer, and where nothing keeps a
    twin from giving other bits.
    """
    outline = kernel.outline
    if outline.refusal or not 0 < min(facts.extents) <= max(facts.extents) <= _LONGEST_AXIS:
        return []
    constants = {index: value for index, value in facts.constants if index in outline.integers}
    try:
        while True:
            told = _Specialisation(kernel, facts._replace(constants=(*constants.items(),)), device)
            if told.withheld.isdisjoint(constants):
                break
            constants = {i: value for i, value in constants.items() if i not in told.withheld}
    except TooTangled:
        return []
    wrappers = specialised_wrappers(kernel, told.facts, device) if told.is_safe() else []
    texts = list({each.key: each for each in map(told.variant, wrappers) if each}.values())
    if texts and texts[0].promise <= LEAST_PROMISE:  # Neither would be vectorised.
        del texts[1:]
    return [text for text in texts if _compiles(kernel, text)]


def _compiles(kernel: ParsedKernel, text: TwinText) -> bool:
    """A driver's compiler would report a failure on the user's standard error."""
    syntax = kernel.reach.syntax
    errors = set(errors_in(text.source, syntax)).difference(*syntax.errors.values())
    if errors:
        logger.info("%s: its twin is of no use: %s", syntax.kernel, min(errors))
    return not errors


class _Specialisation:
    """What these facts would let the compiler do to a kernel."""

    def __init__(self, kernel: ParsedKernel, facts: Facts, device: DeviceDescription) -> None:
        self._kernel, self.facts, self._device = kernel, facts, device
        ends = tuple(map(sum, zip(facts.extents, facts.offset, strict=True)))
        constants = dict(facts.constants)
        self._flow = Flow(kernel.reach.syntax, constants, ends)
        self._hazards: Hazards = hazards(self._flow, device)
        self.withheld: set[Cause] = set(self._hazards.withheld)
        for (operand, guard), causes in self._hazards.guards.items():
            if not Rewrite(kernel).guard(operand, guard):
                self.withheld |= causes
        # The user's own `#pragma unroll` would write out a loop of any known length.
        if kernel.loops_with_pragmas:
            for loop in kernel.loops_with_pragmas - self._short_loops(_MOST_INLINED):
                causes = self._flow.loop_causes.get(loop, frozenset())
                self.withheld |= {cause for cause in causes if cause in (RANGE, *constants)}

    def is_safe(self) -> bool:
        """Unless it is tiny, a loop that is left alone may be unrolled in the twin only."""
        loops = {cause for cause in self.withheld if isinstance(cause, Node)}
        loops -= self._kernel.loops_with_pragmas
        if not self.withheld.isdisjoint({INTERIOR, FORWARDING}):
            return False
        return not loops or loops <= self._short_loops(_SURELY_UNROLLED)

    def _short_loops(self, size: int) -> set[Node]:
        return set(find_interior(self._kernel.reach.syntax, self.facts, size).short_loops)

    def variant(self, wrapper: Wrapper) -> TwinText | None:
        kernel, facts, rewrite = self._kernel, self.facts, Rewrite(self._kernel)
        is_looped = isinstance(wrapper, Blocks)
        if is_looped and not rewrite.convert_as_scalars(self._hazards):
            return None
        for operand, guard in self._hazards.guards:
            rewrite.guard(operand, guard)
        compiles_once = is_looped and Quirk.COMPILES_EACH_LOCAL_SIZE in self._device.quirks
        for call in uniform_calls(self._flow) if compiles_once else ():
            rewrite.share(call)
        costs, axis = call_costs(self._flow, wrapper), wrapper.order[0] if is_looped else None
        interior = find_interior(kernel.reach.syntax, facts, wrapper.unrolled_size, costs, axis)
        if is_looped:
            for node, name in coordinate_operations(self._flow, interior.remainders).items():
                rewrite.write_out(node, name)
        loops = [loop for loop in interior.short_loops if loop not in self.withheld]
        unrolled = sum(rewrite.before_loop(loop, "CLSIZE_UNROLL") for loop in loops)
        # Left to itself, NVIDIA's compiler may write out 2,048 turns, and take 40 s over it.
        for loop, turns in interior.partial_loops if isinstance(wrapper, Lanes) else ():
            count = power_of_two_below(min(turns, _MOST_TURNS_UNROLLED))
            rewrite.before_loop(loop, f'_Pragma("unroll {count}")')
        is_small = interior.size <= _MOST_INLINED
        if is_small:
            rewrite.inline_helpers()
        known = Known(
            facts.extents,
            facts.offset,
            interior.bounds,
            dict(facts.constants),
            is_unaliased=facts.unaliased and bool(kernel.outline.written),
            flattens=is_small and is_looped,
            compiles_once=compiles_once,
            hides_range=RANGE in self.withheld,
        )
        return TwinText(
            source=twin_source(kernel, wrapper, known, rewrite),
            options=f"{kernel.reach.syntax.options.text} {QUIET}",
            isolation=isolation(kernel),
            key=f"{_name(wrapper)}-unroll{unrolled}",
            summary="; ".join([*_told(kernel, known, unrolled, wrapper), wrapper.summary]),
            constants=tuple(sorted(facts.constants)),
            needs_unaliased=known.is_unaliased,
            operations=interior.size * (wrapper.items if isinstance(wrapper, Lanes) else 1),
            promise=speed_up(self._flow, interior, self._device),
            branches_on_data=self._flow.branches_on_data,
            wrapper=wrapper,
        )


def _name(wrapper: Wrapper) -> str:
    return f"{wrapper.key}-axes{''.join(map(str, wrapper.order))}"


def _told(kernel: ParsedKernel, known: Known, unrolled: int, wrapper: Wrapper) -> Iterator[str]:
    parameters = kernel.kernel.parameters
    values = [f"{parameters[index].name} = {value}" for index, value in known.constants.items()]
    if values:
        listed = " and ".join(filter(None, [", ".join(values[:-1]), values[-1]]))
        yield f"{listed} {'are' if values[1:] else 'is'} constant"
    borders = [max(a, n - b) for (a, b), n in zip(known.interior, known.extents, strict=True)]
    has_border = any(borders) and not isinstance(wrapper, Guarded)
    yield f"a border of {max(borders)} runs apart" if has_border else "the range is known"
    if unrolled:
        yield f"{unrolled} loops are unrolled" if unrolled > 1 else "a loop is unrolled"
    if known.is_unaliased:
        yield "buffers do not overlap"
