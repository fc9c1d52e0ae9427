"""Writes a program's macros out, so that a twin can edit the code that they make.

libclang has no preprocessor output, but it reports the text of a failed static assertion. So each
stretch of code becomes the stringified message of one. The driver's own macros stay as they are.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from clsize.analysis.builtins import is_reserved
from clsize.analysis.lexing import DIRECTIVE_LINE, WORD, masked
from clsize.analysis.parsing import errors_in, parse
from clsize.analysis.process import NoSyntax
from clsize.analysis.reach import Reach
from clsize.analysis.twins.edits import Editor

_STRINGIFYING = """#define CLSIZE_QUOTE(...) #__VA_ARGS__
#define CLSIZE_TEXT(...) CLSIZE_QUOTE(__VA_ARGS__)
"""
_MESSAGE = re.compile(r"clsize (\d+) (.*)", re.DOTALL)
_STATEMENT_END = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|for ?\([^;]*;[^;]*;)|[;{] """)
_PRAGMA = re.compile(r"\s*#\s*pragma\b")


def expanded(reach: Reach) -> Reach:
    """The same kernel in a text without macros' uses; `reach` itself if that cannot be shown."""
    syntax, editor = reach.syntax, Editor(reach.syntax)
    # A driver's header may define such a name again, after the options.
    is_clear = editor.is_readable and not any(map(is_reserved, syntax.options.macro_names))
    if reach.doubt or not editor.uses_macros or not is_clear:
        return reach
    text = editor.edited(editor.emptied_bodies(reach.nodes))
    pieces = list(_pieces(text))
    probe = [_STRINGIFYING]
    for number, (piece, is_code) in enumerate(pieces):
        if is_code:
            probe.append(f'_Static_assert(0, "clsize {number} " CLSIZE_TEXT({piece}\n));')
        elif piece not in "()" and not _PRAGMA.match(masked(piece)):
            probe.append(f"\n{piece}\n")

    def known_macros(names: frozenset[str]) -> dict[str, str | None] | None:
        return syntax.macros if names <= syntax.macros.keys() else None

    with suppress(NoSyntax):
        words = set(WORD.findall(masked(text) + syntax.options.definitions))
        prelude = "".join(f"#undef {word}\n" for word in sorted(filter(is_reserved, words)))
        messages = map(_MESSAGE.search, errors_in("".join(probe), syntax, prelude))
        written_out = {int(found[1]): found[2] for found in messages if found}
        # Code that has no message lies in a branch that is skipped.
        text = "\n".join(
            _STATEMENT_END.sub(_line_break, written_out.get(number, "")) if is_code else piece
            for number, (piece, is_code) in enumerate(pieces)
        )
        again = parse(text, syntax.options.text, syntax.kernel, known_macros, syntax.address_bits)
        if not again.doubt and _meaning(again) == _meaning(reach):
            return again
    return reach


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Directives, unmatched parentheses, and the code between them, which is marked as such."""
    code, done = masked(text), 0
    for start, end in [*(each.span() for each in DIRECTIVE_LINE.finditer(code)), (len(code),) * 2]:
        opened: list[int] = []
        unmatched = []
        for mark in re.compile(r"[()]").finditer(code, done, start):
            if mark[0] == "(":
                opened.append(mark.start())
            elif opened:
                opened.pop()
            else:
                unmatched.append(mark.start())
        for at in (*unmatched, *opened):
            yield from ((text[done:at], True), (text[at], False))
            done = at + 1
        yield from ((text[done:start], True), (text[start:end], False))
        done = end


def _line_break(match: re.Match[str]) -> str:
    return match[1] or f"{match[0][0]}\n"


def _meaning(reach: Reach) -> dict[str, list[tuple[object, ...]]]:
    return {
        name: [(n.kind, n.name, n.operator, repr(n.value), n.type.kind, n.type.size) for n in nodes]
        for name, nodes in reach.nodes.items()
    }
