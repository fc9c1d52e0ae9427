"""Which products NVIDIA's compiler surely fuses with their sums.

It fuses a product that is still alone beside its sum after optimising. One that is folded, shared,
lifted out of a loop or left in another basic block may round first. So a twin needs every summed
product to be safe from all that in the original, and must keep it so.
"""

from collections import Counter
from collections.abc import Hashable, Iterator

from clsize.analysis.flow import STEPS, Flow, Operation
from clsize.analysis.knowledge import PRODUCT
from clsize.analysis.reach import is_loop
from clsize.analysis.syntax import Node

_BRANCHES = ("&&", "||")


def factors_to_isolate(flow: Flow) -> list[Node] | None:
    """A factor of each summed product, which work-items must not share. None if one is unsure."""
    operations, kernel = flow.operations, flow.kernel
    products: dict[Node, list[Operation]] = {}
    for each in operations:
        if each.name == "*" and each.node.type.is_float:
            products.setdefault(each.node, []).append(each)
    counts = Counter(map(_structure, products))
    assigned = {target for target, _ in _assignments(kernel)}
    factors = []
    for total in operations:
        terms = [x for x, value in total.operands if PRODUCT in value.made_by]
        if total.name not in ("+", "-") or len(total.operands) < 2 or not terms:
            continue
        product, last = terms[0].unwrapped(), total.operands[1][0]
        if len(terms) > 1 or product.operator != "*" or counts[_structure(product)] != 1:
            return None
        if (terms[0] is not last and _branches(last)) or _may_be_lifted(total, product, kernel):
            return None
        for operation in products[product]:
            free = [x for x in operation.operands if not x[1].may_be_old]
            if not free or (len(free) == 1 and _is_chosen(free[0][0], assigned, kernel)):
                return None
            factors.append(max(free, key=lambda x: x[1].data)[0])
    return factors


def _structure(node: Node) -> Hashable:
    parts = [_structure(child) for child in node.children]
    operands = frozenset(parts) if node.operator == "*" else tuple(parts)
    return node.operator, node.name, node.target, node.value, operands


def _branches(node: Node) -> bool:
    """Helpers and floating-point built-ins may."""
    return any(
        x.kind == "CONDITIONAL_OPERATOR"
        or x.operator in _BRANCHES
        or (x.kind == "CALL_EXPR" and (x.type.is_float or x.children[0].unwrapped().target))
        for x in node.walk()
    )


def _is_chosen(node: Node, assigned: set[Node | None], kernel: Node) -> bool:
    """Whether it may be one of several values, into each of which a constant factor can move."""
    if node.kind == "ARRAY_SUBSCRIPT_EXPR":
        return False
    if (target := node.target) is not None:
        is_plain = target.kind == "VAR_DECL" or target in kernel.parameters
        if target in assigned or not is_plain:
            return True
        node = target
    is_choice = node.kind == "CONDITIONAL_OPERATOR"
    return is_choice or any(_is_chosen(x, assigned, kernel) for x in node.children)


def _may_be_lifted(total: Operation, product: Node, kernel: Node) -> bool:
    """Whether it may be the same in each turn of a loop. In a helper, that is assumed."""
    if not total.is_in_loop:
        return False
    loops = [x for x in kernel.walk() if is_loop(x) and product in x.walk()]
    return not loops or any(_changing(loop).isdisjoint(_variables(product)) for loop in loops)


def _changing(loop: Node) -> set[Node | None]:
    """The counters in a loop's head, and the variables that are computed from them."""
    heads = loop.children[1:] if loop.kind == "DO_STMT" else loop.children[:-1]
    changing = {x for head in heads for x, node in _assignments(head) if node.operator != "="}
    definitions = [*_assignments(loop), *((x, x) for x in loop.walk() if x.kind == "VAR_DECL")]
    while new := {x for x, node in definitions if changing & _variables(node)} - changing:
        changing |= new
    return changing


def _assignments(code: Node) -> Iterator[tuple[Node | None, Node]]:
    """Each with its variable, or None if it is to memory."""
    for node in code.walk():
        if node.operator in ("=", *STEPS) or node.kind == "COMPOUND_ASSIGNMENT_OPERATOR":
            yield node.children[0].unwrapped().target, node


def _variables(code: Node) -> set[Node]:
    return {x.target for x in code.walk() if x.target}
