"""Follows what a twin's compiler may know through a kernel, to the operands of each operation.

Statements run in order on `Value`s, helpers at each of their calls, and loops until nothing
changes. An array, a structure, or the memory behind a parameter is one place.
"""

from collections.abc import Hashable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from clsize.analysis import knowledge
from clsize.analysis.builtins import RANGE_QUERIES
from clsize.analysis.knowledge import Cause, Data, Value, chosen, computed, constant, merged, vector
from clsize.analysis.reach import LOOPS, is_loop
from clsize.analysis.syntax import Node, Syntax
from clsize.model import Shape

STEPS = ("x++", "x--", "++x", "--x")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

_MOST_VISITS = 100_000
_VALUES = ("_EXPR", "_OPERATOR", "_LITERAL")
_LEFT = "left"
"""In the variables of a path that has met `return`, `break` or `continue`."""

Variables = dict[Hashable, Value]


class TooTangled(Exception):
    pass


class Operation(NamedTuple):
    """An operator, a conversion or a built-in, as one chain of calls reaches it."""

    node: Node
    name: str
    """The operator, without the `=` of an assignment; the built-in's name; "cast" or "widening"."""
    operands: list[tuple[Node, Value]]
    is_in_loop: bool
    depends_on_data: bool
    """Data decide whether it runs."""

    @property
    def converts(self) -> bool:
        """From floating point to an integer, as `count += 0.5f` also does."""
        is_assignment = self.node.kind == "COMPOUND_ASSIGNMENT_OPERATOR"
        may_convert = is_assignment or self.name.startswith(("cast", "convert_"))
        return may_convert and self.node.type.is_integer and self.operands[-1][0].type.is_float


