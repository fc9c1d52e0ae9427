"""Keeps a twin from affecting the others in a shared program.

Its -D options become directives, macros rename all that it declares at program scope, and every
macro that it touches is restored after it.
"""

import re
from typing import NamedTuple

from clsize.analysis.builtins import is_reserved
from clsize.analysis.kinds import HARMLESS_ATTRIBUTES
from clsize.analysis.lexing import code_only, without_comments
from clsize.analysis.twins.outlines import ParsedKernel

QUIET = "-w"
"""Else Clang counts its warnings on standard error, whatever pragmas say."""

_TOUCHED = re.compile(r"\b(?:define|undef)\s+([\w$]+)")
# Any other pragma, such as FP_CONTRACT, could change the code after it.
_LASTING_PRAGMA = re.compile(
    r'(?:\bpragma\b|_Pragma\W*?")(?!\s*(?:once|(?:no)?unroll|OPENCL\s+EXTENSION[\s\w]+:\s*enable))'
)
_COMPONENT = re.compile(r"[xyzw]{1,4}|[rgba]{1,4}|[sS][\da-fA-F]+|lo|hi|even|odd")


class Isolation(NamedTuple):
    options: str
    """Those that are left. Only twins that agree in them can share a program."""
    definitions: str
    """The directives to put before the twin."""

    def around(self, source: str) -> str:
        text = f"{self.definitions}{source}\n"
        macros = sorted(set(_TOUCHED.findall(code_only(text))))
        save, restore = (
            "".join(f'#pragma {verb}_macro("{name}")\n' for name in macros)
            for verb in ("push", "pop")
        )
        return save + text + restore


def isolation(kernel: ParsedKernel) -> Isolation | None:
    """None where that could change what this twin, or the next, means."""
    syntax, options = kernel.reach.syntax, kernel.reach.syntax.options
    # The twin's own macros rename the kernel and these helpers.
    declared = (syntax.names | syntax.type_names) - {syntax.kernel, *kernel.item_readers}
    defined = options.macro_names
    text = "\n".join(map(without_comments, [*syntax.texts, options.definitions]))
    if (
        not kernel.editor.writes_headers_in
        or not options.can_be_directives
        or _LASTING_PRAGMA.search(text)
        or declared & (kernel.editor.macros | kernel.tested_macros | HARMLESS_ATTRIBUTES)
        or any(map(_COMPONENT.fullmatch, declared))
        or any(map(is_reserved, declared | defined))
    ):
        return None
    # A driver may have other macros of its own. Then the program fails, and twins are built alone.
    checks = (f"#ifdef {name}\n#error\n#endif\n" for name in sorted(declared | defined))
    renames = (f"#define {name} clsize_own_{name}\n" for name in sorted(declared))
    definitions = "".join([*checks, options.definitions, *renames])
    return Isolation(" ".join([*options.others, QUIET]), definitions)
