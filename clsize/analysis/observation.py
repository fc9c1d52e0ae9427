"""What a kernel can observe of its launch. Every tiling rests on this verdict."""

from collections.abc import Iterator

from clsize.analysis.builtins import BARRIERS, COLLECTIVE, GROUP_QUERIES, observed_by
from clsize.analysis.lexing import why_no_twin
from clsize.analysis.reach import Reach, is_state
from clsize.analysis.syntax import Node
from clsize.model import Observes

Finding = tuple[Observes, str]

_INERT = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CSTYLE_CAST_EXPR", "CALL_EXPR", "TYPE_REF")


def observation(reach: Reach) -> Finding:
    """The most that the kernel and all that it calls can observe, and the evidence."""
    syntax = reach.syntax
    findings = [(Observes.GLOBAL_IDS, "it sees only global ids")]
    if reach.doubt:
        findings.append((Observes.GROUPS, reach.doubt))
    for error in reach.errors:
        if COLLECTIVE.search(error) or "barrier" in error:
            findings.append((Observes.COOPERATION, f"it did not parse ({error})"))
    for name, node in _live_nodes(reach):
        place = "" if name == syntax.kernel else f" in {name}"
        findings += [(level, why + place) for level, why in _findings(node)]

    level, evidence = max(findings, key=lambda finding: finding[0])
    obstacle = why_no_twin(syntax.texts, syntax.options) if level == Observes.RANGE else ""
    return (Observes.GROUPS, f"{evidence}, {obstacle}") if obstacle else (level, evidence)


def reads_group_ids(reach: Reach) -> bool:
    return any(_is_group_query(node) for _, node in _live_nodes(reach))


def may_assume_equal_groups(reach: Reach) -> bool:
    """As `get_group_id(0) * get_local_size(0)` does. Intel's own groups are always equal."""
    called = {node.name for _, node in _live_nodes(reach) if node.refers_to == "FUNCTION_DECL"}
    return bool(reach.doubt) or (
        "get_local_size" in called and "get_enqueued_local_size" not in called
    )


def has_simple_cooperation(reach: Reach) -> bool:
    """Whether a work-item surely meets at most one barrier, and shares only local arrays."""
    if reach.doubt:
        return False
    syntax = reach.syntax
    if any(each.type.has_local_memory for each in syntax.definitions(syntax.kernel)[0].parameters):
        return False
    barriers = dict.fromkeys(BARRIERS, 1)
    for name in reach.nodes:
        count = 0
        for callee, may_repeat in reach.calls[name]:
            if callee not in syntax.names and callee not in BARRIERS and COLLECTIVE.search(callee):
                return False
            # A callee that is not counted yet leads back here.
            is_pending = callee in reach.nodes and callee not in barriers
            count += barriers.get(callee, 2 if is_pending else 0) * (2 if may_repeat else 1)
        barriers[name] = min(count, 2)
    return barriers[syntax.kernel] <= 1


def _live_nodes(reach: Reach) -> Iterator[tuple[str, Node]]:
    """All but boilerplate such as `int lid = get_local_id(0);` where `lid` is never used."""
    for name, nodes in reach.nodes.items():
        used = {node.target for node in nodes}
        unread: set[Node] = set()
        for node in nodes:
            if node.kind == "VAR_DECL" and node not in used and _only_queries(node):
                unread.update(inner for child in node.children for inner in child.walk())
        yield from ((name, node) for node in nodes if node not in unread)


def _only_queries(variable: Node) -> bool:
    return all(
        node.kind in (*_INERT, "INTEGER_LITERAL") or _is_group_query(node)
        for child in variable.children
        for node in child.walk()
    )


def _is_group_query(node: Node) -> bool:
    return node.refers_to == "FUNCTION_DECL" and node.name in GROUP_QUERIES


def _findings(node: Node) -> Iterator[Finding]:
    if node.refers_to == "FUNCTION_DECL":
        level = observed_by(node.name) if node.target is None else None
        if level:
            yield level, f"it calls {node.name}"
    elif node.kind in ("VAR_DECL", "PARM_DECL"):
        if node.type.has_local_memory:
            yield Observes.COOPERATION, f"it uses local memory ({node.name})"
        elif is_state(node):
            yield Observes.GROUPS, f"it uses a variable that outlives the launch ({node.name})"
