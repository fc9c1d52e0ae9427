"""A generous estimate of a program's private arrays and structures, from its text alone."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import prod

from clsize.analysis.lexing import WORD

_TOKEN = re.compile(r"[\w$]+|[=!<>]=|\S")
_DIRECTIVE = re.compile(r"^[^\S\n]*#[^\S\n]*(\w*)(.*)", re.MULTILINE)
_MACRO = re.compile(r"\s*([\w$]+)(\([^)]*\))?(.*)")
_TYPE = re.compile(r"u?(char|short|int|long|half|float|double)(2|3|4|8|16)?")
_BYTES = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}
_SHARED = {"local", "__local", "constant", "__constant"}
_CONTROL = {"if", "while", "switch", "return"}


class StackEstimate:
    """Counts each pair of brackets that is not plainly a subscript as a private array."""

    def __init__(self, code: str) -> None:
        self._macros: dict[str, list[list[str]]] = {}
        self._macro_parameters: set[str] = set()
        for directive, rest in _DIRECTIVE.findall(code):
            macro = _MACRO.match(rest) if directive == "define" else None
            if macro:
                self._macros.setdefault(macro[1], []).append(_TOKEN.findall(macro[3]))
                self._macro_parameters.update(WORD.findall(macro[2] or ""))
        self._tokens = _TOKEN.findall(_DIRECTIVE.sub("", code))
        self._bodies = [body for bodies in self._macros.values() for body in bodies]
        self._counts = Counter(token for part in (self._tokens, *self._bodies) for token in part)
        self._widest = max([8, *map(_size_of, self._counts)])
        self._variables = self._find_variables()

    def bytes(self) -> float:
        total = self._structure_bytes() + sum(self._array_bytes(self._tokens, False))
        for name, bodies in self._macros.items():
            each = sum(size for body in bodies for size in self._array_bytes(body, True))
            total += each * max(self._counts[name], 1) if each else 0
        return total * self._copies() if total else 0

    def _find_variables(self) -> set[str]:
        """Names that never stand for a constant, and so cannot give an array its length."""
        constants = {*self._macros, *self._macro_parameters}
        declared: set[str] = set()
        for tokens in (self._tokens, *self._bodies):
            is_const = is_enum = False
            for at, token in enumerate(tokens):
                is_enum = token == "enum" or (is_enum and token not in "};")
                is_const = token in ("const", "constant", "__constant") or (
                    token not in ";{" and (is_const or token in self._macros)
                )
                if is_enum or (is_const and self._starts_constant(tokens, at, declared, constants)):
                    constants.add(token)
                elif at and tokens[at + 1 : at + 2] in (["="], [","], [";"], [")"]):
                    is_typed = _size_of(tokens[at - 1]) or tokens[at - 1] in ("size_t", "unsigned")
                    if is_typed or tokens[at + 1] == "=":
                        declared.add(token)
        return {"get_global_id", *filter(WORD.fullmatch, declared)} - constants

    @staticmethod
    def _starts_constant(tokens: list[str], at: int, known: set[str], constants: set[str]) -> bool:
        if tokens[at + 1 : at + 2] != ["="]:
            return False
        for token in tokens[at + 2 : at + 40]:
            if token in (",", ";", "?", "sizeof", "vec_step"):
                break
            if token == "get_global_id" or (token in known and token not in constants):
                return False
        return True

    def _array_bytes(self, tokens: list[str], is_macro: bool) -> Iterator[float]:
        # An expression lasts until a comma at the depth of parentheses where it began.
        depth, start, expression_depth, is_shared = 0, 0, None, False
        for at, token in enumerate(tokens):
            before = tokens[at - 1] if at else ""
            if token in ";{}":
                start, expression_depth, is_shared = at + 1, None, False
            elif token in "()":
                depth += 1 if token == "(" else -1
            elif token == "=" or token in _CONTROL:
                expression_depth = depth if expression_depth is None else expression_depth
            elif token == "," and expression_depth is not None and depth <= expression_depth:
                expression_depth = None
            elif token in _SHARED or token == "*":
                is_shared = token != "*"
            elif token == "[" and before != "]":
                lengths, end = self._lengths(tokens, at)
                is_literal = tokens[end : end + 2] == [")", "{"]
                is_statement = at == start + 1 and not is_macro
                is_subscript = expression_depth is not None or is_statement or lengths is None
                if is_literal or not (is_subscript or is_shared):
                    element = _size_of(tokens[at - 2]) if at > 1 else 0
                    yield prod(lengths or [float("inf")]) * (element or self._widest)
                    if "typedef" in tokens[max(start, at - 40) : at]:
                        yield float("inf")

    def _lengths(self, tokens: list[str], at: int) -> tuple[list[float] | None, int]:
        """What the brackets from `at` on hold, or None for a variable; and where they end."""
        lengths: list[float] = []
        while tokens[at : at + 1] == ["["] and len(lengths) < 8:
            inside = tokens[at + 1 : at + 40]
            inside = inside[: inside.index("]")] if "]" in inside else inside
            can_hide = any(t in ("sizeof", "vec_step", "?") for t in inside) or any(
                t in self._macros and after == "(" for t, after in pairwise(inside)
            )
            if not can_hide and not self._variables.isdisjoint(inside):
                return None, at
            at += len(inside) + 2
            if len(inside) == 1 and len(self._macros.get(inside[0], ())) == 1:
                inside = self._macros[inside[0]][0]
            text = "".join(inside[:4]).strip("()") if len(inside) <= 3 else ""
            is_number = text.isascii() and text.isdigit() and len(text) < 10
            lengths.append(max(int(text), 1) if is_number else float("inf"))
        return lengths, at

    def _structure_bytes(self) -> float:
        """Each structure, at its widest, for each time that it is named without a star."""
        if not {"struct", "union"} & self._counts.keys():
            return 0
        tokens = self._tokens
        if any({"struct", "union"} & set(body) for body in self._bodies):
            return float("inf")
        sizes: dict[str, int] = {}
        total = 0
        for at, token in enumerate(tokens):
            if token in ("struct", "union"):
                heading = tokens[at + 1 : at + 200]
                if "{" not in heading[:2]:
                    if tokens[at - 1] == "typedef" or "__attribute__" in heading[:1]:
                        return float("inf")
                    continue
                members = heading[: heading.index("}")] if "}" in heading else ["["]
                if any(t in ("[", "struct", "union") or t in sizes for t in members):
                    return float("inf")
                size = self._widest * sum(t in ",;" for t in members)
                sizes.update(dict.fromkeys(filter(WORD.fullmatch, heading[:1]), size))
                alias = heading[len(members) + 1 : len(members) + 2]
                sizes.update(dict.fromkeys(filter(WORD.fullmatch, alias), size))
            elif token in sizes and tokens[at + 1 : at + 2] != ["*"]:
                total += sizes[token]
        self._widest = max([self._widest, *sizes.values()])
        return total

    def _copies(self) -> float:
        """A bound on how often inlining can repeat any one function."""
        depth, outermost = 0, set()
        for before, token in pairwise(self._tokens):
            depth += (token in "{(") - (token in "})")
            if token == "(" and depth == 1 and before != "__attribute__":
                outermost.add(before)
        names = filter(WORD.fullmatch, outermost)
        return prod(float(max(self._counts[name] - 1, 1)) for name in names)


def _size_of(name: str) -> int:
    """Of a built-in scalar or vector type; 0 for any other name."""
    match = _TYPE.fullmatch(name)
    return _BYTES[match[1]] * {None: 1, "3": 4}.get(match[2], int(match[2] or 1)) if match else 0
