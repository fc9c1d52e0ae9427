"""A program's syntax tree, from libclang."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from clang import cindex

from clsize.analysis.preprocessor import stamp

Macros = Mapping[str, str | None]
"""The device's own macros: the text of each, or None for one that it does not define."""

LANGUAGE_MACRO = "__OPENCL_C_VERSION__"

_LANGUAGES = {"200": "CL2.0", "300": "CL3.0"}
_SOURCE_NAME = "/clsize/program.cl"
_PRELUDE_NAME = "/clsize/prelude.h"
_REINTERPRET = re.compile(r"\bas_(\w+)")
_TYPE_NAME = re.compile(r"(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?|size_t")
_UNDECLARED = re.compile(r"use of undeclared identifier '(\w+)'")
_INTEGER_RESULT = 1

# In the order of libclang's CXBinaryOperatorKind and CXUnaryOperatorKind.
_BINARY = (
    *("?", ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "=="),
    *("!=", "&", "^", "|", "&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&="),
    *("^=", "|=", ","),
)
_UNARY = ("?", "++", "--", "++", "--", "&", "*", "+", "-", "~", "!", "?", "?", "?", "?")


@functools.cache
def _index() -> Any:
    index = cindex.Index.create()
    library = cindex.conf.lib
    # Crash recovery takes over signals that PoCL and Python's faulthandler rely on.
    library.clang_toggleCrashRecovery(0)
    for name, argument, result in (
        ("clang_getCursorBinaryOperatorKind", cindex.Cursor, ctypes.c_int),
        ("clang_getCursorUnaryOperatorKind", cindex.Cursor, ctypes.c_int),
        ("clang_Cursor_Evaluate", cindex.Cursor, ctypes.c_void_p),
        ("clang_EvalResult_getKind", ctypes.c_void_p, ctypes.c_int),
        ("clang_EvalResult_getAsLongLong", ctypes.c_void_p, ctypes.c_longlong),
        ("clang_EvalResult_dispose", ctypes.c_void_p, None),
    ):
        function = getattr(library, name)
        function.argtypes, function.restype = [argument], result
    return index


class Node:
    """One libclang cursor. Each question costs a foreign call, so answers are kept."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        try:
            self.kind: str = cursor.kind.name
        except ValueError:  # The bindings lack names for a few of the library's kinds.
            self.kind = "UNEXPOSED_EXPR"

    @functools.cached_property
    def children(self) -> list[Node]:
        return [Node(child) for child in self._cursor.get_children()]

    @functools.cached_property
    def name(self) -> str:
        return str(self._cursor.spelling)

    @functools.cached_property
    def type_name(self) -> str:
        return str(self._cursor.type.get_canonical().spelling)

    @functools.cached_property
    def operator(self) -> str:
        if self.kind == "UNARY_OPERATOR":
            return _UNARY[int(cindex.conf.lib.clang_getCursorUnaryOperatorKind(self._cursor))]
        return _BINARY[int(cindex.conf.lib.clang_getCursorBinaryOperatorKind(self._cursor))]

    @functools.cached_property
    def integer(self) -> int | None:
        """The value of an integer constant expression."""
        library = cindex.conf.lib
        result = library.clang_Cursor_Evaluate(self._cursor)
        if not result:
            return None
        is_integer = library.clang_EvalResult_getKind(result) == _INTEGER_RESULT
        value = library.clang_EvalResult_getAsLongLong(result) if is_integer else None
        library.clang_EvalResult_dispose(result)
        return value

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The lengths of an array type, outermost first; empty for any other type."""
        return tuple(int(length) for length in re.findall(r"\[(\d+)\]", self.type_name))

    @property
    def size_in_bytes(self) -> int:
        return max(int(self._cursor.type.get_size()), 0)

    @property
    def is_definition(self) -> bool:
        return bool(self._cursor.is_definition())

    @property
    def is_defined(self) -> bool:
        return self._cursor.get_definition() is not None

    @functools.cached_property
    def target(self) -> Node | None:
        """The declaration that a use of a name refers to."""
        declaration = self._cursor.referenced if self.kind == "DECL_REF_EXPR" else None
        return None if declaration is None else Node(declaration)

    @property
    def outlives_launch(self) -> bool:
        """For a variable, whether it is static or at program scope."""
        is_static = self._cursor.storage_class == cindex.StorageClass.STATIC
        return bool(is_static or self._cursor.semantic_parent.kind.is_translation_unit())

    @property
    def last_token(self) -> str:
        """The `x` of `vector.x`, which has no cursor of its own."""
        end = self._cursor.extent.end
        if end.file is None:
            return ""
        unit = self._cursor.translation_unit
        before = cindex.SourceLocation.from_offset(unit, end.file, max(end.offset - 1, 0))
        token = next(unit.get_tokens(extent=cindex.SourceRange.from_locations(before, end)), None)
        return str(token.spelling) if token else ""

    def contains(self, location: Any) -> bool:
        start, end = self._cursor.extent.start, self._cursor.extent.end
        same_file = str(location.file) == str(start.file) == str(end.file)
        return bool(same_file and start.offset < location.offset < end.offset)

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


