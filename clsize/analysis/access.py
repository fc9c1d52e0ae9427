"""How a kernel walks memory and how much it computes.

These are estimates. They steer the shape of a group and never decide whether a plan is safe.
Each expression is followed as a linear function of the work-item's ids.
"""

from __future__ import annotations

import functools
import operator as operators
import re
from collections import Counter
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, TypeVar

from clsize.analysis.reach import is_loop, jumps_back
from clsize.analysis.syntax import Node, Syntax

_UNKNOWN_FACTOR = 1000.0
_LARGEST_STEP = 1e30
_UNKNOWN_TRIPS = 8
# For its cost, the outermost loop of unknown length is taken to be this much longer still.
_LONG_LOOP = 16
_NODE_BUDGET = 20_000
_UNSHARED_WEIGHT = 100
_LOCAL = 3
_LANES_FOLLOWED = 4
_LANES = {b"x": 0, b"y": 1, b"z": 2, b"w": 3, b"s0": 0, b"s1": 1, b"s2": 2, b"s3": 3}
_FOLDED = {"+": operators.add, "-": operators.sub, "*": operators.mul, "/": operators.floordiv}
_CHEAP_CALL = re.compile(r"get_|convert_|f?(min|max|abs)|clamp|select|mad|mul24|fma|vload|vstore")
_COSTLY_CALL_OPERATIONS = 12


@dataclass(slots=True)
class Value:
    """Never changed once made. Freezing it would make the walk much slower."""

    steps: dict[int, float] = field(default_factory=dict)
    """How far the value moves for one step of each id: 0 to 2 global, 3 to 5 local."""
    constant: int | None = None
    in_global_memory: bool = False
    local_items: int = 0
    """For a pointer into a local array, the length of that array."""
    lanes: tuple[Value, ...] = ()
    is_launch_size: bool = False
    """It comes from the size of the range or of a group."""

    def scaled(self, factor: float) -> Value:
        steps = {a: min(step * factor, _LARGEST_STEP) for a, step in self.steps.items() if factor}
        return Value(steps, is_launch_size=self.is_launch_size)

    def lane(self, index: int) -> Value:
        return self.lanes[index] if index < len(self.lanes) else Value(self.steps)


T = TypeVar("T")
Steps = Generator[Node, Value, T]


def _each(nodes: Iterable[Node]) -> Steps[list[Value]]:
    values = []
    for node in nodes:
        values.append((yield node))
    return values


def _merged(values: Iterable[Value]) -> Value:
    """A sum of values, or a choice between them: for each id, the largest step."""
    values = list(values)
    merged, width = Value(), 0
    for value in values:
        for axis, step in value.steps.items():
            merged.steps[axis] = max(step, merged.steps.get(axis, 0))
        merged.in_global_memory |= value.in_global_memory
        merged.is_launch_size |= value.is_launch_size
        merged.local_items = max(merged.local_items, value.local_items)
        width = max(width, len(value.lanes))
    if width:
        merged.lanes = tuple(_merged(value.lane(i) for value in values) for i in range(width))
    return merged


def _combined(operator: str, left: Value, right: Value) -> Value:
    if left.constant is not None and right.constant and operator in _FOLDED:
        constant = _FOLDED[operator](left.constant, right.constant)
        return Value(constant=constant if abs(constant) < 2**64 else None)
    if operator in ("<<", ">>") and right.constant is not None and 0 <= right.constant < 64:
        operator, right = "*" if operator == "<<" else "/", Value(constant=1 << right.constant)
    if operator == "*" and (right.steps or right.is_launch_size) and not left.steps:
        left, right = right, left
    if operator in ("*", "/") and not right.steps and not left.lanes:
        factor = _UNKNOWN_FACTOR if right.constant is None else abs(right.constant)
        return left.scaled(factor if operator == "*" else 1 / (factor or 1))
    if operator in ("<", ">", "<=", ">=", "==", "!=", "&&", "||"):
        return Value()
    return right if operator == "," else _merged((left, right))


