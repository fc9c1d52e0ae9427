"""The changes that one twin makes within the user's functions."""

from collections.abc import Callable, Container

from clsize.analysis.builtins import APPROXIMATION
from clsize.analysis.flow import Flow, Operation, result_bound
from clsize.analysis.syntax import Node
from clsize.analysis.twins.edits import Edit
from clsize.analysis.twins.hazards import Hazards
from clsize.analysis.twins.outlines import ParsedKernel, type_name

_BITS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_PARAMETERS = ("clsize_a", "clsize_b", "clsize_c")
_LARGER = "({0} < {1} ? {1} : {0})"
WRITTEN_OUT = {
    **{symbol: f"{{0}} {symbol} {{1}}" for symbol in "+-*"},
    "%": "(0 <= {0} && {0} < {1} ? {0}"
    " : 0 < {1} && {1} <= {0} && {0} - {1} < {1} ? {0} - {1} : {0} % {1})",
    "min": "({1} < {0} ? {1} : {0})",
    "max": _LARGER,
    "clamp": f"({{2}} < {_LARGER} ? {{2}} : {_LARGER})",
    "abs": "({type})({0} < 0 ? -({type}){0} : ({type}){0})",
}


def uniform_calls(flow: Flow) -> list[Node]:
    """Costly built-ins with the same arguments in every work-item, which a block can share."""

    def is_uniform(operation: Operation) -> bool:
        values = [value for _, value in operation.operands]
        return (
            bool(APPROXIMATION.fullmatch(operation.name))
            and not any(value.varies or value.places for value in values)
            and not all(value.may_be_old for value in values)
            and not operation.depends_on_data
        )

    return list(_always(flow, is_uniform))


def coordinate_operations(flow: Flow, remainders: Container[Node]) -> dict[Node, str]:
    """Those for `write_out`. A vector's sums wrap, so they must be known not to overflow."""

    def is_of_coordinates(operation: Operation) -> bool:
        node, name, operands = operation[:3]
        if name not in WRITTEN_OUT or not node.type.is_integer:
            return False
        if all(value.is_old and not value.causes for _, value in operands):
            return False  # It may have to stay a constant expression.
        if name == "%":
            return node in remainders
        if node.type.kind != "vector":
            return node.kind == "CALL_EXPR"
        bound = result_bound(name, [value.bound for _, value in operands])
        is_plain = node.kind == "BINARY_OPERATOR" and bound < node.type.bound
        return node.type.scalar.size >= 4 and (node.kind == "CALL_EXPR" or is_plain)

    return _always(flow, is_of_coordinates)


def _always(flow: Flow, test: Callable[[Operation], bool]) -> dict[Node, str]:
    """The operations that pass on every chain of calls, with their names."""
    failed = {each.node for each in flow.operations if not test(each)}
    return {each.node: each.name for each in flow.operations if each.node not in failed}


class Rewrite:
    """Each method says whether the change could be made."""

    def __init__(self, kernel: ParsedKernel) -> None:
        self._kernel, self._editor = kernel, kernel.editor
        self._wraps: list[tuple[Node, list[Edit]]] = []
        self._edits: list[Edit] = []
        self._functions: dict[tuple[str, str], str] = {}
        self.definitions: dict[str, None] = {}
        """Of the functions that the edits call, in order."""

    def edits(self) -> list[Edit]:
        # Of calls that open at one place, the one that closes last comes first.
        wraps = sorted(self._wraps, key=lambda wrap: -wrap[0].end)
        return [*(edit for _, edits in wraps for edit in edits), *dict.fromkeys(self._edits)]

    def guard(self, operand: Node, name: str) -> bool:
        """Pass an operand through a function of kernels/twin_guards.h."""
        type_, spelled = operand.type, type_name(operand.type)
        if not (type_.is_float or type_.is_integer) or spelled[:4] in ("", "half"):
            return False
        if name == "own" and spelled not in ("float", "double"):
            return False
        lane = _BITS[type_.scalar.size]
        bits = f"{lane}{type_.length or ''}"
        for each in ("hide", name):
            self.definitions[f"CLSIZE_GUARD_{each}({spelled}, {bits}, {lane})"] = None
        return self._wrap(operand, f"clsize_{name}_{spelled}")

    def convert_as_scalars(self, hazards: Hazards) -> bool:
        """Call before `guard`, as these calls change an operand's type and so go outside."""
        return hazards.may_vectorise and all(
            self._wrap(operand, name) if name.startswith("convert") else self.guard(operand, name)
            for operand, name in hazards.conversions.items()
        )

    def share(self, call: Node) -> bool:
        """Keep a built-in out of line, so that the compiler lifts the whole call from its loop."""
        arguments = ", ".join(_PARAMETERS[: len(call.children) - 1])
        result = f"{call.children[0].unwrapped().name}({arguments})"
        return self._replace(call, "CLSIZE_ONCE __attribute__((const))", result)

    def write_out(self, node: Node, name: str) -> bool:
        """Write an integer operation of `WRITTEN_OUT` in plain scalar code.

        LLVM vectorises no loop that has vectors in it. And PoCL links its built-ins too late for
        a clamp of an id to vanish in the interior.
        """
        operands = _operands(node)
        lanes = [
            WRITTEN_OUT[name].format(
                *(
                    f"{parameter}.s{lane:x}" if each.type.kind == "vector" else parameter
                    for parameter, each in zip(_PARAMETERS, operands, strict=False)
                ),
                type=type_name(node.type.scalar),
            )
            for lane in range(node.type.length or 1)
        ]
        result = f"({type_name(node.type)})({', '.join(lanes)})"
        return self._replace(node, "static inline CLSIZE_INLINE", result)

    def _replace(self, node: Node, attributes: str, result: str) -> bool:
        """Turn a call or an operator into a call of a new function, with this result."""
        returned, *types = (type_name(each.type) for each in (node, *_operands(node)))
        parameters = ", ".join(map(" ".join, zip(types, _PARAMETERS, strict=False)))
        rest = f"({parameters}) {{ return {result}; }}"
        name = self._functions.setdefault((returned, rest), f"clsize_f{len(self._functions)}")
        edits = self._editor.as_call(node, name) if returned and all(types) else []
        if edits:
            self.definitions[f"{attributes} {returned} {name}{rest}"] = None
            self._wraps.append((node, edits))
        return bool(edits)

    def before_loop(self, loop: Node, pragma: str) -> bool:
        edit = self._editor.before_loop(loop, f"{pragma} ")
        if edit is None or loop in self._kernel.loops_with_pragmas:
            return False
        self._edits.append(edit)
        return True

    def inline_helpers(self) -> None:
        """A call that stays would stop vectorisation, and hide the constants from the helper."""
        reach, done = self._kernel.reach, set()
        for name in reach.nodes:
            # Callees come first, so one that is not done yet leads back here.
            if any(
                call.name in reach.nodes and call.name not in done for call in reach.calls[name]
            ):
                continue
            done.add(name)
            for function in reach.syntax.definitions(name):
                place = self._editor.parameter_list(function)
                if place and {"kernel", "noinline", "optnone"}.isdisjoint(function.attributes):
                    text = "CLSIZE_INLINE CLSIZE_FLATTEN "
                    self._edits.append(place._replace(end=place.start, text=text))

    def _wrap(self, operand: Node, function: str) -> bool:
        edits = self._editor.around(operand, function)
        self._wraps.append((operand, edits))
        return bool(edits)


def _operands(node: Node) -> list[Node]:
    return node.children[node.kind == "CALL_EXPR" :]
