"""What a kernel can observe of its launch. Every tiling rests on this verdict."""

import re
from collections.abc import Iterator

from clsize.analysis.preprocessor import redefines_range
from clsize.analysis.syntax import Node, Syntax
from clsize.model import Observes

Finding = tuple[Observes, str]

_COOPERATIVE = re.compile(r"barrier|work_group|sub_group|wait_group")
_BUILTINS = (
    (Observes.COOPERATION, _COOPERATIVE),
    (Observes.RANGE, re.compile(r"^get_global_(size|offset|linear_id)$")),
    (Observes.GROUPS, re.compile(r"local_|group|enqueue_|ndrange")),
    # Compiler intrinsics can read anything, apart from those that constants and hints expand to.
    (Observes.GROUPS, re.compile(r"^__(?!builtin_(inf|nan|huge_val|expect|assume|prefetch))")),
)


def observation(syntax: Syntax, kernel: str) -> Finding:
    """The most that `kernel` and all that it calls can observe, and the evidence."""
    findings = [(Observes.GLOBAL_IDS, "it sees only global ids")]
    if None in syntax.errors:
        findings.append((Observes.GROUPS, f"its program did not parse ({syntax.errors[None]})"))
    if not syntax.definitions(kernel):
        findings.append((Observes.GROUPS, "its definition was not found in the source"))

    reached = [kernel]
    has_state = False
    for function in reached:
        if function in syntax.errors:
            error = syntax.errors[function]
            level = Observes.COOPERATION if _COOPERATIVE.search(error) else Observes.GROUPS
            findings.append((level, f"{function} did not parse ({error})"))
        declarations = syntax.functions.get(function, [])
        if function != "printf" and not all(node.is_defined for node in declarations):
            findings.append((Observes.GROUPS, f"it calls {function}, whose body is not known"))
        place = "" if function == kernel else f" in {function}"
        for definition in syntax.definitions(function):
            for node in _inside(definition):
                findings += [(level, why + place) for level, why in _findings(syntax, node)]
                if node.target is None:
                    continue
                has_state = has_state or _is_program_state(node.target)
                if node.target.kind == "FUNCTION_DECL" and node.name not in reached:
                    reached.append(node.name)

    level, evidence = max(findings, key=lambda finding: finding[0])
    if level == Observes.RANGE and has_state:
        return Observes.GROUPS, f"{evidence}, and a rebuild would not share its global variables"
    if level == Observes.RANGE and redefines_range([*syntax.texts, *syntax.flags]):
        return Observes.GROUPS, f"{evidence}, which its program also uses as a macro"
    return level, evidence


def _inside(function: Node) -> Iterator[Node]:
    for child in function.children:
        yield from child.walk()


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
        and not re.search(r"\b__constant\b|sampler_t", declaration.type_name)
    )