class Syntax:
    """A parsed program. Not safe to share between threads."""

    def __init__(self, source: str, flags: Sequence[str], macros: Macros, bits: int) -> None:
        unit = _parse(source, flags, macros, bits, {source})
        paths = self._included(unit)
        self.texts = [source, *(_read(path) for path in paths)]
        if any(_REINTERPRET.search(text) for text in self.texts[1:]):
            unit = _parse(source, flags, macros, bits, set(self.texts))
        self.flags = flags
        self.stamps = tuple(stamp(path) for path in paths)

        self.functions: dict[str, list[Node]] = {}
        for node in Node(unit.cursor).children:
            if node.kind == "FUNCTION_DECL":
                self.functions.setdefault(node.name, []).append(node)

        self.errors: dict[str | None, str] = {}
        """The first error in each function; under None, one that concerns the whole program."""
        self.undeclared: set[str] = set()
        for diagnostic in unit.diagnostics:
            if diagnostic.severity >= cindex.Diagnostic.Error:
                self.errors.setdefault(self._function_with(diagnostic), diagnostic.spelling)
                self.undeclared.update(_UNDECLARED.findall(diagnostic.spelling))

    def definitions(self, name: str) -> list[Node]:
        return [node for node in self.functions.get(name, []) if node.is_definition]

    def _function_with(self, diagnostic: Any) -> str | None:
        is_local = diagnostic.category_name.startswith(("Semantic", "Parse", "Inline Assembly"))
        if diagnostic.severity == cindex.Diagnostic.Fatal or not is_local:
            return None
        for name in self.functions:
            if any(node.contains(diagnostic.location) for node in self.definitions(name)):
                return name
        return None

    @staticmethod
    def _included(unit: Any) -> list[str]:
        names = {inclusion.include.name for inclusion in unit.get_includes()}
        return sorted(names - {_PRELUDE_NAME})


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def _parse(source: str, flags: Sequence[str], macros: Macros, bits: int, texts: set[str]) -> Any:
    prelude = [files("clsize.kernels").joinpath("analysis_prelude.h").read_text("utf-8")]
    for name in sorted({name for text in texts for name in _REINTERPRET.findall(text)}):
        if _TYPE_NAME.fullmatch(name):
            prelude.append(f"#define as_{name}(...) __builtin_astype((__VA_ARGS__), {name})")
    for name, text in macros.items():
        prelude.append(f"#undef {name}")
        if text is not None:
            prelude.append(f"#define {name} {text}")
    language = _LANGUAGES.get(macros.get(LANGUAGE_MACRO) or "", "CL1.2")
    arguments = [
        *("-x", "cl", f"-cl-std={language}", "-target", "spir64" if bits == 64 else "spir"),
        *("-cl-no-stdinc", "-nostdinc", "-Xclang", "-fdeclare-opencl-builtins"),
        *("-w", "-ferror-limit=0", "-fno-spell-checking", "-Wno-everything"),
        *("-include", _PRELUDE_NAME, *flags, f"-I{os.curdir}"),
    ]
    contents = [(_SOURCE_NAME, source), (_PRELUDE_NAME, "\n".join([*prelude, ""]))]
    return _index().parse(_SOURCE_NAME, arguments, contents)
