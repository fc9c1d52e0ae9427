"""Names for the places in which a kernel keeps values, coarse enough to need no pointer analysis.

A variable is its own place, and so is the memory behind each global pointer. All private arrays,
and all variables whose address is taken, are one place.
"""

from collections.abc import Hashable, Iterable

from clsize.analysis.syntax import Node

_PRIVATE_MEMORY = "private memory"


def dereferenced(node: Node) -> Node | None:
    """The `p` of `p[i]`, `*p` or `p->member`."""
    is_dereference = node.kind == "UNARY_OPERATOR" and node.operator == "*"
    if is_dereference or node.kind in ("ARRAY_SUBSCRIPT_EXPR", "MEMBER_REF_EXPR"):
        return next((each for each in node.children if each.type.kind == "pointer"), None)
    return None


def _whole(node: Node) -> Node:
    """The whole of which an expression names a member or a component."""
    while node.children and node.kind != "UNARY_OPERATOR" and not dereferenced(node):
        node = node.children[0]
    return node


def variable_of(node: Node) -> Node | None:
    return _whole(node).target


class Places:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._in_memory = {
            variable_of(node.children[0])
            for node in nodes
            if node.kind == "UNARY_OPERATOR" and node.operator == "&"
        }

    def of_variable(self, variable: Node) -> Hashable:
        is_array = variable.type.kind == "array"
        if variable.type.address_space == "constant":
            return variable
        return _PRIVATE_MEMORY if is_array or variable in self._in_memory else variable

    def of(self, node: Node) -> Hashable:
        base = _whole(node)
        pointer = dereferenced(base)
        if pointer:
            return self.behind(pointer)
        return self.of_variable(base.target) if base.target else _PRIVATE_MEMORY

    def behind(self, pointer: Node) -> Hashable:
        if pointer.type.pointee.address_space not in ("global", "constant", "generic"):
            return _PRIVATE_MEMORY
        named = (each.target for each in pointer.walk() if each.type.kind in ("pointer", "array"))
        variable = next(filter(None, named), None)
        if variable and variable.type.kind == "array":
            return self.of_variable(variable)
        return _PRIVATE_MEMORY if pointer.type.pointee.address_space == "generic" else (variable,)