class Walk:
    """One pass through a kernel and its helpers, gathering the accesses.

    Its methods are generators that yield a node to get that node's value, so that the depth of
    the tree does not become the depth of Python's stack.
    """

    def __init__(
        self, syntax: Syntax, kernel: Node, constants: Iterable[tuple[int, int]] = ()
    ) -> None:
        """`constants` are the known integer arguments, as (index, value)."""
        self.reads: Counter[int] = Counter()
        """For each axis, the weight of the reads that are contiguous along it."""
        self.writes: Counter[int] = Counter()
        self.operations = 0
        self.has_unbounded_work = False
        self.local_arrays: list[int] = []
        self.local_accesses: list[Value] = []
        self._syntax = syntax
        self._variables: dict[str, Value] = {}
        self._returned: list[Value] = []
        self._callers: set[Node] = set()
        self._jumps_back = functools.cache(lambda function: jumps_back(function.walk()))
        self._repeats = 1
        self._in_long_loop = False
        spaces = [each.type.pointee.address_space for each in kernel.parameters]
        arguments = [Value(in_global_memory=space in ("global", "constant")) for space in spaces]
        for index, constant in constants:
            arguments[index] = Value(constant=constant)
        self._run(self._enter(kernel, arguments))

    def _run(self, first: Steps[Value]) -> None:
        running = [first]
        value: Any = None
        nodes_left = _NODE_BUDGET
        while running:
            try:
                node = running[-1].send(value)
            except StopIteration as finished:
                running.pop()
                value = finished.value
                continue
            nodes_left -= 1
            if nodes_left < 0:
                self.has_unbounded_work, value = True, Value()
            else:
                running.append(self._evaluate(node.unwrapped() if node.value is None else node))
                value = None

    def _enter(self, function: Node, arguments: list[Value]) -> Steps[Value]:
        names = [each.name for each in function.parameters]
        outer = self._variables, self._returned
        self._variables, self._returned = dict(zip(names, arguments, strict=False)), []
        self._callers.add(function)
        body = [function.body] if function.body else []
        yield from self._repeat(body, None if self._jumps_back(function) else 1)
        self._callers.remove(function)
        result = _merged(self._returned)
        self._variables, self._returned = outer
        return result

    def _count(self, operations: int) -> None:
        self.operations += operations * self._repeats * (_LONG_LOOP if self._in_long_loop else 1)

    def _evaluate(self, node: Node) -> Steps[Value]:
        if node.value is not None:
            return Value(constant=node.integer)
        match node.kind:
            case "DECL_REF_EXPR":
                return self._variables.get(node.name) or Value()
            case "VAR_DECL":
                return (yield from self._declare(node))
            case "CALL_EXPR":
                return (yield from self._call(node))
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                return (yield from self._binary(node))
            case "ARRAY_SUBSCRIPT_EXPR" | "UNARY_OPERATOR" | "MEMBER_REF_EXPR":
                return (yield from self._load(node))
        if is_loop(node):
            return (yield from self._loop(node))
        values = yield from _each(child for child in node.children if child.kind != "TYPE_REF")
        if node.kind == "RETURN_STMT":
            self._returned += values
        if node.kind == "INIT_LIST_EXPR" and len(values) > 1:
            # Lanes have no lanes of their own, or each product of vectors would multiply them.
            lanes = tuple(replace(value, lanes=()) for value in values[:_LANES_FOLLOWED])
            return replace(_merged(values), lanes=lanes)
        if len(values) != 1:
            return _merged(values[1:] if node.kind == "CONDITIONAL_OPERATOR" else values)
        if values[0].lanes and node.kind == "UNEXPOSED_EXPR" and node.type.kind != "vector":
            lane = self._lane(node)
            return values[0].lane(_LANES_FOLLOWED if lane is None else lane)
        return values[0]

    def _lane(self, node: Node) -> int | None:
        """Which component `vector.x` takes. The `x` has no node of its own."""
        contents = self._syntax.files[node.file].contents
        return _LANES.get(contents[max(node.end - 3, 0) : node.end].rpartition(b".")[2])

    def _declare(self, node: Node) -> Steps[Value]:
        if node.type.shape and node.type.address_space == "local":
            self.local_arrays.append(prod(node.type.shape))
            value = Value(local_items=self.local_arrays[-1])
        else:
            value = (yield node.children[-1]) if node.children else Value()
        self._variables[node.name] = value
        return Value()

    def _loop(self, node: Node) -> Steps[Value]:
        parts = node.children
        trips = None
        if node.kind == "FOR_STMT" and len(parts) == 4:
            yield parts[0]
            parts = parts[1:]
            trips = yield from self._trips(*parts[:2])
        yield from self._repeat(parts, trips)
        return Value()

    def _trips(self, condition: Node, step: Node) -> Steps[int | None]:
        """The turns of a `for` loop, if its start, its bound and its step show them."""
        stride: int | None = 1
        if step.kind == "COMPOUND_ASSIGNMENT_OPERATOR":
            amount = yield step.children[1]
            # A grid-stride loop over a range of one item an element, the usual case, runs once.
            if amount.is_launch_size:
                return 1
            if step.operator not in ("+=", "-="):
                return _UNKNOWN_TRIPS  # Doubling or halving soon ends.
            stride = amount.constant
        if condition.operator not in ("<", "<=", ">", ">=", "!=") or not stride:
            return None
        start, bound = yield from _each(condition.children)
        if start.constant is None or bound.constant is None:
            return None
        span = abs(bound.constant - start.constant) + (condition.operator in ("<=", ">="))
        return max(int(span // abs(stride)), 2)

    def _repeat(self, parts: list[Node], trips: int | None) -> Steps[None]:
        outer = self._repeats, self._in_long_loop
        if trips is None:
            self.has_unbounded_work = self._in_long_loop = True
        self._repeats = min(self._repeats * (trips or _UNKNOWN_TRIPS), 10**6)
        yield from _each(parts)
        self._repeats, self._in_long_loop = outer

    def _binary(self, node: Node) -> Steps[Value]:
        left, right = node.children
        self._count(1)
        if node.operator != "=" and node.kind == "BINARY_OPERATOR":
            a, b = yield from _each(node.children)
            return _combined(node.operator, a, b)
        value = yield right
        address = yield from self._address(left)
        if address is not None:
            self._record(address, self.writes)
        elif left.kind == "DECL_REF_EXPR":
            old = self._variables.get(left.name, Value())
            if node.operator != "=":
                value = replace(_combined(node.operator[:-1], old, value), constant=None)
            # An assignment under a condition, such as a clamp, leaves the usual path as it was.
            is_first = old == Value()
            self._variables[left.name] = value if value.steps or is_first else _merged((old, value))
        elif left.kind == "UNEXPOSED_EXPR" and left.children[0].kind == "DECL_REF_EXPR":
            name, lane = left.children[0].name, self._lane(left)
            old, part = self._variables.get(name, Value()), replace(value, lanes=())
            lanes = tuple(
                _merged((old.lane(i), part)) if i == lane else old.lane(i)
                for i in range(_LANES_FOLLOWED)
            )
            self._variables[name] = Value(lanes=lanes)
        return value

    def _address(self, node: Node) -> Steps[Value | None]:
        """Where an expression that names memory points; None for any other expression."""
        while node.kind in ("MEMBER_REF_EXPR", "PAREN_EXPR", "UNEXPOSED_EXPR") and node.children:
            outer, node = node, node.children[0]
            if outer.kind == "MEMBER_REF_EXPR" and node.type.kind == "pointer":
                return (yield node)
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            base, index = yield from _each(node.children)
            return _merged((base, index.scaled(prod(node.type.shape))))
        if node.kind == "UNARY_OPERATOR" and node.operator == "*":
            return (yield node.children[0])
        return None

    def _load(self, node: Node) -> Steps[Value]:
        if node.kind == "UNARY_OPERATOR" and node.operator == "&":
            return (yield from self._address(node.children[0])) or Value()
        address = yield from self._address(node)
        if address is None:
            values = yield from _each(node.children)
            constant = values[0].constant if node.operator == "-" else None
            # A variable that is stepped is no longer the constant it began as.
            return replace(_merged(values), constant=None if constant is None else -constant)
        if node.kind == "ARRAY_SUBSCRIPT_EXPR" and node.type.shape:
            return address
        self._record(address, self.reads)
        # What is loaded varies with the ids, but in no way that can be followed.
        return Value(dict.fromkeys(address.steps, _UNKNOWN_FACTOR**3))

    def _call(self, node: Node) -> Steps[Value]:
        callee = node.children[0].unwrapped()
        name, helper = callee.name, callee.target
        arguments = yield from _each(node.children[1:])
        if helper is not None and helper not in self._callers:
            return (yield from self._enter(helper, arguments))
        self.has_unbounded_work |= helper is not None  # It is recursive.
        self._count(1 if _CHEAP_CALL.match(name) else _COSTLY_CALL_OPERATIONS)
        if name in ("get_global_size", "get_local_size", "get_num_groups"):
            return Value(is_launch_size=True)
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
