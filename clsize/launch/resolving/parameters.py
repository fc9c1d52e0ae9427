"""What a kernel does with each parameter, which tells the tuner what it must copy and reset."""

import functools
import re
from typing import TYPE_CHECKING, NamedTuple

import pyopencl as cl

from clsize.analysis.preprocessor import FileStamp
from clsize.launch.capture.sources import ProgramText, is_what_was_built
from clsize.launch.resolving.inspection import ask_device

if TYPE_CHECKING:
    from clsize.analysis.syntax import Node, Syntax


class Use(NamedTuple):
    """The defaults are right for any parameter."""

    may_read: bool = True
    may_write: bool = True
    may_be_local: bool = True
    is_constant: bool = False


def uses_of(kernel: cl.Kernel, device: cl.Device, text: ProgramText | None) -> list[Use]:
    """One for each parameter. Only `p[i] = value` and loads of a const `p[i]` are understood."""
    from clsize.analysis.traits import examine

    unknown = [Use()] * kernel.num_args
    if text is None:
        return unknown
    name = kernel.function_name

    def read(syntax: "Syntax") -> tuple[list[Use], tuple[FileStamp, ...]]:
        definitions = syntax.definitions(name)
        is_clear = len(definitions) == 1 and not syntax.errors.keys() & {None, name}
        return _uses(definitions[0]) if is_clear else [], syntax.stamps

    ask = functools.partial(ask_device, kernel.context, device, text.options)
    uses, includes = examine(text.text, text.options, ask, device.address_bits, read) or ([], ())
    is_proven = len(uses) == len(unknown) and is_what_was_built(kernel, text, includes)
    return uses if is_proven else unknown


def _uses(kernel: "Node") -> list[Use]:
    parameters = [child for child in kernel.children if child.kind == "PARM_DECL"]
    mentions: dict[str, list[Node]] = {parameter.name: [] for parameter in parameters}
    stores, loads = set(), set()
    for node in kernel.children[-1].walk():
        if node.kind == "DECL_REF_EXPR" and node.name in mentions:
            mentions[node.name].append(node)
        elif node.kind == "BINARY_OPERATOR" and node.operator == "=":
            stores.add(_subscripted(node.children[0]))
        elif node.kind == "UNEXPOSED_EXPR" and node.children and _is_plain_value(node):
            loads.add(_subscripted(node.children[0]))

    uses = []
    for parameter in parameters:
        kind, found = parameter.type_name, set(mentions[parameter.name])
        is_const = re.match(r"(const\b|__constant\b)[^*]*\*[^*]*$", kind) is not None
        only_loaded = not found or (is_const and found <= loads) or "__read_only image" in kind
        only_stored = found <= stores or "__write_only image" in kind
        uses.append(Use(not only_stored, not only_loaded, "__local" in kind, "__constant" in kind))
    return uses


def _is_plain_value(node: "Node") -> bool:
    """A load drops the address space, whereas a part of an element keeps it."""
    return not re.search(r"\*|__global|__constant|\bconst\b", node.type_name)


def _subscripted(node: "Node") -> "Node | None":
    """The `p` of `p[i]`."""
    if node.kind != "ARRAY_SUBSCRIPT_EXPR":
        return None
    base = node.children[0]
    return base.children[0] if base.kind == "UNEXPOSED_EXPR" and len(base.children) == 1 else None
