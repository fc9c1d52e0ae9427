"""Finds the interior of a range, and the loops that are short there.

The kernel's integer arithmetic is run for the work-item at the centre. Each test of an id, and
each clamp, then narrows the interior to the ids that go the same way. These are estimates: the
compiler is told only the bounds of the interior, and proves the rest itself.
"""

import operator
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from typing import NamedTuple

from clsize.analysis.reach import is_loop
from clsize.analysis.syntax import Node, Syntax
from clsize.analysis.twins.outlines import Facts

_MOST_STEPS = 60_000
_WIDEST_BORDER = 1 / 4
_STEPS = {"x++": 1, "++x": 1, "x--": -1, "--x": -1}
_PASSING_ON = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CSTYLE_CAST_EXPR", "COMPOUND_LITERAL_EXPR")
_EXITS = ("RETURN_STMT", "BREAK_STMT", "CONTINUE_STMT")
_FLAT = (0, 0, 0)
_TESTS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne},
}
_OF_CONSTANTS: dict[str, Callable[[int, int], int]] = {
    "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
}


class Linear(NamedTuple):
    """An integer's value at the centre, and how it changes with each id."""

    value: int
    slopes: tuple[int, ...] = _FLAT

    def plus(self, other: "Linear", times: int = 1) -> "Linear":
        slopes = tuple(a + times * b for a, b in zip(self.slopes, other.slopes, strict=True))
        return Linear(self.value + times * other.value, slopes)


_ZERO = Linear(0)
Integer = Linear | None
Value = Integer | list[Integer]
"""A list holds a vector's components. None is not known."""


class CallCost(NamedTuple):
    size: int
    """The operations that a built-in is written out as."""
    stays_scalar: bool
    """Then unrolling a loop around it gains nothing."""


class Interior(NamedTuple):
    bounds: tuple[tuple[int, int], ...]
    """On each axis, the first id and the end, counted from the offset."""
    short_loops: tuple[Node, ...]
    """Those that can be unrolled within the size that was asked for."""
    size: int
    """The operations in the code of one work-item, with those loops unrolled."""
    has_long_loop: bool
    """Or a call that stays scalar."""
    partial_loops: tuple[tuple[Node, int], ...] = ()
    """Long ones of known length, each with how many of its turns fit that size."""
    remainders: Container[Node] = ()
    """The `%` operators that only wrap an id around the edge, as in `(x + width) % width`."""


def find_interior(
    syntax: Syntax,
    facts: Facts,
    size: int,
    calls: Mapping[Node, CallCost] | None = None,
    vector_axis: int | None = None,
) -> Interior:
    """No loop is unrolled that would take the code past `size` operations.

    A clamp of any id but the `vector_axis`'s is made once a row, so it needs no border unless it
    decides a loop's length.
    """
    found = _Run(syntax, facts, size, calls or {}, vector_axis).interior()
    if vector_axis is None or not found.has_long_loop:
        return found
    bordered = _Run(syntax, facts, size, calls or {}, None).interior()
    return max(found, bordered, key=lambda interior: len(interior.short_loops))


def _scalar(value: Value) -> Integer:
    return None if isinstance(value, list) else value


def _lanes(node: Node, value: Value) -> list[Integer]:
    count = node.type.length if node.type.kind == "vector" else 1
    return value if isinstance(value, list) and len(value) == count else [_scalar(value)] * count


def _only_computes(branch: Node) -> bool:
    """Whether it can run whatever the condition, with a selection in place of the branch."""
    return all(node.type.kind != "pointer" and node.kind not in _EXITS for node in branch.walk())


class _TooLong(Exception):
    pass


