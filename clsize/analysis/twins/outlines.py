"""Whether a kernel can have twins, and all that making them needs from its program."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from clsize.analysis.builtins import RANGE_QUERIES
from clsize.analysis.lexing import code_only
from clsize.analysis.observation import observation
from clsize.analysis.parameters import Use, parameter_uses
from clsize.analysis.reach import Reach
from clsize.analysis.syntax import Node, Type
from clsize.analysis.twins.edits import Edit, Editor
from clsize.analysis.twins.expansion import expanded
from clsize.model import Observes, Shape

Constants = tuple[tuple[int, int], ...]

ITEM_QUERIES = RANGE_QUERIES | {"get_global_id"}

_INTEGERS = {1: ("char", "b"), 2: ("short", "h"), 4: ("int", "i"), 8: ("long", "q")}
_FLOATS = {2: "half", 4: "float", 8: "double"}
_TESTED = re.compile(r"\b(?:undef|(?:el)?ifn?def|defined)[\s(]+([\w$]+)")
_UNREPEATABLE = re.compile(r"\b__(?:TIME|DATE|TIMESTAMP|COUNTER|INCLUDE_LEVEL)__\b|\bp\w+_macro\b")
_OWN_NAME = re.compile(r"\b(?:clsize|CLSIZE)_\w*")
_RELAXING_PRAGMA = re.compile(
    r"\bclang\s+fp\b(?![^\S\n]+contract\((?:on|off)\)\s*$)|\bfloat_control\b", re.MULTILINE
)
_ORDERING = re.compile(r"atom(ic)?_|(read_|write_)?mem_fence")
_QUALIFIER = re.compile(r"\b(?:__private|const|volatile)\b")
_TYPE_NAME = re.compile(r"[\w ]+")


class Facts(NamedTuple):
    """What is true of every launch that a specialised twin will run."""

    extents: Shape
    offset: Shape
    constants: Constants
    """The integer arguments that stay the same, as (index, value)."""
    unaliased: bool
    """No buffer that is written overlaps another buffer argument."""


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What launches need to know of a kernel, to try it on copies and to choose its twins."""

    refusal: str
    """Why it has no specialised twin, as a clause; empty if it can have one."""
    general_refusal: str
    """The same for its general twin."""
    uses: list[Use]
    """One for each parameter, or none after an error."""
    names: tuple[str, ...] = ()
    """Of its parameters."""
    integers: dict[int, str] = field(default_factory=dict)
    """The integer parameters that it uses, by index, as `struct` format characters."""
    buffers: tuple[int, ...] = ()
    """The indices of its pointers to global and constant memory, and of its images."""
    written: frozenset[int] = frozenset()
    """Those of `buffers` that it may write."""


@dataclass(frozen=True, eq=False)
class ParsedKernel:
    """A kernel, ready for twins to be made of it without more parsing."""

    outline: Outline
    reach: Reach
    editor: Editor
    item_readers: frozenset[str] = frozenset()
    """The helpers that need the work-item as a hidden parameter."""
    tested_macros: frozenset[str] = frozenset()
    """Every name that it may undefine, or test for a definition."""

    @property
    def kernel(self) -> Node:
        syntax = self.reach.syntax
        return syntax.definitions(syntax.kernel)[0]

    @cached_property
    def loops_with_pragmas(self) -> set[Node]:
        nodes = (node for nodes in self.reach.nodes.values() for node in nodes)
        return {each for node in nodes if node.kind == "UNEXPOSED_STMT" for each in node.children}


def parsed_kernel(reach: Reach) -> ParsedKernel:
    uses, (observes, evidence) = parameter_uses(reach), observation(reach)
    if observes >= Observes.GROUPS:
        refused = Outline(refusal=evidence, general_refusal=evidence, uses=uses)
        return ParsedKernel(refused, reach, Editor(reach.syntax))

    reach = expanded(reach)
    syntax, editor = reach.syntax, Editor(reach.syntax)
    code = "\n".join(map(code_only, [*syntax.texts, syntax.options.definitions]))
    readers = _item_readers(reach)
    general_refusal = next(_why_no_rebuild(reach, editor, code, readers), "")
    parameters = syntax.definitions(syntax.kernel)[0].parameters
    used = {node.target for node in reach.nodes[syntax.kernel]}
    buffers = tuple(
        index
        for index, each in enumerate(parameters)
        if each.type.kind == "pointer" or each.type.kind.endswith("image")
    )
    outline = Outline(
        refusal=general_refusal or next(_why_not_specialised(reach, code, parameters), ""),
        general_refusal=general_refusal,
        uses=uses,
        names=tuple(each.name for each in parameters),
        integers={
            index: _format(each.type)
            for index, each in enumerate(parameters)
            if each in used and _format(each.type)
        },
        buffers=buffers,
        written=frozenset(i for i in buffers if uses[i].may_write and not uses[i].is_constant),
    )
    return ParsedKernel(outline, reach, editor, readers, frozenset(_TESTED.findall(code)))


