"""A bound on the private memory of one work-item, which a CPU driver keeps on a thread's stack."""

from clsize.analysis.builtins import observed_by
from clsize.analysis.reach import Reach
from clsize.analysis.syntax import Node
from clsize.model import Observes

_REGISTER_BYTES = 32
_MOST_BYTES = 2**40
_AGGREGATES = ("array", "record")
_TEMPORARIES = ("CALL_EXPR", "CONDITIONAL_OPERATOR", "STMT_EXPR", "CSTYLE_CAST_EXPR")


def private_bytes(reach: Reach) -> int:
    """As if each helper were inlined at each of its calls, and no two variables shared a slot."""
    syntax = reach.syntax
    # Values that live across a barrier are saved for each work-item, as all are when unoptimised.
    counts_scalars = not syntax.options.is_optimised or any(
        observed_by(name) == Observes.COOPERATION
        for name in {call.name for calls in reach.calls.values() for call in calls}
    )
    totals: dict[str, int] = {}
    for name, nodes in reach.nodes.items():
        called = sum(totals.get(call.name, 0) for call in reach.calls[name])
        totals[name] = min(_own_bytes(nodes, counts_scalars) + called, _MOST_BYTES)
    total = totals[syntax.kernel]
    if reach.errors:
        # Clang may have dropped the call of any helper.
        for name, declarations in syntax.declarations.items():
            if name not in totals and not any("kernel" in d.attributes for d in declarations):
                total += _own_bytes([n for d in declarations for n in d.walk()], counts_scalars)
    return total


def _own_bytes(nodes: list[Node], counts_scalars: bool) -> int:
    addressed = {
        node.children[0].unwrapped().target
        for node in nodes
        if node.kind == "UNARY_OPERATOR" and node.operator == "&" and node.children
    }
    total = 0
    for node in nodes:
        type_ = node.type
        is_aggregate = type_.kind in _AGGREGATES
        if node.kind in ("VAR_DECL", "PARM_DECL"):
            if node.outlives_launch or type_.address_space in ("local", "constant", "global"):
                continue
            is_in_memory = type_.size > _REGISTER_BYTES or type_.is_volatile or node in addressed
            if is_aggregate or is_in_memory or counts_scalars:
                # The caller makes a copy of an argument, and the callee may make another.
                total += type_.size * (2 if is_aggregate and node.kind == "PARM_DECL" else 1)
        elif (node.kind == "COMPOUND_LITERAL_EXPR" and is_aggregate) or (
            node.kind in _TEMPORARIES and type_.kind == "record"
        ):
            total += type_.size
    return total
