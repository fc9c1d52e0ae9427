"""How a kernel walks memory and how much it computes.

These are estimates. They steer the shape of a group and never decide whether a plan is safe.
Each expression is followed as a linear function of the work-item's ids.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import prod

from clsize.analysis.syntax import Node, Syntax

_UNKNOWN_FACTOR = 1000.0
_UNKNOWN_TRIPS = 8
_NODE_BUDGET = 20_000
# Each level takes up to five of Python's thousand frames.
_DEEPEST = 100
_UNSHARED_WEIGHT = 100
_LOCAL = 3
_LANES = {"x": 0, "y": 1, "z": 2, "w": 3, "s0": 0, "s1": 1, "s2": 2, "s3": 3}
_CHEAP_CALL = re.compile(r"get_|convert_|f?(min|max|abs)|clamp|select|mad|mul24|fma|vload|vstore")
_COSTLY_CALL_OPERATIONS = 12


@dataclass(frozen=True)
class Value:
    steps: dict[int, float] = field(default_factory=dict)
    """How far the value moves for one step of each id: 0 to 2 global, 3 to 5 local."""
    constant: int | None = None
    in_global_memory: bool = False
    local_items: int = 0
    """For a pointer into a local array, the length of that array."""
    lanes: tuple[Value, ...] = ()

    def scaled(self, factor: float) -> Value:
        return Value({axis: step * factor for axis, step in self.steps.items() if factor})

    def lane(self, index: int) -> Value:
        return self.lanes[index] if index < len(self.lanes) else Value(self.steps)


def _merged(values: Iterable[Value]) -> Value:
    """A sum of values, or a choice between them: for each id, the largest step."""
    values = list(values)
    steps: dict[int, float] = {}
    for value in values:
        for axis, step in value.steps.items():
            steps[axis] = max(step, steps.get(axis, 0))
    width = max((len(value.lanes) for value in values), default=0)
    return Value(
        steps,
        in_global_memory=any(value.in_global_memory for value in values),
        local_items=max((value.local_items for value in values), default=0),
        lanes=tuple(_merged(value.lane(index) for value in values) for index in range(width)),
    )


def _combined(operator: str, left: Value, right: Value) -> Value:
    if operator in ("<<", ">>") and right.constant is not None and 0 <= right.constant < 64:
        operator, right = "*" if operator == "<<" else "/", Value(constant=1 << right.constant)
    if operator == "*" and right.steps and not left.steps:
        left, right = right, left
    if operator in ("*", "/") and not right.steps and not left.lanes:
        factor = _UNKNOWN_FACTOR if right.constant is None else abs(right.constant) or 1
        return left.scaled(factor if operator == "*" else 1 / factor)
    if operator in ("<", ">", "<=", ">=", "==", "!=", "&&", "||"):
        return Value()
    return right if operator == "," else _merged((left, right))


class Walk:
    """One pass through a kernel and its helpers, gathering the accesses."""

    def __init__(self, syntax: Syntax, kernel: Node) -> None:
        self.reads: Counter[int] = Counter()
        """For each axis, the weight of the reads that are contiguous along it."""
        self.writes: Counter[int] = Counter()
        self.operations = 0
        self.local_arrays: list[int] = []
        self.local_accesses: list[Value] = []
        self._syntax = syntax
        self._variables: dict[str, Value] = {}
        self._returned: list[Value] = []
        self._callers: list[Node] = []
        self._repeats = 1
        self._nodes_left = _NODE_BUDGET
        self._depth = 0
        parameters = [child for child in kernel.children if child.kind == "PARM_DECL"]
        in_global = [bool(re.search("__global|__constant", p.type_name)) for p in parameters]
        self._enter(kernel, [Value(in_global_memory=flag) for flag in in_global])

    def _enter(self, function: Node, arguments: list[Value]) -> Value:
        names = [child.name for child in function.children if child.kind == "PARM_DECL"]
        outer = self._variables, self._returned
        self._variables, self._returned = dict(zip(names, arguments, strict=False)), []
        self._callers.append(function)
        self._value(function.children[-1])
        self._callers.pop()
        result = _merged(self._returned)
        self._variables, self._returned = outer
        return result

    def _value(self, node: Node) -> Value:
        self._nodes_left -= 1
        if self._nodes_left < 0 or self._depth >= _DEEPEST:
            return Value()
        self._depth += 1
        value = self._evaluate(node)
        self._depth -= 1
        return value

    def _evaluate(self, node: Node) -> Value:
        match node.kind:
            case "INTEGER_LITERAL":
                return Value(constant=node.integer)
            case "DECL_REF_EXPR":
                return self._variables.get(node.name) or Value(constant=node.integer)
            case "VAR_DECL":
                return self._declare(node)
            case "CALL_EXPR":
                return self._call(node)
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                return self._binary(node)
            case "FOR_STMT" | "WHILE_STMT" | "DO_STMT":
                return self._loop(node)
            case "ARRAY_SUBSCRIPT_EXPR" | "UNARY_OPERATOR" | "MEMBER_REF_EXPR":
                return self._load(node)
        values = [self._value(child) for child in node.children if child.kind != "TYPE_REF"]
        if node.kind == "RETURN_STMT":
            self._returned += values
        if node.kind == "INIT_LIST_EXPR" and len(values) > 1:
            return replace(_merged(values), lanes=tuple(values))
        if len(values) != 1:
            return _merged(values[1:] if node.kind == "CONDITIONAL_OPERATOR" else values)
        if values[0].lanes and node.kind == "UNEXPOSED_EXPR" and "vector" not in node.type_name:
            return values[0].lane(_LANES.get(node.last_token, len(values[0].lanes)))
        return values[0]

    def _declare(self, node: Node) -> Value:
        if node.array_shape and "__local" in node.type_name:
            self.local_arrays.append(prod(node.array_shape))
            value = Value(local_items=self.local_arrays[-1])
        else:
            value = self._value(node.children[-1]) if node.children else Value()
        self._variables[node.name] = value
        return Value()

    def _loop(self, node: Node) -> Value:
        bounds = [child for child in node.children[:-1] if child.kind == "BINARY_OPERATOR"]
        limits = [b.children[1].integer for b in bounds if b.operator in ("<", "<=")]
        trips = max(limits[0], 2) if limits and limits[0] is not None else _UNKNOWN_TRIPS
        # A grid-stride loop over a range of one item an element, the usual case, runs once.
        strides = [n for n in node.children[:-1] if n.kind == "COMPOUND_ASSIGNMENT_OPERATOR"]
        if any(stride.children[1].integer is None for stride in strides):
            trips = 1
        outer = self._repeats
        self._repeats = min(outer * trips, 10**6)
        for child in node.children:
            self._value(child)
        self._repeats = outer
        return Value()

    def _binary(self, node: Node) -> Value:
        left, right = node.children
        self.operations += self._repeats
        if node.operator != "=" and node.kind == "BINARY_OPERATOR":
            a, b = self._value(left), self._value(right)
            if a.constant is not None and b.constant is not None:
                return Value(constant=node.integer)
            return _combined(node.operator, a, b)
        value = self._value(right)
        address = self._address(left)
        if address is not None:
            self._record(address, self.writes)
        elif left.kind == "DECL_REF_EXPR":
            old = self._variables.get(left.name, Value())
            if node.operator != "=":
                value = _combined(node.operator[:-1], old, value)
            # An assignment under a condition, such as a clamp, leaves the usual path as it was.
            self._variables[left.name] = value if value.steps else _merged((old, value))
        elif left.kind == "UNEXPOSED_EXPR" and left.children[0].kind == "DECL_REF_EXPR":
            name, lane = left.children[0].name, _LANES.get(left.last_token)
            old = self._variables.get(name, Value())
            lanes = tuple(
                _merged((old.lane(i), value)) if i == lane else old.lane(i) for i in range(4)
            )
            self._variables[name] = Value(lanes=lanes)
        return value

    def _address(self, node: Node) -> Value | None:
        """Where an expression that names memory points; None for any other expression."""
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            base, index = (self._value(child) for child in node.children)
            return _merged((base, index.scaled(prod(node.array_shape))))
        if node.kind == "UNARY_OPERATOR" and node.operator == "*":
            return self._value(node.children[0])
        if node.kind in ("MEMBER_REF_EXPR", "PAREN_EXPR", "UNEXPOSED_EXPR") and node.children:
            inner = node.children[0]
            is_arrow = node.kind == "MEMBER_REF_EXPR" and "*" in inner.type_name
            return self._value(inner) if is_arrow else self._address(inner)
        return None

    def _load(self, node: Node) -> Value:
        if node.kind == "UNARY_OPERATOR" and node.operator == "&":
            return self._address(node.children[0]) or Value()
        address = self._address(node)
        if address is None:
            # A variable that is stepped or negated is no longer the constant it began as.
            return replace(_merged(map(self._value, node.children)), constant=None)
        if node.kind == "ARRAY_SUBSCRIPT_EXPR" and node.array_shape:
            return address
        self._record(address, self.reads)
        # What is loaded varies with the ids, but in no way that can be followed.
        return Value(dict.fromkeys(address.steps, _UNKNOWN_FACTOR**3))

    def _call(self, node: Node) -> Value:
        name = node.name
        arguments = [self._value(child) for child in node.children[1:]]
        helpers = [h for h in self._syntax.definitions(name) if h not in self._callers]
        if helpers:
            return self._enter(helpers[0], arguments)
        self.operations += self._repeats * (
            1 if _CHEAP_CALL.match(name) else _COSTLY_CALL_OPERATIONS
        )
        if name in ("get_global_id", "get_local_id") and arguments:
            axis = arguments[0].constant
            if axis not in (0, 1, 2) or axis is None:
                return Value()
            return Value({axis: 1} if name == "get_global_id" else {axis: 1, _LOCAL + axis: 1})
        if name == "get_global_linear_id":
            return Value({axis: _UNKNOWN_FACTOR**axis for axis in range(3)})
        if name in ("mad24", "mul24", "mad", "fma") and len(arguments) > 1:
            return _merged((_combined("*", *arguments[:2]), *arguments[2:]))
        if name.startswith(("read_image", "write_image")) and len(arguments) > 1:
            is_read = name.startswith("read")
            place = arguments[-1 if is_read else 1]
            pixel = _merged(lane.scaled(_UNKNOWN_FACTOR**i) for i, lane in enumerate(place.lanes))
            self._record(
                replace(pixel, in_global_memory=True), self.reads if is_read else self.writes
            )
        elif name.startswith(("vload", "vstore")):
            self._record(_merged(arguments[-2:]), self.reads if "load" in name else self.writes)
        elif name.startswith("atom") and arguments:
            self._record(arguments[0], self.writes)
        elif not name.startswith("get_"):
            return _merged(arguments)
        return Value()

    def _record(self, address: Value, votes: Counter[int]) -> None:
        if address.local_items:
            self.local_accesses.append(address)
        steps = sorted((step, axis) for axis, step in address.steps.items() if axis < _LOCAL)
        if not address.in_global_memory or not steps:
            return
        if len(steps) > 1 and steps[0][0] < steps[1][0]:
            votes[steps[0][1]] += self._repeats * _UNSHARED_WEIGHT
        elif len(steps) == 1 and steps[0][0] < _UNKNOWN_FACTOR:
            # Shared by a whole row or column of work-items, so it is mostly cached.
            votes[steps[0][1]] += self._repeats


def contiguous_axes(walk: Walk) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """For reads and for writes, the axes that carry a real share of them, heaviest first."""
    any_unshared = min(max((walk.reads | walk.writes).values(), default=0), _UNSHARED_WEIGHT)

    def main(votes: Counter[int]) -> tuple[int, ...]:
        most = max([any_unshared, *votes.values()])
        return tuple(axis for axis, weight in votes.most_common() if weight * 8 > most)

    return main(walk.reads), main(walk.writes)


def local_array_bounds(walk: Walk) -> tuple[int | None, tuple[int, ...] | None]:
    """The largest group whose local ids stay inside the local arrays: in all, and by axis."""
    totals = []
    by_axis: dict[int, int] = {}
    for address in walk.local_accesses:
        steps = {a - _LOCAL: step for a, step in address.steps.items() if a >= _LOCAL}
        if not steps or not 1 <= min(steps.values()) < _UNKNOWN_FACTOR:
            continue
        totals.append(int(address.local_items / min(steps.values())))
        for axis, step in steps.items():
            if step % _UNKNOWN_FACTOR:
                span = min([address.local_items, *(s for s in steps.values() if s > step)])
                by_axis[axis] = min(int(span / step), by_axis.get(axis, address.local_items))
    if not totals:
        # Arrays of a few items are counters and flags, not a slot for each work-item.
        return max((items for items in walk.local_arrays if items >= 16), default=None), None
    total = max(min(totals), 1)
    return total, tuple(max(by_axis.get(axis, total), 1) for axis in range(3))
