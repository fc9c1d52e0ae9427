"""Chooses what each twin of a kernel is told, and how it covers the range."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from clsize.analysis.access import Walk, contiguous_axes
from clsize.analysis.syntax import Node
from clsize.analysis.twins.edits import Edit
from clsize.analysis.twins.folding import INTERIOR, RANGE, Cause, TooTangled, foldable_operands
from clsize.analysis.twins.guesses import general_layout, specialised_layouts
from clsize.analysis.twins.interior import find_interior
from clsize.analysis.twins.layouts import Blocks, Guarded, Lanes, Layout
from clsize.analysis.twins.outlines import Constants, Facts, Outline
from clsize.analysis.twins.source import NAME, Known, hiding_function, twin_source
from clsize.model import (
    DeviceDescription,
    KernelTraits,
    Launch,
    LaunchError,
    Limits,
    Shape,
    power_of_two_below,
)

# A specialised twin counts in `int`, padding included.
_LONGEST_AXIS = 2**31 - 2**16
_MOST_IDS_WRITTEN_OUT = 64
_MOST_TURNS_UNROLLED = 32
_MOST_INLINED = 20_000


@dataclass(frozen=True, kw_only=True)
class TwinText:
    source: str
    """To be built with the program's own options. The user's parameters keep their indices."""
    name: str = NAME
    key: str
    """A short, stable name of this variant."""
    summary: str
    constants: Constants = ()
    """The arguments that it relies on."""
    needs_unaliased: bool = False
    is_general: bool = False
    operations: int = 0
    """About how many the compiler is given, which tells how long it will take."""
    layout: Layout

    def launch(self, extents: Shape, offset: Shape, limits: Limits) -> Launch:
        """The real launch, within the built twin's limits. It has no offset of its own.

        Raises:
            LaunchError: The twin is the general one, and an offset is 2**32 or more.
        """
        if self.is_general and max(offset) >> 32:
            raise LaunchError(f"the offset {offset} is too large for a general twin")
        return self.layout.launch(extents, limits)

    def extra_arguments(self, extents: Shape, offset: Shape) -> tuple[bytes, ...]:
        """The arguments to set after the user's. Only the general twin has any."""
        if not self.is_general:
            return ()
        block = self.layout.block(extents) if isinstance(self.layout, Blocks) else ()
        groups = (("=q", extents), ("=I", offset), ("=q", block[: len(extents)]))
        return tuple(struct.pack(code, count) for code, counts in groups for count in counts)


def traits_with_arguments(
    kernel: Outline, traits: KernelTraits, constants: Constants
) -> KernelTraits:
    """`traits` with the contiguous axes that these integer arguments reveal.

    Args:
        kernel: The outline, which need not allow a twin.
        traits: The kernel's traits from its source alone.
        constants: Integer arguments, as (index, value).
    """
    try:
        reads, writes = contiguous_axes(Walk(kernel.reach.syntax, kernel.kernel, constants))
    except (IndexError, ValueError):  # Code with errors has nodes that lack their operands.
        return traits
    return replace(traits, reads_along=reads, writes_along=writes)


def general_twin(
    kernel: Outline, axes: int, device: DeviceDescription, constants: Constants = ()
) -> TwinText | None:
    """The twin for every range with this many axes; None after a `general_refusal`.

    `constants` only steer the order of the work-items. The twin does not rely on them.
    """
    if kernel.general_refusal:
        return None
    layout = general_layout(kernel, axes, constants, device)
    return TwinText(
        source=twin_source(kernel, layout, None),
        key=f"general-{_name(layout)}",
        summary=f"the range is passed as arguments; {layout.summary}",
        is_general=True,
        layout=layout,
    )


