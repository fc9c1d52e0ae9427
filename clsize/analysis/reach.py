"""All the code that a kernel can run, and whether the tree can be trusted to show it.

Clang recovers from an error by dropping things: the statement that holds it, and, without any
message, each later use of a declaration that it made invalid. So an error is out of a kernel's
reach only inside the body of a function that the kernel does not call.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clsize.analysis import builtins
from clsize.analysis.kinds import HARMLESS_ATTRIBUTES, LIBRARY_PREFIXES
from clsize.analysis.syntax import Node, Syntax

LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT")

_UNFOLLOWED_TYPES = {
    "block": "a block",
    "pipe": "a pipe",
    "reserve_id": "a pipe",
    "queue": "a device queue",
    "variable_array": "an array of variable length",
    "unresolved": "an expression that Clang could not resolve",
}


class CallSite(NamedTuple):
    name: str
    may_repeat: bool
    """It is in a loop, or in a function that jumps backwards."""


class Reach:
    """A kernel's call graph. Names stand for all their overloads, whichever Clang picked."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.nodes: dict[str, list[Node]] = {}
        """Every node of each function and program-scope variable reached.

        Callees come first, except where calls form a cycle.
        """
        self.calls: dict[str, list[CallSite]] = {}
        self._visit(syntax.kernel)
        for name, nodes in syntax.declarations.items():
            # The driver's library calls functions of reserved names, and these may replace them.
            is_kernel = any("kernel" in node.attributes for node in nodes)
            if name.startswith(LIBRARY_PREFIXES) and not is_kernel:
                self._visit(name)
        self.errors = [e for name in (None, *self.nodes) for e in syntax.errors.get(name, ())]
        self.doubt = next(self._doubts(), "")
        """Why the kernel may do more than `nodes` shows, as a clause; empty if it cannot."""

    def _visit(self, root: str) -> None:
        declarations = self.syntax.declarations
        entered: dict[str, list[Node]] = {}
        pending = [(root, False)]
        while pending:
            name, is_leaving = pending.pop()
            if is_leaving:
                self.nodes[name] = entered[name]
            elif name not in entered and name not in self.nodes:
                roots = declarations.get(name, [])
                nodes = entered[name] = [node for each in roots for node in each.walk()]
                self.calls[name] = list(_calls(roots, jumps_back(nodes)))
                named = dict.fromkeys(node.name for node in nodes if _is_at_program_scope(node))
                pending.append((name, True))
                pending += [(each, False) for each in named if each in declarations]

    def _doubts(self) -> Iterator[str]:
        syntax = self.syntax
        if syntax.doubt:
            yield syntax.doubt
        for name in (None, *self.nodes):
            if name in syntax.errors:
                yield f"{name or 'its program'} did not parse ({syntax.errors[name][0]})"
        definitions = syntax.definitions(syntax.kernel)
        if len(definitions) != 1 or "kernel" not in definitions[0].attributes:
            yield "its definition was not found in the source"
        # An attribute on any declaration can redirect a name or run code unasked.
        for name, declarations in syntax.declarations.items():
            for node in declarations:
                if name in self.nodes or "kernel" not in node.attributes:
                    yield from (why for child in node.children if (why := _why_odd(child)))
        for name, nodes in self.nodes.items():
            place = "" if name == syntax.kernel else f" in {name}"
            roots = set(syntax.declarations.get(name, ()))
            for node in nodes:
                why = _why_odd(node) or (self._why_unknown(node) if node not in roots else "")
                if why:
                    yield why + place

    def _why_unknown(self, node: Node) -> str:
        name, target = node.name, node.target
        if node.kind == "FUNCTION_DECL":
            return f"it declares {name}, whose body is not known"
        if node.refers_to == "FUNCTION_DECL":
            if name not in self.syntax.names:
                is_known = builtins.observed_by(name) is not None
                return "" if is_known else f"it calls {name}, which is not a known built-in"
            is_overload = target is not None and "overloadable" in target.attributes
            if builtins.is_standard(name) or (is_overload and builtins.COLLECTIVE.search(name)):
                return f"it calls {name}, a built-in that its program declares again"
            if target is None:
                return f"it calls {name}, whose body is not known"
            if "kernel" in target.attributes:
                return f"it calls the kernel {name}"
        elif node.refers_to not in ("", "ENUM_CONSTANT_DECL") and target is None:
            return f"it uses {name}, which its program does not define"
        return ""


def is_state(variable: Node) -> bool:
    """Whether a variable can carry a value from one launch to the next."""
    is_local = variable.type.address_space == "local"
    return variable.outlives_launch and not is_local and not _is_constant(variable)


def jumps_back(nodes: Iterable[Node]) -> bool:
    """Whether a `goto` among a function's nodes, given in source order, may make a loop."""
    labels = set()
    for node in nodes:
        if node.kind == "LABEL_STMT":
            labels.add(node.name)
        elif node.kind == "LABEL_REF" and node.name in labels:
            return True
    return False


def is_loop(node: Node) -> bool:
    """The `do { ... } while (0)` of macros is none."""
    return node.kind in LOOPS and not (node.kind == "DO_STMT" and node.children[-1].value == 0)


def _is_constant(variable: Node) -> bool:
    type_ = variable.type
    is_fixed = type_.address_space == "constant" or type_.is_const or type_.kind == "sampler"
    has_value = any(child.kind not in ("TYPE_REF", "ATTRIBUTE") for child in variable.children)
    return is_fixed and has_value and not type_.is_volatile


def _is_at_program_scope(node: Node) -> bool:
    return node.refers_to == "FUNCTION_DECL" or bool(node.target and node.target.outlives_launch)


def _calls(functions: list[Node], has_goto_loop: bool) -> Iterator[CallSite]:
    pending = [(function, has_goto_loop) for function in functions]
    while pending:
        node, may_repeat = pending.pop()
        if node.refers_to == "FUNCTION_DECL":
            yield CallSite(node.name, may_repeat)
        may_repeat = may_repeat or is_loop(node)
        pending += [(child, may_repeat) for child in node.children]


def _why_odd(node: Node) -> str:
    """What in the node itself goes beyond the part of the language that is understood."""
    if node.kind in ("ASM_STMT", "ASM_LABEL"):
        return "it has inline assembly"
    if node.kind == "ATTRIBUTE" and node.name not in HARMLESS_ATTRIBUTES:
        return f"it depends on the attribute {node.name}"
    if node.type.kind in _UNFOLLOWED_TYPES:
        return f"it uses {_UNFOLLOWED_TYPES[node.type.kind]}"
    if node.kind in ("UNKNOWN", "UNEXPOSED_DECL"):
        return "it uses an extension of the language"
    return ""