def type_name(type_: Type) -> str:
    """How the wrapper declares a parameter or value of this type; empty if it cannot."""
    if type_.kind == "pointer":
        space = type_.pointee.address_space
        return f"__{space} void *" if space in ("global", "constant") else ""
    if type_.kind in ("signed", "unsigned") and type_.size in _INTEGERS:
        return "u" * (type_.kind == "unsigned") + _INTEGERS[type_.size][0]
    if type_.kind == "float":
        return _FLOATS.get(type_.size, "")
    if type_.kind == "vector" and type_.element and type_name(type_.element):
        return f"{type_name(type_.element)}{type_.length}"
    if type_.kind in ("record", "sampler") or type_.kind.endswith("image"):
        name = _QUALIFIER.sub("", type_.spelling).strip()
        return name if _TYPE_NAME.fullmatch(name) else ""
    return ""


def item_parameter_edits(kernel: ParsedKernel) -> Iterator[Edit]:
    """Edits that rename each of `item_readers` and give it the hidden parameter."""
    for name in sorted(kernel.item_readers):
        for function in kernel.reach.syntax.declarations[name]:
            place = kernel.editor.parameter_list(function)
            assert place is not None
            comma = ", " * bool(function.parameters)
            yield place._replace(text=f"clsize_with_{name}(clsize_item_t clsize_item{comma}")


def _format(type_: Type) -> str:
    if type_.kind not in ("signed", "unsigned") or type_.size not in _INTEGERS:
        return ""
    character = _INTEGERS[type_.size][1]
    return character.upper() if type_.kind == "unsigned" else character


def _item_readers(reach: Reach) -> frozenset[str]:
    callers: dict[str, list[str]] = {}
    for caller, calls in reach.calls.items():
        for call in calls:
            callers.setdefault(call.name, []).append(caller)
    found: set[str] = set()
    pending = list(ITEM_QUERIES)
    while pending:
        new = set(callers.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return frozenset(found - {reach.syntax.kernel})


def _called(reach: Reach) -> set[str]:
    return {call.name for calls in reach.calls.values() for call in calls}


def _why_no_rebuild(
    reach: Reach, editor: Editor, code: str, readers: frozenset[str]
) -> Iterator[str]:
    syntax = reach.syntax
    if "printf" in _called(reach):
        yield "it calls printf"
    if syntax.options.values("-include"):
        yield "a rebuild cannot reach into a forced include"
    if not editor.is_readable:
        yield "its program splits a comment mark across lines, or ends lines with a bare CR"
    if word := _UNREPEATABLE.search(code):
        yield f"its program uses {word[0]}, which a rebuild would change"
    if word := _OWN_NAME.search(code):
        yield f"its program uses the name {word[0]}, and a rebuild needs that prefix"
    as_macros = {*editor.macros, *_TESTED.findall(code), *syntax.options.values("-U")}
    for name in sorted(as_macros & {*ITEM_QUERIES, "get_work_dim", *readers, syntax.kernel}):
        yield f"its program also uses {name} as a macro"
    for name in sorted(readers):
        functions = syntax.declarations[name]
        if len({bool(each.parameters) for each in functions}) > 1 or not name.isascii():
            yield f"{name} reads the ids, and its overloads or its name cannot be rewritten"
        if not all(map(editor.parameter_list, functions)):
            yield f"{name} reads the ids, and a macro or a repeated header declares it"
    parameters = syntax.definitions(syntax.kernel)[0].parameters
    if not parameters:
        yield "it has no parameters"
    for parameter in parameters:
        if not type_name(parameter.type):
            yield f"the type of its parameter {parameter.name} cannot be named"


def _why_not_specialised(reach: Reach, code: str, parameters: list[Node]) -> Iterator[str]:
    options = reach.syntax.options
    if options.relaxes_maths or _RELAXING_PRAGMA.search(code):
        yield "it is built with relaxed maths, so a rebuild could round differently"
    if not options.is_optimised:
        yield "it is built without optimisation"
    for name in sorted(filter(_ORDERING.match, _called(reach))):
        yield f"it calls {name}, so the order of its work-items may matter"
    kinds = {type_.kind for each in parameters for type_ in (each.type, each.type.pointee)}
    for nodes in reach.nodes.values():
        for node in nodes:
            pointee = node.type.pointee
            if pointee.is_volatile and pointee.address_space != "private":
                yield "it uses volatile memory, so its work-items may wait for one another"
            if node.kind == "GOTO_STMT":
                yield "it uses goto"
            if pointee.address_space in ("global", "generic") and _is_foreign(node, kinds):
                yield "it may follow pointers to memory that is not among its arguments"


def _is_foreign(pointer: Node, parameter_kinds: set[str]) -> bool:
    """Whether this expression may get an address from the kernel's data."""
    if pointer.kind == "MEMBER_REF_EXPR":
        return "record" in parameter_kinds
    if pointer.kind in ("CSTYLE_CAST_EXPR", "UNEXPOSED_EXPR") and pointer.children:
        operand = pointer.children[-1]
        return operand.type.kind in ("signed", "unsigned") and operand.value is None
    return pointer.type.address_space in ("global", "constant")