class Flow:
    """Of one launch, with the constant parameters by index and the end of the ids on each axis.

    Raises:
        TooTangled: The kernel has `goto` or recursion, or would take too long.
    """

    def __init__(self, syntax: Syntax, constants: Mapping[int, int], ends: Shape = ()) -> None:
        self.loop_causes: dict[Node, frozenset[Cause]] = {}
        self.branches_on_data = False
        self._syntax, self._ends = syntax, ends
        self._operations: dict[tuple[Node, ...], Operation] = {}
        self._variables: Variables = {}
        self._calls: tuple[Node, ...] = ()
        self._conditions: list[Value] = []
        """Those that decide whether the present statement runs."""
        self._breaks: list[Variables] = []
        self._returns: list[Variables] = []
        self._switch: tuple[Variables, Value] = {}, constant()
        self._carried: dict[tuple[Node, ...], Variables] = {}
        """By loop, what a turn leaves for the next."""
        self._loops = self._visits = 0
        kernel = self.kernel = syntax.definitions(syntax.kernel)[0]
        for index, parameter in enumerate(kernel.parameters):
            value = Value(data=Data.UNIFORM, bound=parameter.type.bound)
            if index in constants:
                value = Value(frozenset({index}), True, bound=abs(constants[index]))
            elif parameter.type.kind == "pointer":
                value = Value(places=frozenset({index}))
                self._variables[index] = Value(data=Data.UNIFORM)
            self._variables[parameter] = value
        try:
            self._evaluate(kernel.body or kernel)
        except (RecursionError, IndexError, ValueError):  # Code with errors lacks some operands.
            raise TooTangled from None

    @property
    def operations(self) -> list[Operation]:
        return list(self._operations.values())

    def _evaluate(self, node: Node) -> Value:
        self._visits += 1
        kind, children = node.kind, node.children
        if self._visits > _MOST_VISITS or kind == "GOTO_STMT":
            raise TooTangled
        if node.value is not None:
            return constant(abs(node.value))
        if kind == "VAR_DECL":
            # An array's lengths are among its children too.
            kinds = ("INIT_LIST_EXPR", "STRING_LITERAL") if node.type.kind == "array" else _VALUES
            values = [self._evaluate(each) for each in children if each.kind.endswith(kinds)]
            self._variables[node] = values[-1] if values else Value(bound=0)
        elif kind in ("IF_STMT", "CONDITIONAL_OPERATOR"):
            return self._branch(self._evaluate(children[0]), children[1:])
        elif node.operator in ("&&", "||"):
            left = self._evaluate(children[0])
            return computed([left, self._branch(left, children[1:])], bound=1)
        elif kind in (*LOOPS, "SWITCH_STMT"):
            self._breakable(node)
        elif kind in ("RETURN_STMT", "BREAK_STMT", "CONTINUE_STMT"):
            result = self._evaluate(children[0]) if children else Value()
            exits = self._returns if kind == "RETURN_STMT" else self._breaks
            exits.append({**self._variables, self._calls: result})
            self._variables[_LEFT] = result
        elif kind.endswith(_VALUES) and kind != "STMT_EXPR":
            return self._expression(node)
        else:
            if kind in ("CASE_STMT", "DEFAULT_STMT"):
                self._join([self._variables, self._switch[0]], self._switch[1])
            return [Value(), *map(self._evaluate, children)][-1]
        return Value()

    def _expression(self, node: Node) -> Value:
        kind, symbol = node.kind, node.operator
        operands = [each for each in node.children if each.kind.endswith(_VALUES)]
        is_unary = kind == "UNARY_OPERATOR"
        if kind == "CALL_EXPR":
            return self._call(node, operands[0].unwrapped(), operands[1:])
        if is_unary and symbol == "&":
            return self._address(operands[0])[0]
        if kind == "DECL_REF_EXPR" or _pointer_in(node):
            address, is_whole = self._address(node)
            return address if node.type.kind == "array" else self._load(address, is_whole, node)
        if symbol == "=" or symbol in STEPS or kind == "COMPOUND_ASSIGNMENT_OPERATOR":
            return self._assign(node, operands)
        if node.type.kind == "array" and kind != "INIT_LIST_EXPR" and operands:
            return self._address(node)[0]
        values = list(map(self._evaluate, operands))
        if not values or symbol == ",":
            return values[-1] if values else constant()
        if kind == "INIT_LIST_EXPR":
            lanes = [lane for pair in zip(operands, values, strict=True) for lane in _lanes(*pair)]
            is_vector = node.type.kind == "vector" and len(lanes) == node.type.length
            return vector(lanes) if is_vector else merged(values)._replace(lanes=())
        if symbol or len(values) > 1:
            return self._operate(node, symbol, operands, values)
        if components := self._syntax.components(node):
            lanes = _lanes(operands[0], values[0])
            picked = [lanes[at] for at in components]
            return vector(picked) if picked[1:] else merged(picked)
        return self._convert(node, operands[0], values[0])

    def _convert(self, node: Node, operand: Node, value: Value) -> Value:
        if operand.type.is_float and node.type.is_integer:
            return self._operate(node, "cast", [operand], [value])
        is_wider = node.type.scalar.size > operand.type.scalar.size
        if is_wider and knowledge.NARROW_CONVERSION in value.made_by:
            self._operate(node, "widening", [operand], [value])
        elif node.type.size < operand.type.size:
            # In `pixel = v > 255 ? 255 : (uchar)v`, nothing sees the wider value.
            for arm in _arms(operand):
                widening = self._operations.get((*self._calls, arm))
                is_widening = widening is not None and widening.name == "widening"
                if is_widening and arm.children[-1].type.size >= node.type.size:
                    del self._operations[(*self._calls, arm)]
        # Within a macro, a swizzle looks like a conversion.
        is_same = node.type.length == operand.type.length and not node.in_macro
        if node.kind == "MEMBER_REF_EXPR" or (value.lanes and not is_same):
            value = value._replace(lanes=())
        is_narrowed = node.type.size < operand.type.size and value.bound > node.type.bound
        return value._replace(bound=node.type.bound) if is_narrowed else value

    def _operate(self, node: Node, name: str, operands: list[Node], values: list[Value]) -> Value:
        pairs = list(zip(operands, values, strict=True))
        is_guarded = any(each.data for each in self._conditions)
        operation = Operation(node, name, pairs, self._loops > 0, is_guarded)
        self._operations[(*self._calls, node)] = operation
        bound = result_bound(name, [each.bound for each in values])
        result = computed(values, node.type.is_float, inf if operation.converts else bound)
        made_by: frozenset[str] = frozenset()
        if node.type.is_float and name == "*":
            made_by = frozenset({knowledge.PRODUCT})
        elif operation.converts and "_sat" not in name:
            is_narrow = node.type.scalar.size < 4
            made_by = frozenset(
                {knowledge.NARROW_CONVERSION if is_narrow else knowledge.CONVERSION}
            )
        elif name in ("min", "max", "clamp") or (name in ("+", "-") and len(values) == 1):
            made_by = merged(values).made_by
        return result._replace(made_by=made_by) if made_by else result

    def _call(self, node: Node, callee: Node, arguments: list[Node]) -> Value:
        name, helper = callee.name, callee.target
        values = list(map(self._evaluate, arguments))
        if helper:
            return self._enter(node, helper, values)
        if name == "get_global_id" or name in RANGE_QUERIES:
            axis = arguments[0].integer if arguments else None
            ends = self._ends if axis is None else self._ends[axis : axis + 1]
            is_id = name.endswith("_id")
            cause = knowledge.INTERIOR if is_id else knowledge.RANGE
            bound = max(ends, default=1) if arguments else inf
            return Value(frozenset({cause}), True, varies=is_id, bound=bound)
        result = self._operate(node, name, arguments, values)
        pairs = zip(arguments, values, strict=True)
        pointers = [value for each, value in pairs if each.type.kind == "pointer"]
        if pointers and name.startswith("vload"):
            return self._load(result, False, node)
        if name.startswith(("read_image", "get_", "atom")):
            return Value(varies=result.varies, data=Data(1 + result.varies), bound=node.type.bound)
        if pointers:  # vstore, sincos and the like
            result = computed(values[:-1], node.type.is_float)
            self._store(pointers[-1], False, merged([result, *values[:1]])._replace(lanes=()))
        elif name in ("select", "bitselect"):
            return chosen(merged(values[:2]), values[2])
        return result

    def _enter(self, call: Node, helper: Node, arguments: list[Value]) -> Value:
        if call in self._calls:
            raise TooTangled
        outer, depth = (self._calls, self._returns, self._breaks), len(self._conditions)
        self._calls, self._returns, self._breaks = (*self._calls, call), [], []
        has_left, before = self._variables.pop(_LEFT, None), set(self._variables)
        self._variables.update(zip(helper.parameters, arguments, strict=False))
        self._evaluate(helper.body or helper)
        self._join([self._variables, *self._returns], computed(self._conditions[depth:]))
        result = self._variables.get(self._calls, Value())
        self._variables = {key: each for key, each in self._variables.items() if key in before}
        self._variables.update({_LEFT: has_left} if has_left else {})
        self._calls, self._returns, self._breaks = outer
        del self._conditions[depth:]
        return result

    def _address(self, node: Node) -> tuple[Value, bool]:
        """A pointer to what an expression names, and whether that is a whole variable."""
        if _pointer_in(node):
            return computed(list(map(self._evaluate, node.children))), False
        if node.kind in ("PAREN_EXPR", "MEMBER_REF_EXPR", "UNEXPOSED_EXPR", "ARRAY_SUBSCRIPT_EXPR"):
            address, is_whole = self._address(node.children[0])
            address = computed([address, *map(self._evaluate, node.children[1:])])
            return address, is_whole and node.kind == "PAREN_EXPR"
        if node.kind != "DECL_REF_EXPR":  # A temporary.
            values = [self._evaluate(each) for each in node.children]
            self._variables[node] = merged(values or [constant()])
        place = frozenset({node.target or node})
        return Value(may_be_constant=True, is_old=True, places=place), True

    def _load(self, address: Value, is_whole: bool, node: Node) -> Value:
        # Only the constants at program scope have no entry.
        values = [self._variables.get(place) or constant() for place in address.places]
        if is_whole:
            return values[0]
        value = merged(values or [Value(data=Data.PER_ITEM)])._replace(lanes=())
        if all(isinstance(place, Node) for place in address.places):
            value = chosen(value, address)
        data = Data.PER_ITEM if address.varies and value.data else max(value.data, address.data)
        varies, bound = value.varies or address.varies, min(value.bound, node.type.bound)
        return value._replace(varies=varies, data=data, bound=bound)

    def _store(self, address: Value, is_whole: bool, value: Value) -> None:
        for place in address.places:
            new = value
            if isinstance(place, int):
                new = chosen(value, constant()._replace(causes=frozenset({knowledge.FORWARDING})))
            old = self._variables.get(place, new)
            self._variables[place] = new if is_whole else merged([old, new])._replace(lanes=())

    def _assign(self, node: Node, operands: list[Node]) -> Value:
        target, symbol = operands[0], node.operator
        values = list(map(self._evaluate, operands[1:]))
        address, is_whole = self._address(target)
        if symbol != "=":
            old = self._load(address, is_whole, target)
            name = symbol.strip("x")[0] if symbol in STEPS else symbol[:-1]
            values = [self._operate(node, name, operands, [old, *values])]
            if symbol in STEPS:
                values = [computed([old], node.type.is_float, old.bound + 1)]
        value, components = values[0], self._syntax.components(target)
        if components and target.children[0].kind == "DECL_REF_EXPR":
            whole = target.children[0]
            lanes = _lanes(whole, self._load(address, True, whole))
            for at, lane in zip(components, _lanes(target, value), strict=True):
                lanes[at] = lane
            self._store(address, True, vector(lanes))
        else:
            self._store(address, is_whole, value)
        return value

    def _branch(self, condition: Value, branches: Sequence[Node]) -> Value:
        exits, depth = len(self._breaks) + len(self._returns), len(self._conditions)
        self._decide(condition)
        before, outcomes, values = self._variables, [], []
        for branch in branches:
            self._variables = dict(before)
            values.append(self._evaluate(branch))
            outcomes.append(self._variables)
        self._join([*outcomes, before][:2], condition)
        # After an exit, the condition also decides whether what follows runs.
        if exits == len(self._breaks) + len(self._returns):
            del self._conditions[depth:]
        return chosen(merged(values), condition)

    def _decide(self, condition: Value) -> None:
        """A new basic block begins, unless the twin's compiler knows the condition."""
        self._conditions.append(condition)
        self.branches_on_data |= bool(condition.data)
        self._visits += len(self._variables) // 16
        for place, value in self._variables.items():
            if condition.causes and knowledge.PRODUCT in value.made_by and isinstance(place, Node):
                made_by = value.made_by | {knowledge.EARLIER_PRODUCT}
                causes = value.causes | condition.causes
                self._variables[place] = value._replace(causes=causes, made_by=made_by)

    def _join(self, paths: list[Variables], condition: Value) -> None:
        live = [each for each in paths if _LEFT not in each] or paths
        joined = dict(live[0])
        for other in live[1:]:
            for place, value in other.items():
                old = joined.setdefault(place, value)
                if old is not value:
                    joined[place] = chosen(merged([old, value]), condition)
        self._variables = joined

    def _breakable(self, node: Node) -> None:
        outer, returns = (self._breaks, self._switch), len(self._returns)
        self._breaks, depth = [], len(self._conditions)
        if is_loop(node):
            self._loop(node)
        else:
            is_switch = node.kind == "SWITCH_STMT"
            self._decide(self._evaluate(node.children[0 if is_switch else -1]))
            self._switch = dict(self._variables), self._conditions[-1]
            self._evaluate(node.children[-1 if is_switch else 0])
            paths = [self._variables, *self._breaks, *[self._switch[0]] * is_switch]
            self._join(paths, computed(self._conditions[depth:]))
        self._breaks, self._switch = outer
        if returns == len(self._returns):
            del self._conditions[depth:]

    def _loop(self, loop: Node) -> None:
        *tests, body = loop.children[::-1] if loop.kind == "DO_STMT" else loop.children
        steps = tests[2:]
        if steps or (tests and tests[0].kind == "DECL_STMT"):
            self._evaluate(tests[0])
            tests = tests[1:2] if steps else tests[1:]
        entry, depth, key = self._variables, len(self._conditions), (*self._calls, loop)
        returns = len(self._returns)
        self._loops += 1
        while True:
            carried = self._carried.get(key, {})
            self._variables = entry | {
                place: _at_next_turn(entry[place], carried[place])
                for place in carried.keys() & entry.keys()
            }
            del self._conditions[depth:], self._breaks[:], self._returns[returns:]
            # Where a `for` leaves out parts, the others cannot be told from its test.
            outcomes = [self._branch(constant(), [test]) for test in tests[1:] and tests]
            self._decide(computed(outcomes or [self._test(test, entry) for test in tests]))
            head = dict(self._variables)
            self._evaluate(body)
            condition = computed(self._conditions[depth:])
            if self._conditions[depth].may_be_constant:
                causes = condition.causes | {loop}
                condition = condition._replace(causes=causes, may_be_constant=True)
            self._join([self._variables, *self._breaks], condition)
            for step in steps:
                self._evaluate(step)
            self._carried[key] = left = {
                place: _widened(chosen(merged([head[place], value]), condition), carried.get(place))
                for place, value in self._variables.items()
                if place in entry and place != _LEFT and value is not entry[place]
            }
            if left == carried:
                break
        self._loops -= 1
        # A loop of fixed length surely runs, so the zero that a sum began with is gone.
        ends = {place: chosen(self._variables[place], condition) for place in left}
        self._variables = head | ends if self._conditions[depth].is_old else head
        self.loop_causes[loop] = condition.causes | self.loop_causes.get(loop, frozenset())

    def _test(self, test: Node, entry: Variables) -> Value:
        """A counter lies between its first value and the one that it is compared with."""
        result, test = self._evaluate(test), test.unwrapped()
        operation = self._operations.get((*self._calls, test))
        counter = test.children[0].unwrapped().target if test.operator in COMPARISONS else None
        if operation and counter in entry and self._variables[counter] is not entry[counter]:
            bound = max(entry[counter].bound, operation.operands[1][1].bound)
            self._variables[counter] = self._variables[counter]._replace(bound=bound)
        return result


