"""What a kernel can observe of its launch. Every tiling rests on this verdict."""

import re
from collections.abc import Iterator

from clsize.analysis.preprocessor import redefines_range
from clsize.analysis.syntax import Node, Syntax
from clsize.model import Observes

Finding = tuple[Observes, str]

_REGISTER_BYTES = 32
_INERT = ("UNEXPOSED_EXPR", "PAREN_EXPR", "CSTYLE_CAST_EXPR", "TYPE_REF", "INTEGER_LITERAL")
_GROUP_QUERIES = ("get_local_id", "get_local_size", "get_group_id", "get_num_groups")
_PLAIN_INTRINSICS = "expect|assume|prefetch|unreachable|popcount|c[lt]z|bswap|fabs|fma|sqrt"
_COOPERATIVE = re.compile(r"barrier|work_group|sub_group|wait_group")
_BUILTINS = (
    (Observes.COOPERATION, _COOPERATIVE),
    (Observes.RANGE, re.compile(r"^get_global_(size|offset|linear_id)$")),
    (Observes.GROUPS, re.compile(r"local_|group|enqueue_|ndrange")),
    # Compiler intrinsics can read anything, apart from those that constants and hints expand to.
    (Observes.GROUPS, re.compile(rf"^__(?!builtin_(inf|nan|huge_val|{_PLAIN_INTRINSICS}))")),
)


def observation(syntax: Syntax, kernel: str) -> Finding:
    """The most that `kernel` and all that it calls can observe, and the evidence."""
    findings = [(Observes.GLOBAL_IDS, "it sees only global ids")]
    if None in syntax.errors:
        findings.append((Observes.GROUPS, f"its program did not parse ({syntax.errors[None]})"))
    if not syntax.definitions(kernel):
        findings.append((Observes.GROUPS, "its definition was not found in the source"))

    has_state = False
    for function, nodes in _reached(syntax, kernel):
        if function in syntax.errors:
            error = syntax.errors[function]
            level = Observes.COOPERATION if _COOPERATIVE.search(error) else Observes.GROUPS
            findings.append((level, f"{function} did not parse ({error})"))
        declarations = syntax.functions.get(function, [])
        if function != "printf" and not all(node.is_defined for node in declarations):
            findings.append((Observes.GROUPS, f"it calls {function}, whose body is not known"))
        place = "" if function == kernel else f" in {function}"
        unread = _unread_ids(nodes)
        for node in nodes:
            if node not in unread:
                findings += [(level, why + place) for level, why in _findings(syntax, node)]
            has_state = has_state or (node.target is not None and _is_program_state(node.target))

    level, evidence = max(findings, key=lambda finding: finding[0])
    if level != Observes.RANGE:
        return level, evidence
    if has_state:
        return Observes.GROUPS, f"{evidence}, and a rebuild would not share its global variables"
    if redefines_range([*syntax.texts, *syntax.flags]):
        return Observes.GROUPS, f"{evidence}, which its program also uses as a macro"
    if any(flag.startswith("-include") for flag in syntax.flags):
        return Observes.GROUPS, f"{evidence}, and a rebuild cannot reach into a forced include"
    return level, evidence


def reads_group_ids(syntax: Syntax, kernel: str) -> bool:
    reached = _reached(syntax, kernel)
    return any(
        node.name in _GROUP_QUERIES
        for _, nodes in reached
        for node in {*nodes} - _unread_ids(nodes)
    )


def private_bytes(syntax: Syntax, kernel: str) -> int:
    """The size of the arrays and structures that one work-item keeps."""
    sizes = (
        node.size_in_bytes
        for _, nodes in _reached(syntax, kernel)
        for node in nodes
        if node.kind == "VAR_DECL" and not re.search(r"^[^*]*__(local|constant)", node.type_name)
    )
    return sum(size for size in sizes if size > _REGISTER_BYTES)


def _reached(syntax: Syntax, kernel: str) -> Iterator[tuple[str, list[Node]]]:
    """The kernel and each function that it can call, with all the nodes of their bodies."""
    names = [kernel]
    for name in names:
        parts = [child for definition in syntax.definitions(name) for child in definition.children]
        nodes = [node for part in parts for node in part.walk()]
        called = (
            node.name for node in nodes if node.target and node.target.kind == "FUNCTION_DECL"
        )
        names += [callee for callee in dict.fromkeys(called) if callee not in names]
        yield name, nodes


def _unread_ids(nodes: list[Node]) -> set[Node]:
    """The calls in boilerplate such as `int lid = get_local_id(0);` where `lid` is never used."""
    used = {node.name for node in nodes if node.target}
    unread = set()
    for node in nodes:
        if node.kind == "VAR_DECL" and node.name not in used:
            inside = [inner for child in node.children for inner in child.walk()]
            if all(n.kind in _INERT or n.name in _GROUP_QUERIES for n in inside):
                unread.update(inside)
    return unread


def _findings(syntax: Syntax, node: Node) -> Iterator[Finding]:
    if node.target is not None and node.target.kind == "FUNCTION_DECL":
        if not node.target.is_defined:
            levels = [level for level, pattern in _BUILTINS if pattern.search(node.name)]
            yield from ((level, f"it calls {node.name}") for level in levels[:1])
    elif node.target is not None and "^" in node.type_name:
        yield Observes.GROUPS, f"it calls the block {node.name}"
    elif node.kind in ("VAR_DECL", "PARM_DECL"):
        if re.search(r"\b__local\b", node.type_name):
            yield Observes.COOPERATION, f"it uses local memory ({node.name})"
        if any(child.kind == "UNEXPOSED_ATTR" for child in node.children) and any(
            "cleanup" in text for text in syntax.texts
        ):
            yield Observes.GROUPS, f"{node.name} may have a clean-up function"
    elif node.kind in ("ASM_STMT", "MS_ASM_STMT"):
        yield Observes.GROUPS, "it has inline assembly"
    elif node.kind == "FUNCTION_DECL":
        yield Observes.GROUPS, f"it declares {node.name}, whose body is not known"


def _is_program_state(declaration: Node) -> bool:
    return (
        declaration.kind == "VAR_DECL"
        and declaration.outlives_launch
        and not re.search(r"\b__constant\b|sampler_t|^const [^*]*$", declaration.type_name)
    )