def twin_variants(kernel: Outline, facts: Facts, device: DeviceDescription) -> list[TwinText]:
    """One or two specialised twins, the best guess first.

    There are none after a `refusal`, for an axis near 2**31 or longer, and where constants cannot
    be kept out of floating-point arithmetic.
    """
    if kernel.refusal or not 0 < min(facts.extents) <= max(facts.extents) <= _LONGEST_AXIS:
        return []
    constants = {index: value for index, value in facts.constants if index in kernel.integers}
    long_axes = [axis for axis, n in enumerate(facts.extents) if n > _MOST_IDS_WRITTEN_OUT]
    try:
        operands = foldable_operands(kernel.reach, constants, long_axes)
    except TooTangled:
        return []
    hidden, withheld = _hide(kernel, operands)
    if INTERIOR in withheld:
        return []
    constants = {index: value for index, value in constants.items() if index not in withheld}

    def variant(layout: Layout) -> TwinText:
        sizes = layout.unrolled_size, layout.image_size
        interior = find_interior(kernel.kernel, constants.items(), *facts[:2], *sizes)
        loops = [loop for loop in interior.short_loops if loop not in withheld]
        unrolling = list(_with_pragmas(kernel, dict.fromkeys(loops, "CLSIZE_UNROLL ")))
        # Left to itself, NVIDIA's compiler may write out 2,048 turns, and take 40 s over it.
        partial = {
            loop: f'_Pragma("unroll {power_of_two_below(min(turns, _MOST_TURNS_UNROLLED))}") '
            for loop, turns in interior.partial_loops
            if isinstance(layout, Lanes) and loop not in withheld
        }
        is_small = interior.size <= _MOST_INLINED
        known = Known(
            facts.extents,
            facts.offset,
            interior.bounds,
            constants,
            is_unaliased=facts.unaliased and bool(kernel.written),
            flattens=is_small and isinstance(layout, Blocks),
            hides_range=RANGE in withheld,
            edits=(
                *unrolling,
                *_with_pragmas(kernel, partial),
                *(_inlining(kernel) if is_small else ()),
                *chain(*hidden.values()),
            ),
            hidden_types=tuple(node.type for node in hidden),
        )
        return TwinText(
            source=twin_source(kernel, layout, known),
            key=f"{_name(layout)}-unroll{len(unrolling)}",
            summary="; ".join([*_told(kernel, known, len(unrolling), layout), layout.summary]),
            constants=tuple(sorted(constants.items())),
            needs_unaliased=known.is_unaliased,
            operations=interior.size * (layout.items if isinstance(layout, Lanes) else 1),
            layout=layout,
        )

    variants = [variant(layout) for layout in specialised_layouts(kernel, facts, device)]
    return list({each.key: each for each in variants}.values())


def _name(layout: Layout) -> str:
    return f"{layout.key}-axes{''.join(map(str, layout.order))}"


def _hide(
    kernel: Outline, operands: dict[Node, frozenset[Cause]]
) -> tuple[dict[Node, list[Edit]], set[Cause]]:
    """Edits that hide operands from the compiler, and the causes of those that cannot be hidden."""
    hidden: dict[Node, list[Edit]] = {}
    withheld: set[Cause] = set()
    for operand, causes in operands.items():
        function = hiding_function(operand.type)
        edits = kernel.editor.around(operand, function) if function else []
        # A loop of fixed length may be unrolled and folded in the original too. Leave it as it is.
        if not edits or all(isinstance(cause, Node) for cause in causes):
            withheld |= causes
        else:
            hidden[operand] = edits
    return hidden, withheld


def _with_pragmas(kernel: Outline, pragmas: dict[Node, str]) -> Iterator[Edit]:
    nodes = (node for nodes in kernel.reach.nodes.values() for node in nodes)
    with_pragma = {each for n in nodes if n.kind == "UNEXPOSED_STMT" for each in n.children}
    edits = (
        kernel.editor.before_loop(*each) for each in pragmas.items() if each[0] not in with_pragma
    )
    return filter(None, dict.fromkeys(edits))


def _inlining(kernel: Outline) -> Iterator[Edit]:
    """A call that stays would stop vectorisation, and hide the constants from the helper."""
    reach = kernel.reach
    done = set()
    for name in reach.nodes:
        # Callees come first, so one that is not done yet leads back here.
        if any(call.name in reach.nodes and call.name not in done for call in reach.calls[name]):
            continue
        done.add(name)
        for function in reach.syntax.definitions(name):
            place = kernel.editor.parameter_list(function)
            if place and {"kernel", "noinline", "optnone"}.isdisjoint(function.attributes):
                yield place._replace(end=place.start, text="CLSIZE_INLINE CLSIZE_FLATTEN ")


def _told(kernel: Outline, known: Known, unrolled: int, layout: Layout) -> Iterator[str]:
    parameters = kernel.kernel.parameters
    values = [f"{parameters[index].name} = {value}" for index, value in known.constants.items()]
    if values:
        listed = " and ".join(filter(None, [", ".join(values[:-1]), values[-1]]))
        yield f"{listed} {'are' if values[1:] else 'is'} constant"
    borders = [max(a, n - b) for (a, b), n in zip(known.interior, known.extents, strict=True)]
    has_border = any(borders) and not isinstance(layout, Guarded)
    yield f"a border of {max(borders)} runs apart" if has_border else "the range is known"
    if unrolled:
        yield f"{unrolled} loops are unrolled" if unrolled > 1 else "a loop is unrolled"
    if known.is_unaliased:
        yield "buffers do not overlap"