class _Run:
    def __init__(
        self,
        syntax: Syntax,
        facts: Facts,
        most_size: int,
        calls: Mapping[Node, CallCost],
        vector_axis: int | None,
    ) -> None:
        self._syntax, self._facts, self._most_size, self._calls = syntax, facts, most_size, calls
        self._vector_axis, self._is_selecting = vector_axis, False
        self._extents, self._offset = (*facts.extents, 1, 1)[:3], (*facts.offset, 0, 0)[:3]
        self._steps = 0
        self._results: dict[Node, list[Value]] = {}
        """What each function that is running has returned."""
        self.bounds = [(0, extent) for extent in self._extents]
        self.variables: dict[Node | None, Value] = {}
        self.loops: dict[Node, bool] = {}
        self.partial_loops: dict[Node, int] = {}
        self.remainders: set[Node] = set()
        self.size = self.long_loops = 0

    def interior(self) -> Interior:
        kernel, axes = self._syntax.definitions(self._syntax.kernel)[0], len(self._facts.extents)
        self.variables = {kernel.parameters[at]: Linear(n) for at, n in self._facts.constants}
        try:
            self.evaluate(kernel.body or kernel)
        except (_TooLong, RecursionError):
            return Interior(tuple(self.bounds[:axes]), (), _MOST_STEPS, True)
        short = tuple(loop for loop, is_short in self.loops.items() if is_short)
        bounds, partial = tuple(self.bounds[:axes]), tuple(self.partial_loops.items())
        return Interior(bounds, short, self.size, self.long_loops > 0, partial, {*self.remainders})

    def evaluate(self, node: Node) -> Value:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooLong
        if node.value is not None:
            return None if node.integer is None else Linear(node.integer)
        kind, children = node.kind, node.children
        if kind == "DECL_REF_EXPR":
            target = node.target
            if target and target.outlives_launch and target.children:
                return self.evaluate(target.children[-1]) if target.type.kind != "array" else None
            return self.variables.get(target)
        if kind in ("IF_STMT", "CONDITIONAL_OPERATOR"):
            return self._branch(*children)
        if is_loop(node):
            self._loop(node)
            return None
        operands = [each for each in children[kind == "CALL_EXPR" :] if each.kind != "TYPE_REF"]
        values = list(map(self.evaluate, operands))
        self.size += bool(node.operator) or kind in ("ARRAY_SUBSCRIPT_EXPR", "CALL_EXPR")
        result = self._apply(node, operands, values)
        if not node.type.is_integer and node.type.kind != "bool":
            return None
        return None if isinstance(result, Linear) and abs(result.value) >> 64 else result

    def _apply(self, node: Node, operands: list[Node], values: list[Value]) -> Value:
        kind, symbol = node.kind, node.operator
        if kind == "VAR_DECL":
            self.variables[node] = values[-1] if values else None
        elif kind == "RETURN_STMT" and self._results:
            next(reversed(self._results.values())).extend(values)
        elif kind == "CALL_EXPR":
            return self._call(node, node.children[0].unwrapped(), values)
        elif symbol == "=" or symbol in _STEPS or kind == "COMPOUND_ASSIGNMENT_OPERATOR":
            new = values[-1]
            if symbol in _STEPS:
                new = self._operate("+", node, [values[0], Linear(_STEPS[symbol])])
            elif symbol != "=":
                new = self._operate(symbol[:-1], node, values)
            self._assign(operands[0].unwrapped(), new)
            return values[0] if symbol in ("x++", "x--") else new
        elif kind == "BINARY_OPERATOR":
            result = self._operate(symbol, node, values)
            if symbol == "%" and isinstance(result, Linear) and result.slopes != _FLAT:
                self.remainders.add(node)
            return result
        elif symbol in ("-", "+", "!"):
            return self._operate("==" if symbol == "!" else symbol, node, [_ZERO, values[0]])
        elif kind == "INIT_LIST_EXPR" and node.type.kind == "vector":
            lanes = [lane for pair in zip(operands, values, strict=True) for lane in _lanes(*pair)]
            return [*lanes, *[_ZERO] * node.type.length][: node.type.length]
        elif components := self._syntax.components(node):
            picked = [[*_lanes(operands[0], values[0]), None][at] for at in components]
            return picked if picked[1:] else picked[0]
        elif kind in _PASSING_ON and values:
            return values[-1] if node.type.kind == "vector" else _scalar(values[-1])
        return None

    def _assign(self, target: Node, value: Value) -> None:
        if components := self._syntax.components(target):
            whole = target.children[0].unwrapped()
            new = dict(zip(components, _lanes(target, value), strict=False))
            old = _lanes(whole, self.variables.get(whole.target))
            target, value = whole, [new.get(at, lane) for at, lane in enumerate(old)]
        if target.target:
            self.variables[target.target] = value

    def _operate(self, name: str, node: Node, values: list[Value]) -> Value:
        """An operator or a built-in, on each component of a vector."""
        if node.type.kind != "vector":
            return self._of_scalars(name, list(map(_scalar, values)))
        by_lane = zip(*(_lanes(node, each) for each in values), strict=True)
        results = [self._of_scalars(name, list(lanes)) for lanes in by_lane]
        # In a vector, true is -1.
        return [self._binary("-", _ZERO, each) for each in results] if name in _TESTS else results

    def _binary(self, symbol: str, a: Integer, b: Integer) -> Integer:
        if symbol in ("&&", "||"):
            truths = [each and self._test("!=", each) for each in (a, b)]
            decisive = Linear(symbol == "||")
            return decisive if decisive in truths else truths[0] and truths[1]
        if a is None or b is None:
            return None
        if symbol in ("+", "-"):
            return a.plus(b, 1 if symbol == "+" else -1)
        if symbol in _TESTS:
            return self._test(symbol, a.plus(b, -1))
        if symbol == "*" and _FLAT in (a.slopes, b.slopes):
            return _ZERO.plus(a, b.value) if b.slopes == _FLAT else _ZERO.plus(b, a.value)
        if symbol == "<<" and b.slopes == _FLAT:
            return _ZERO.plus(a, 1 << b.value % 64)
        if symbol in _OF_CONSTANTS and a.slopes == b.slopes == _FLAT:
            with suppress(ZeroDivisionError):
                return Linear(_OF_CONSTANTS[symbol](a.value, b.value))
        if symbol == "%" and b.slopes == _FLAT and 0 <= a.value < 2 * b.value:
            a = a.plus(b, -(a.value // b.value))
            return self._test(">=", a) and self._test("<", a.plus(b, -1)) and a
        return None

    def _test(self, symbol: str, difference: Linear, is_clamp: bool = False) -> Integer:
        """Compares with zero, and narrows the interior until all of it agrees with the centre."""
        test, value = _TESTS[symbol], difference.value
        outcome = test(value, 0)
        axes = [axis for axis, slope in enumerate(difference.slopes) if slope]
        if not axes:
            return Linear(outcome)
        if len(axes) > 1 or not value:
            return None
        axis = axes[0]
        if (is_clamp or self._is_selecting) and self._vector_axis not in (None, axis):
            return None
        slope, extent = difference.slopes[axis], self._extents[axis]
        room = (abs(value) - (test(0, 0) != outcome)) // abs(slope)
        first, end = self.bounds[axis]
        if (slope > 0) == (value > 0):
            first = max(first, extent // 2 - room)
        else:
            end = min(end, extent // 2 + room + 1)
        if max(first, extent - end) > extent * _WIDEST_BORDER:
            return None
        self.bounds[axis] = first, end
        return Linear(outcome)

    def _branch(self, condition: Node, *branches: Node) -> Value:
        was_selecting, self._is_selecting = self._is_selecting, all(map(_only_computes, branches))
        truth = self._binary("!=", _scalar(self.evaluate(condition)), _ZERO)
        self._is_selecting = was_selecting
        if truth is not None:
            taken = branches[not truth.value :]
            return self.evaluate(taken[0]) if taken else None
        before, outcomes = self.variables, []
        for branch in branches:
            self.variables = dict(before)
            self._steps += len(before) // 16
            self.evaluate(branch)
            outcomes.append(self.variables)
        one, other = (*outcomes, before)[:2]
        self.variables = {name: value for name, value in one.items() if other.get(name) == value}
        return None

    def _loop(self, loop: Node) -> None:
        """Runs the first turn and the last, which reach furthest."""
        parts, counter, turns = loop.children, None, None
        if loop.kind == "FOR_STMT" and len(parts) == 4:
            self.evaluate(parts[0])
            counter, turns = self._counter(parts[1], parts[2])
            parts = parts[3:] if turns else parts[1:]
        long_loops, size, turn_size = self.long_loops, self.size, 0
        for value in turns[1:] if turns else (None, None):
            self.size, before = size, dict(self.variables)
            self._steps += len(before) // 16
            self.variables[counter] = value
            for part in parts:
                self.evaluate(part)
            turn_size = max(turn_size, self.size - size)
            # What one turn changes is not known in the next.
            self.variables = {k: v for k, v in self.variables.items() if before.get(k) == v}
        unrolled = turn_size * turns[0].value if turns else self._most_size + 1
        is_short = size + unrolled <= self._most_size and self.long_loops == long_loops
        self.loops[loop] = is_short and self.loops.get(loop, True)
        if turns and not is_short and self.long_loops == long_loops:
            self.partial_loops[loop] = self._most_size // max(turn_size, 1)
        self.long_loops += not is_short
        self.size = size + (unrolled if is_short else turn_size)

    def _counter(self, test: Node, step: Node) -> tuple[Node | None, tuple[Linear, ...] | None]:
        """A counted loop's variable; and the number of turns, its first value and its last."""
        test, step = test.unwrapped(), step.unwrapped()
        counter = step.children[0].unwrapped().target if step.children else None
        first = _scalar(self.variables.get(counter))
        if first is None or test.operator not in _TESTS:
            return None, None
        gaps = []
        for _ in range(2):
            gaps.append(self._binary("-", *(_scalar(self.evaluate(n)) for n in test.children)))
            second = _scalar(self.variables.get(counter))
            self.evaluate(step)
        self.variables[counter] = first
        gap, closing = gaps[0], self._binary("-", gaps[0], gaps[1])
        is_even = step.operator in (*_STEPS, "+=", "-=")
        if not (is_even and gap and closing and second and closing.value * gap.value >= 0):
            return None, None
        if gap.slopes != _FLAT or closing.slopes != _FLAT or not closing.value:
            return None, None
        count = (abs(gap.value) - (test.operator not in ("<=", ">="))) // abs(closing.value) + 1
        last = first.plus(second.plus(first, -1), max(count - 1, 0))
        return counter, (Linear(count), first, last)

    def _call(self, node: Node, callee: Node, values: list[Value]) -> Value:
        name, helper = callee.name, callee.target
        if helper in self._results:
            self.long_loops += 1
        elif helper is not None:
            self.variables.update(zip(helper.parameters, values, strict=False))
            self._results[helper] = []
            self.evaluate(helper.body or helper)
            return next(iter(self._results.pop(helper)), None)
        if cost := self._calls.get(node):
            self.size += cost.size
            self.long_loops += cost.stays_scalar
        return None if helper or not values else self._operate(name, node, values)

    def _of_scalars(self, name: str, values: list[Integer]) -> Integer:
        if not name.isidentifier():
            return self._binary(name, *values)
        known = [value for value in values if value is not None]
        if len(known) < len(values):
            return None
        a = known[0]
        if name.startswith("get_global_") and 0 <= a.value < 3:
            extent, start = self._extents[a.value], self._offset[a.value]
            if name != "get_global_id":
                return Linear(extent if name == "get_global_size" else start)
            slopes = tuple(int(axis == a.value and extent > 1) for axis in range(3))
            return Linear(start + extent // 2, slopes)
        if name in ("min", "max"):
            return self._extreme(name, *known)
        if name == "clamp":
            return self._extreme("min", self._extreme("max", *known[:2]), known[2])
        if name == "abs":
            return self._extreme("max", a, _ZERO.plus(a, -1))
        if name in ("mul24", "mad24"):
            return self._binary("+", self._binary("*", *known[:2]), (*known, _ZERO)[2])
        return a if name.startswith("convert_") else None

    def _extreme(self, name: str, a: Integer, b: Integer) -> Integer:
        if a is None or b is None:
            return None
        low, high = sorted((a, b))
        return self._test("<=", low.plus(high, -1), is_clamp=True) and (
            low if name == "min" else high
        )
