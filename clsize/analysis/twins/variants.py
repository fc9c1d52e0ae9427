"""Chooses what each twin of a kernel is told, and how it covers the range."""

from collections.abc import Iterator
from itertools import chain

from clsize.analysis.access import Walk, contiguous_axes
from clsize.analysis.syntax import Node
from clsize.analysis.twins.edits import Edit
from clsize.analysis.twins.folding import INTERIOR, RANGE, Cause, TooTangled, foldable_operands
from clsize.analysis.twins.guesses import general_layout, specialised_layouts
from clsize.analysis.twins.interior import find_interior
from clsize.analysis.twins.isolation import isolation
from clsize.analysis.twins.layouts import Blocks, Guarded, Lanes, Layout
from clsize.analysis.twins.outlines import Constants, Facts, ParsedKernel
from clsize.analysis.twins.source import Known, hiding_function, twin_source
from clsize.analysis.twins.texts import TwinText
from clsize.model import DeviceDescription, power_of_two_below

# A specialised twin counts in `int`, padding included.
_LONGEST_AXIS = 2**31 - 2**16
_MOST_IDS_WRITTEN_OUT = 64
_MOST_TURNS_UNROLLED = 32
_MOST_INLINED = 20_000


Axes = tuple[tuple[int, ...], tuple[int, ...]]


def axes_with_arguments(kernel: ParsedKernel, constants: Constants) -> Axes:
    """The contiguous axes of reads and of writes. The kernel need not allow a twin."""
    try:
        return contiguous_axes(Walk(kernel.reach.syntax, kernel.kernel, constants))
    except (IndexError, ValueError):  # Code with errors has nodes that lack their operands.
        return (), ()


def general_twin(
    kernel: ParsedKernel, axes: int, device: DeviceDescription, constants: Constants = ()
) -> TwinText | None:
    """The twin for every range with this many axes; None after a `general_refusal`.

    `constants` only steer the order of the work-items. The twin does not rely on them.
    """
    if kernel.outline.general_refusal:
        return None
    layout = general_layout(kernel, axes, constants, device)
    return TwinText(
        source=twin_source(kernel, layout, None),
        options=kernel.reach.syntax.options.text,
        isolation=isolation(kernel),
        key=f"general-{_name(layout)}",
        summary=f"the range is passed as arguments; {layout.summary}",
        is_general=True,
        layout=layout,
    )


def twin_variants(kernel: ParsedKernel, facts: Facts, device: DeviceDescription) -> list[TwinText]:
    """One or two specialised twins, the best guess first.

    There are none after a `refusal`, for an axis near 2**31 or longer, and where constants cannot
    be kept out of floating-point arithmetic.
    """
    outline = kernel.outline
    if outline.refusal or not 0 < min(facts.extents) <= max(facts.extents) <= _LONGEST_AXIS:
        return []
    constants = {index: value for index, value in facts.constants if index in outline.integers}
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
            is_unaliased=facts.unaliased and bool(outline.written),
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
            options=kernel.reach.syntax.options.text,
            isolation=isolation(kernel),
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
    kernel: ParsedKernel, operands: dict[Node, frozenset[Cause]]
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


def _with_pragmas(kernel: ParsedKernel, pragmas: dict[Node, str]) -> Iterator[Edit]:
    nodes = (node for nodes in kernel.reach.nodes.values() for node in nodes)
    with_pragma = {each for n in nodes if n.kind == "UNEXPOSED_STMT" for each in n.children}
    edits = (
        kernel.editor.before_loop(*each) for each in pragmas.items() if each[0] not in with_pragma
    )
    return filter(None, dict.fromkeys(edits))


def _inlining(kernel: ParsedKernel) -> Iterator[Edit]:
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


def _told(kernel: ParsedKernel, known: Known, unrolled: int, layout: Layout) -> Iterator[str]:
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
