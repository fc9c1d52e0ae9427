"""Puts a twin's source together: definitions, the user's edited text, and the wrapper."""

import functools
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import NamedTuple

from clsize.analysis.lexing import WORD, code_only
from clsize.analysis.twins.outlines import ParsedKernel, item_parameter_edits, type_name
from clsize.analysis.twins.rewriting import Rewrite
from clsize.analysis.twins.wrappers import Blocks, Lanes, Wrapper
from clsize.model import Shape


class Known(NamedTuple):
    """What a specialised twin tells the compiler."""

    extents: Shape
    offset: Shape
    interior: tuple[tuple[int, int], ...]
    constants: Mapping[int, int]
    is_unaliased: bool
    flattens: bool
    """Whether to inline the built-ins too. PoCL then folds their samplers and vectorises some."""
    compiles_once: bool
    """Whether to keep the code in a function, as PoCL compiles a kernel's own three times."""
    hides_range: bool


def twin_source(
    kernel: ParsedKernel, wrapper: Wrapper, known: Known | None, rewrite: Rewrite
) -> str:
    """Without `known`, the wrapper takes the range, the offset and any block as last arguments."""
    edits = [
        *rewrite.edits(),
        *item_parameter_edits(kernel),
        *kernel.editor.emptied_bodies(kernel.reach.nodes),
    ]
    # Given "unroll", PoCL would also unroll the border's loops of unknown length, eight times each.
    unroll = "clang loop unroll(full)" if isinstance(wrapper, Blocks) else "unroll"
    before = [
        f"#define CLSIZE_AXES {len(wrapper.order)}u",
        f"#define CLSIZE_KNOWS_RANGE {int(known is not None)}",
        f"#define CLSIZE_COMPILES_ONCE {int(bool(known and known.compiles_once))}",
        f'#define CLSIZE_UNROLL _Pragma("{unroll}")',
        f"#define CLSIZE_FLATTEN {'__attribute__((flatten))' if known and known.flattens else ''}",
        _shipped("twin_item.h"),
        *([_shipped("twin_guards.h"), *rewrite.definitions] if rewrite.definitions else []),
        *_renaming_macros(kernel),
    ]
    after = "\n".join([*_wrapper_macros(kernel, wrapper, known), "", _shipped(wrapper.header)])
    in_the_way = (kernel.editor.macros | {kernel.kernel.name}) & set(WORD.findall(code_only(after)))
    undefined = [f"#undef {name}" for name in sorted(in_the_way)]
    return "\n".join([*before, "#line 1", kernel.editor.edited(edits), "", *undefined, after])


@functools.cache
def _shipped(name: str) -> str:
    return files("clsize.kernels").joinpath(name).read_text("utf-8")


def _renaming_macros(kernel: ParsedKernel) -> Iterable[str]:
    """Macros reach the calls, and the kernel's declaration, even where other macros make them."""
    syntax = kernel.reach.syntax
    for name in sorted(kernel.item_readers):
        given, passed = ("...", ", __VA_ARGS__")
        if not syntax.declarations[name][0].parameters:
            given = passed = ""
        yield f"#define {name}({given}) clsize_with_{name}(clsize_item{passed})"
    # Only a kernel may declare variables in constant or local memory.
    stays_kernel = any(
        node.kind == "VAR_DECL" and node.type.address_space in ("constant", "local")
        for node in kernel.reach.nodes[syntax.kernel]
    )
    yield "/* The kernel becomes a function. Its keyword and attributes go to a stand-in. */"
    yield (
        f"#define {syntax.kernel}(...) clsize_stand_in(void); \\\n"
        f"    {'__kernel' if stays_kernel else 'static inline'} CLSIZE_INLINE "
        "CLSIZE_FLATTEN void clsize_body(clsize_item_t clsize_item, __VA_ARGS__)"
    )


def _wrapper_macros(kernel: ParsedKernel, wrapper: Wrapper, known: Known | None) -> Iterable[str]:
    axes = range(len(wrapper.order))
    parameters, arguments = _users_parameters(kernel, known)
    if known:
        sizes, starts = [str(each) for each in known.extents], [f"{n}ul" for n in known.offset]
    else:
        sizes, starts = ([f"clsize_{what}_{axis}" for axis in axes] for what in ("size", "offset"))
        # With an offset of 64 bits, Intel's compiler gathers what it could have loaded.
        parameters += [f"long {name}" for name in sizes] + [f"uint {name}" for name in starts]

    macros: dict[str, object] = {}

    def by_place(name: str, values: Iterable[object], absent: int) -> None:
        padded = zip("XYZ", (*values, absent, absent), strict=False)
        macros.update({f"{name}_{letter}": value for letter, value in padded})

    by_place("SIZE", (sizes[axis] for axis in wrapper.order), 1)
    if known:
        by_place("FROM", (known.interior[axis][0] for axis in wrapper.order), 0)
        by_place("TO", (known.interior[axis][1] for axis in wrapper.order), 1)
        macros["HAS_BORDER"] = int(known.interior != tuple((0, n) for n in known.extents))
    if isinstance(wrapper, Lanes):
        macros |= {"ITEMS": wrapper.items, "SPACING": wrapper.spacing}
    elif isinstance(wrapper, Blocks) and known:
        by_place("BLOCK", wrapper.block(known.extents), 1)
        first, end = known.interior[wrapper.order[0]]
        macros["STRETCHES"], macros["STRETCH"] = wrapper.stretches(known.extents, end - first)
        hint = f'_Pragma("clang loop vectorize_width({wrapper.vector_items})")'
        macros["LOOP_HINT"] = hint if wrapper.vector_items else ""
    elif isinstance(wrapper, Blocks):
        by_place("BLOCK", (f"clsize_block_{place}" for place in axes), 1)
        parameters += [f"long clsize_block_{place}" for place in axes]

    hidden = " ^ CLSIZE_ZERO" if known and known.hides_range else ""
    ids = [f"(ulong){starts[axis]} + ({'XYZ'[wrapper.order.index(axis)]})" for axis in axes]
    fields = (ids, [each + hidden for each in sizes], [each + hidden for each in starts])
    item = ", ".join("{" + ", ".join(field) + "}" for field in fields)
    macros["PARAMETERS"] = ", ".join(parameters)
    macros["ARGUMENTS"] = ", ".join(each.rpartition(" ")[2] for each in parameters)
    macros["RUN(X, Y, Z)"] = f"clsize_body((clsize_item_t){{{item}}}, {', '.join(arguments)})"
    return (f"#define CLSIZE_{name} {text}" for name, text in macros.items())


def _users_parameters(kernel: ParsedKernel, known: Known | None) -> tuple[list[str], list[str]]:
    """The wrapper's declarations of them, and what it passes on for each."""
    declarations, arguments = [], []
    for index, parameter in enumerate(kernel.kernel.parameters):
        name, type_ = f"clsize_{index}", type_name(parameter.type)
        is_restricted = known and known.is_unaliased and parameter.type.kind == "pointer"
        declarations.append(f"{type_}{'restrict' if is_restricted else ''} {name}")
        value = known.constants.get(index) if known else None
        suffix = "ul" if abs(value or 0) >= 2**63 else "l"
        arguments.append(name if value is None else f"({type_}){value}{suffix}")
    return declarations, arguments
