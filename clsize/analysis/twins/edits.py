"""Small edits to a program's text, at places that its syntax tree gives.

Offsets are in bytes, so text is held as Latin-1 until it is put together.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from clsize.analysis.lexing import DEFINED, DIRECTIVE_LINE, WORD, code_only, masked
from clsize.analysis.syntax import Node, Syntax

_BOM = "\xef\xbb\xbf"
_INCLUDE = re.compile(r"^(?:\xef\xbb\xbf)?[^\S\n]*(#[^\S\n]*include\b[^\r\n]*)", re.MULTILINE)
# A body that holds one of these may matter to the text after it.
_LASTING = re.compile(r"#(?![^\S\n]*pragma[^\S\n]+(?:no)?unroll\b)|%:|_Pragma")
_NO_PARAMETERS = re.compile(r"\s*(?:void\s*)?(?=\))")
_FOR = re.compile(r"for\b")
_SPLIT_COMMENT_MARK = re.compile(r"[/*]\\[ \t]*\r?\n[/*\\]")


class Edit(NamedTuple):
    file: int
    start: int
    end: int
    text: str


class Editor:
    """Finds the places that can be edited, and makes the edited program."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._texts = [file.contents.decode("latin-1") for file in syntax.files]
        self._code = [masked(text) for text in self._texts]
        self.is_readable = not any(
            _SPLIT_COMMENT_MARK.search(text) or re.search(r"\r(?!\n)", text) for text in self._texts
        )
        """Whether comments and lines can be told without joining lines first."""
        whole = "\n".join(map(code_only, [*syntax.texts, syntax.options.definitions]))
        self.macros = frozenset(DEFINED.findall(whole))
        """Every name that the program may define as a macro."""
        self.uses_macros = not self.macros.isdisjoint(WORD.findall(DIRECTIVE_LINE.sub("", whole)))
        self._inclusions = self._include_directives()
        self.writes_headers_in = self._inclusions is not None
        """Whether the edited program holds its headers, which can then be edited too."""

    def parameter_list(self, function: Node) -> Edit | None:
        """The span of `name(`, or of `name(void`, in a declaration that no macro made."""
        if not self._is_editable(function):
            return None
        code, parameters = self._code[function.file], function.parameters
        end = parameters[0].start if parameters else (function.body or function).end
        pattern = re.compile(rf"(?<![\w$]){re.escape(function.name)}\s*\(")
        found = list(pattern.finditer(code, function.start, end))
        if len(found) != 1:
            return None
        start, after = found[0].span()
        if parameters:
            return None if code[after:end].strip() else Edit(function.file, start, after, "")
        void = _NO_PARAMETERS.match(code, after)
        return Edit(function.file, start, void.end(), "") if void else None

    def before_loop(self, loop: Node, text: str) -> Edit | None:
        is_plain = self._is_editable(loop) and _FOR.match(self._code[loop.file], loop.start)
        return Edit(loop.file, loop.start, loop.start, text) if is_plain else None

    def around(self, expression: Node, function: str) -> list[Edit]:
        """Edits that pass an expression through a function; none if a macro made an end of it."""
        file, start, end = expression.file, expression.start, expression.end
        ends = (each for each in expression.walk() if each.end == end or each is expression)
        # The driver's macros, such as M_PI and as_int, make whole expressions.
        is_made = self.uses_macros and any(each.in_macro for each in ends)
        if not self._is_editable(expression) or is_made:
            return []
        code = self._code[file][start:end]
        if code.count("(") != code.count(")") or code.count("[") != code.count("]") or "#" in code:
            return []
        return [Edit(file, start, start, f" {function}("), Edit(file, end, end, ")")]

    def as_call(self, node: Node, function: str) -> list[Edit]:
        """Edits that put a function in the place of a call's own, or of a binary operator."""
        first, *others = node.children
        whole = self.around(node, function)
        if node.kind == "CALL_EXPR":
            is_plain = whole and self._syntax.text_of(first) == first.unwrapped().name.encode()
            return [Edit(node.file, first.start, first.end, f" {function}")] if is_plain else []
        between = self._code[node.file][first.end : others[0].start]
        is_plain = whole and between.strip() == node.operator
        return [*whole, Edit(node.file, first.end, others[0].start, ",")] if is_plain else []

    def emptied_bodies(self, kept: Iterable[str]) -> Iterator[Edit]:
        """Edits that empty the other functions, which then cost nothing to build."""
        if self._syntax.errors:
            return
        names = set(kept)
        for file, start, end, name in self._syntax.bodies:
            code = self._code[file][start:end]
            is_plain = code[:1] + code[-1:] == "{}" and not _LASTING.search(code)
            if self._is_editable_file(file) and name not in names and is_plain:
                yield Edit(file, start + 1, end - 1, "")

    def edited(self, edits: Iterable[Edit]) -> str:
        """The source, with its headers written into it where that can be done."""
        by_file: dict[int, list[Edit]] = {}
        for edit in edits:
            by_file.setdefault(edit.file, []).append(edit)
        directives = self._inclusions or []
        # A header is numbered after the file that includes it, so the last is ready first.
        for directive, header in sorted(directives, key=lambda pair: -pair[1] or -len(self._texts)):
            text = ""
            if header:
                line = self._texts[directive.file].count("\n", 0, directive.start) + 1
                text = f"#line 1\n{self._apply(header, by_file)}\n\n#line {line}\n"
            by_file.setdefault(directive.file, []).append(directive._replace(text=text))
        return self._apply(0, by_file).encode("latin-1").decode(errors="replace")

    def _apply(self, file: int, by_file: dict[int, list[Edit]]) -> str:
        text, pieces = self._texts[file], []
        done = len(_BOM) if text.startswith(_BOM) else 0
        for _, start, end, new in sorted(by_file.get(file, ()), key=lambda edit: edit[1:3]):
            # Lines keep their numbers, for __LINE__.
            pieces += [text[done:start], new, "\n" * text.count("\n", start, end)]
            done = end
        return "".join([*pieces, text[done:]])

    def _is_editable(self, node: Node) -> bool:
        return self._is_editable_file(node.file)

    def _is_editable_file(self, file: int) -> bool:
        return file == 0 or (file > 1 and self.writes_headers_in)

    def _include_directives(self) -> list[tuple[Edit, int]] | None:
        """Each with the file that it brings in, or 0 if it was skipped. None if that is unclear."""
        entered = self._syntax.inclusions
        if len(entered) != len(self._texts) - 2 or any(file >= new for file, _, new in entered):
            return None
        directives = []
        for file, code in enumerate(self._code):
            places = {offset: header for includer, offset, header in entered if includer == file}
            if len(_INCLUDE.findall(code)) != len(re.findall(r"\b(?:include\w*|import)\b", code)):
                return None
            for match in _INCLUDE.finditer(code):
                start, end = match.span(1)
                if "\\" in match[1]:
                    return None
                header = next((places.pop(at) for at in range(start, end + 1) if at in places), 0)
                directives.append((Edit(file, start, end, ""), header))
            if places:
                return None
        return directives
