"""What a kernel does with each parameter, which tells the tuner what it must copy and reset."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clsize.analysis.reach import Reach
    from clsize.analysis.syntax import Node


class Use(NamedTuple):
    """The defaults are right for any parameter."""

    may_read: bool = True
    may_write: bool = True
    may_be_local: bool = True
    is_constant: bool = False


def parameter_uses(reach: Reach) -> list[Use]:
    """One for each parameter, or none after an error.

    Only `p[i] = value` and loads of a const `p[i]` are understood.
    """
    syntax = reach.syntax
    definitions = syntax.definitions(syntax.kernel)
    if syntax.doubt or reach.errors or len(definitions) != 1:
        return []
    mentions: dict[Node | None, set[Node]] = {each: set() for each in definitions[0].parameters}
    stores, loads = set(), set()
    for node in definitions[0].walk():
        if node.target in mentions:
            mentions[node.target].add(node)
        elif node.kind == "BINARY_OPERATOR" and node.operator == "=":
            stores.add(_subscripted(node.children[0]))
        elif node.kind == "UNEXPOSED_EXPR" and node.children and _is_plain_value(node):
            loads.add(_subscripted(node.children[0]))

    uses = []
    for parameter in definitions[0].parameters:
        found, kind, pointee = mentions[parameter], parameter.type.kind, parameter.type.pointee
        is_constant = pointee.address_space == "constant"
        is_const = (pointee.is_const or is_constant) and pointee.kind != "pointer"
        only_loaded = not found or (is_const and found <= loads) or kind == "read_only_image"
        only_stored = found <= stores or kind == "write_only_image"
        is_local = parameter.type.has_local_memory
        uses.append(Use(not only_stored, not only_loaded, is_local, is_constant))
    return uses


def _is_plain_value(node: Node) -> bool:
    """A load drops the address space, whereas a part of an element keeps it."""
    type_ = node.type
    return type_.kind != "pointer" and not type_.address_space and not type_.is_const


def _subscripted(node: Node) -> Node | None:
    """The `p` of `p[i]`."""
    if node.kind != "ARRAY_SUBSCRIPT_EXPR":
        return None
    base = node.children[0]
    return base.children[0] if base.kind == "UNEXPOSED_EXPR" and len(base.children) == 1 else None