def result_bound(name: str, bounds: list[float]) -> float:
    """On the magnitude of an integer operation's result, before any overflow."""
    if name in ("*", "mul24", "mad24"):
        return (bounds[0] and bounds[1] and bounds[0] * bounds[1]) + sum(bounds[2:])
    if name in ("+", "-", "|", "^"):
        return sum(bounds)
    if name in (*COMPARISONS, "!"):
        return 1
    if name in ("/", ">>", "abs") or name.startswith("convert_"):
        return bounds[0]
    if name in ("%", "&"):
        return min(bounds)
    if name in ("min", "max", "clamp"):
        return max(bounds[name == "clamp" :])
    return bounds[0] * 2 ** bounds[1] if name == "<<" and bounds[1] < 64 else inf


def _pointer_in(node: Node) -> bool:
    """Whether it is `p[i]`, `*p` or `p->member`."""
    is_dereference = node.kind == "UNARY_OPERATOR" and node.operator == "*"
    is_access = is_dereference or node.kind in ("ARRAY_SUBSCRIPT_EXPR", "MEMBER_REF_EXPR")
    return is_access and any(each.type.kind == "pointer" for each in node.children)


def _arms(node: Node) -> list[Node]:
    """The expressions that a nest of `?:` chooses among."""
    if node.kind not in ("PAREN_EXPR", "CONDITIONAL_OPERATOR"):
        return [node]
    return [arm for child in node.children[-2:] for arm in _arms(child)]


def _lanes(node: Node, value: Value) -> list[Value]:
    count = node.type.length if node.type.kind == "vector" else 1
    return list(value.lanes) if len(value.lanes) == count else [value._replace(lanes=())] * count


def _at_next_turn(first: Value, later: Value) -> Value:
    value, is_old = merged([first, later]), first.is_old and later.is_old
    lanes = tuple(map(_at_next_turn, first.lanes, later.lanes)) if value.lanes else ()
    is_constant = value.may_be_constant and bool(later.may_be_constant or value.causes)
    return value._replace(may_be_constant=is_constant, is_old=is_old, lanes=lanes)


def _widened(value: Value, earlier: Value | None) -> Value:
    """A bound that still grows is given up, so that the turns come to an end."""
    if earlier is None:
        return value
    grown = _at_next_turn(earlier, value)
    lanes = tuple(map(_widened, value.lanes, earlier.lanes)) if grown.lanes else ()
    return grown._replace(bound=inf if value.bound > earlier.bound else earlier.bound, lanes=lanes)
