"""Where a twin's new constants could be folded into floating-point arithmetic.

A compiler evaluates a product of constants, a division by one, or a function of one in its own
way, which may round differently from the device, and it fuses a product with a sum once nothing
stands between them. This follows every value that could become constant to those operands. It
ignores the order of statements, so it errs towards finding more.
"""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from clsize.analysis.builtins import RANGE_QUERIES
from clsize.analysis.reach import LOOPS, Reach
from clsize.analysis.syntax import Node, Type
from clsize.analysis.twins.places import Places, dereferenced, variable_of

RANGE, INTERIOR = "range", "interior"
Cause = int | str | Node
"""What makes a value constant: a parameter's index, RANGE, INTERIOR, or a loop that is unrolled."""

_EXACT = re.compile(
    r"convert_|vload|vstore|(read|write)_image|is|f?(min|max)$|(bit)?select|shuffle"
    r"|(fabs|clamp|floor|ceil|trunc|rint|round|copysign|sign|signbit|step)$"
)
_READS_MEMORY = re.compile(r"read_image|get_image|get_work_dim")
_BRANCHES = ("IF_STMT", "SWITCH_STMT", "CONDITIONAL_OPERATOR", *LOOPS)
_STEPS = ("x++", "x--", "++x", "--x")
_MOST_VISITS = 250_000


class TooTangled(Exception):
    pass


class _Value(NamedTuple):
    causes: frozenset[Cause] | None = None
    """None if it is never constant. Empty if it is as constant in the original kernel."""
    follows_ids: bool = False
    """It may be a sum of multiples of the ids, whose bounds the compiler knows."""

    def merged(self, other: "_Value") -> "_Value":
        """One value or the other."""
        causes = self.causes
        if other.causes is not None:
            causes = other.causes | (causes or frozenset())
        return _Value(causes, self.follows_ids or other.follows_ids)

    def chosen_by(self, causes: frozenset[Cause]) -> "_Value":
        return self if self.causes is None else self._replace(causes=self.causes | causes)


_DATA, _OLD = _Value(), _Value(frozenset())


def foldable_operands(
    reach: Reach, constants: Iterable[int], long_axes: Iterable[int]
) -> dict[Node, frozenset[Cause]]:
    """The operands that must not be seen as constants, each with what would make it one.

    Args:
        reach: The kernel.
        constants: The indices of the parameters that become constants.
        long_axes: The axes with too many ids for a compiler to write out one by one.

    Raises:
        TooTangled: The answer would take too long.
    """
    return _Flow(reach, constants, long_axes).operands()


def _is_float(type_: Type) -> bool:
    return (type_.element if type_.kind == "vector" and type_.element else type_).kind == "float"


def _operation(operands: list[_Value], is_linear: bool) -> _Value:
    if any(each == _DATA for each in operands):
        return _DATA
    causes = None
    if all(each.causes is not None for each in operands):
        causes = frozenset(cause for each in operands for cause in each.causes or ())
    if not any(each.follows_ids for each in operands):
        return _Value(causes)
    if is_linear:
        return _Value(causes, True)
    # Known bounds can decide a comparison, a clamp or a quotient.
    return _Value(frozenset({INTERIOR, *(causes or ())}), True)


class _Flow:
    def __init__(self, reach: Reach, constants: Iterable[int], long_axes: Iterable[int]) -> None:
        self._long_axes = set(long_axes)
        self._nodes = [node for nodes in reach.nodes.values() for node in nodes]
        self._parents = {child: node for node in self._nodes for child in node.children}
        self._values: dict[Node, _Value] = {}
        self._stored: dict[Hashable, _Value] = {}
        """By variable; by function, for its result; and by buffer, for what was stored in it."""
        self._exits: dict[Node, frozenset[Cause]] = {}
        """By loop, what decides its `break` and `continue` statements."""
        self._visits = 0
        self._has_changed = True
        self._places = Places(self._nodes)
        parameters = reach.syntax.definitions(reach.syntax.kernel)[0].parameters
        for index in constants:
            self._store(self._places.of_variable(parameters[index]), _Value(frozenset({index})))

    def operands(self) -> dict[Node, frozenset[Cause]]:
        # Children come before their parents, and earlier statements before later ones.
        order, pending = [], [node for node in self._nodes if node not in self._parents]
        while pending:
            order.append(pending.pop())
            pending += order[-1].children
        while self._has_changed:
            self._has_changed = False
            for node in reversed(order):
                self._spend()
                self._values[node] = self._evaluate(node)
        return {each: causes for node in order for each, causes in self._inexact(node) if causes}

    def _spend(self) -> None:
        self._visits += 1
        if self._visits > _MOST_VISITS:
            raise TooTangled

    def _of(self, node: Node) -> _Value:
        return self._values.get(node, _DATA)

    def _causes(self, node: Node) -> frozenset[Cause]:
        return self._of(node).causes or frozenset()

    def _inexact(self, node: Node) -> list[tuple[Node, frozenset[Cause]]]:
        operands = node.children
        if node.kind == "CALL_EXPR":
            callee = operands[0].unwrapped()
            if callee.target or _EXACT.match(callee.name) or not _is_float(node.type):
                return []
            return [
                (each, self._causes(each)) for each in operands[1:] if not each.type.pointee.size
            ]
        if node.kind == "CONDITIONAL_OPERATOR" and _is_float(node.type):
            has_product = any(each.unwrapped().operator in ("*", "/") for each in operands[1:])
            return self._fusing(node, operands[0]) if has_product else []
        if len(operands) != 2 or not any(_is_float(each.type) for each in operands):
            return []
        left, right = operands
        if node.operator in ("/", "/="):
            return [(right, self._causes(right))]
        if node.operator in ("*", "*=") and None not in (self._of(n).causes for n in operands):
            if node.operator == "*=":
                return [(right, self._causes(left) | self._causes(right))]
            return [(each, self._causes(each)) for each in operands]
        if node.operator in ("*", "*="):
            factors = operands if node.operator == "*" else [right]
            return [pair for each in factors for pair in self._fusing(each, each)]
        return []

    def _fusing(self, operand: Node, decider: Node) -> list[tuple[Node, frozenset[Cause]]]:
        """A choice that is decided, or a factor of 1, lets a product fuse with a later sum."""
        causes = self._causes(decider)
        return [] if all(isinstance(each, Node) for each in causes) else [(operand, causes)]

    def _evaluate(self, node: Node) -> _Value:
        kind, children = node.kind, node.children
        if node.value is not None:
            return _OLD
        if kind == "DECL_REF_EXPR":
            return (
                self._stored.get(self._places.of_variable(node.target), _DATA)
                if node.target
                else _DATA
            )
        if kind == "CALL_EXPR":
            return self._call(node)
        values = [self._of(child) for child in children if child.kind != "TYPE_REF"]
        if kind == "VAR_DECL" and values:
            self._store(self._places.of_variable(node), values[-1])
        elif kind == "RETURN_STMT" and values:
            self._assign(node, None, values[0])
        elif kind in ("BREAK_STMT", "CONTINUE_STMT"):
            self._note_exit(node)
        elif node.operator == "=":
            return self._assign(node, children[0], values[1])
        elif kind == "COMPOUND_ASSIGNMENT_OPERATOR" or node.operator in _STEPS:
            return self._assign(node, children[0], self._arithmetic(node, values))
        elif kind == "CONDITIONAL_OPERATOR":
            return values[1].merged(values[-1]).chosen_by(self._causes(children[0]))
        elif kind == "ARRAY_SUBSCRIPT_EXPR":
            index = _operation([values[1]], is_linear=True).causes
            contents = self._stored.get(self._places.of(node), _DATA)
            is_table = node.type.address_space == "constant"
            return _DATA if is_table and index is None else contents.chosen_by(index or frozenset())
        elif dereferenced(node):
            return self._stored.get(self._places.of(node), _DATA)
        elif kind in ("BINARY_OPERATOR", "UNARY_OPERATOR") and node.operator != ",":
            return self._arithmetic(node, values)
        elif kind.endswith("_EXPR") or kind in ("BINARY_OPERATOR", "COMPOUND_STMT"):
            merged = _DATA
            for value in values:
                merged = merged.merged(value)
            return _Value(merged.causes) if _is_float(node.type) else merged
        return _DATA

    def _arithmetic(self, node: Node, values: list[_Value]) -> _Value:
        operator = node.operator
        if operator in ("&&", "||"):  # One side can decide it.
            return _operation(values[:1], False).merged(_operation(values[1:], False))
        cancels = operator in ("-", "-=") and sum(each.follows_ids for each in values) > 1
        is_linear = operator in ("+", "-", "*", "<<", "+=", "-=", "*=", *_STEPS)
        return _operation(values, is_linear and not cancels)

    def _call(self, node: Node) -> _Value:
        callee, arguments = node.children[0].unwrapped(), node.children[1:]
        values = [self._of(each) for each in arguments]
        if callee.target:
            for parameter, value in zip(callee.target.parameters, values, strict=False):
                self._store(self._places.of_variable(parameter), value)
            return self._stored.get(callee.target, _DATA)
        name = callee.name
        if name in ("get_global_id", "get_global_linear_id"):
            is_long = (arguments[0].integer if arguments else 0) in self._long_axes
            return _Value(None if is_long else frozenset({INTERIOR}), True)
        if name in RANGE_QUERIES:
            return _Value(frozenset({RANGE}))
        if _READS_MEMORY.match(name):
            return _DATA
        pointers = [each for each in arguments if each.type.kind == "pointer"]
        numbers = [self._of(each) for each in arguments if each not in pointers]
        if pointers and name.startswith("vload"):
            return self._stored.get(self._places.behind(pointers[0]), _DATA)
        if pointers and numbers:  # vstore, sincos and the like
            self._store(self._places.behind(pointers[0]), numbers[0])
        if name in ("select", "bitselect"):
            return values[0].merged(values[1]).chosen_by(values[2].causes or frozenset())
        result = _operation(numbers, is_linear=name.startswith(("mad24", "mul24", "convert_")))
        return _Value(result.causes) if _is_float(node.type) else result

    def _assign(self, node: Node, target: Node | None, value: _Value) -> _Value:
        """Stores `value`, and with it whatever decides if this statement runs."""
        variable = variable_of(target) if target else None
        scope = self._parents.get(variable) if variable else None
        if scope is not None and scope.kind == "DECL_STMT":
            scope = self._parents[scope]
        causes: frozenset[Cause] = frozenset()
        outer = node
        while outer is not scope and outer in self._parents:
            outer = self._parents[outer]
            causes |= self._deciders(outer)
        key = self._places.of(target) if target else outer
        is_update = node.operator != "=" or any(
            each.target is variable for each in node.children[-1].walk() if variable
        )
        self._store(key, value.chosen_by(causes))
        # Where this statement is left out, an earlier constant survives. A sum's zero is harmless.
        if key in self._stored and not (target and is_update):
            self._store(key, self._stored[key].chosen_by(causes))
        return value

    def _deciders(self, node: Node) -> frozenset[Cause]:
        self._spend()
        if node.kind not in _BRANCHES and node.operator not in ("&&", "||"):
            return frozenset()
        tests = node.children[:1]
        if node.kind in LOOPS:
            tests = node.children[1:] if node.kind == "DO_STMT" else node.children[:-1]
        causes = frozenset(cause for test in tests for cause in self._causes(test))
        return causes | {node} | self._exits.get(node, set()) if node.kind in LOOPS else causes

    def _note_exit(self, node: Node) -> None:
        causes: frozenset[Cause] = frozenset()
        while node.kind not in LOOPS and node in self._parents:
            causes |= self._deciders(node)
            node = self._parents[node]
        known = self._exits.get(node, frozenset())
        self._has_changed |= not causes <= known
        self._exits[node] = known | causes

    def _store(self, key: Hashable, value: _Value) -> None:
        old = self._stored.get(key, _DATA)
        self._stored[key] = new = old.merged(value)
        self._has_changed |= new != old
