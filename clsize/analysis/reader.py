"""Parses a program in the worker, and copies out the part that one kernel can reach.

The result is flat lists of plain values, from which syntax.py builds the tree.
"""

from __future__ import annotations

import ctypes
import os
from bisect import bisect_left
from ctypes import byref, c_uint, c_void_p

from clsize.analysis import kinds, libclang

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_NODES = 40_000

_ERROR, _FATAL = 3, 4
_INTEGER_RESULT, _FLOAT_RESULT = 1, 2
_MACRO_BIT = 1 << 31
# Errors of these categories end with the braces around them. A preprocessor's error does not.
_CONTAINED = ("Semantic", "Parse", "Inline Assembly")
_NAMED = ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "MEMBER_REF", "LABEL_STMT", "LABEL_REF")
_TYPE_DECLARATIONS = (
    "TYPEDEF_DECL",
    "STRUCT_DECL",
    "UNION_DECL",
    "ENUM_DECL",
    "ENUM_CONSTANT_DECL",
)
_INTEGERS = ("bool", "signed", "unsigned")
_SIZED = (*_INTEGERS, "float", "complex", "pointer", "record", "array", "vector", "atomic")
_ALWAYS_CONSTANT = ("INTEGER_LITERAL", "CHARACTER_LITERAL", "BOOL_LITERAL", "SIZEOF_EXPR")
# Columns of a node's row, which is in the order of Node's fields.
_KIND, _TYPE, _NAME, _OPERATOR, _VALUE = range(5)


class Unreadable(Exception):
    """Says why, as a clause."""


class Unit:
    """One parsed program. `files` holds the source and then the prelude, as (path, text)."""

    def __init__(self, clang: Any, index: int, arguments: list[bytes], files: Any) -> None:
        self._clang = clang
        unsaved = [libclang.UnsavedFile(path, text, len(text)) for path, text in files]
        self._unit = clang.parseTranslationUnit(
            index,
            files[0][0],
            (ctypes.c_char_p * len(arguments))(*arguments),
            len(arguments),
            (libclang.UnsavedFile * len(unsaved))(*unsaved),
            len(unsaved),
            0,
        )
        if not self._unit:
            raise Unreadable("Clang could not parse its program")
        self._visited: list[Any] = []
        self._visitor = libclang.ChildVisitor(self._note_child)
        self._file, self._offset = c_void_p(), c_uint()
        self._types: list[tuple[Any, ...]] = []
        self._type_numbers: dict[int, int] = {}
        self._read_files([path for path, _ in files])
        self._read_declarations()
        self._bodies = self._located_bodies()
        self._read_errors()

    def close(self) -> None:
        self._clang.disposeTranslationUnit(self._unit)

    def read(self, kernel: str) -> dict[str, Any]:
        """The declarations that `kernel` can reach; after an error there, every helper too."""
        rows: list[list[Any]] = []
        # A reserved name or an attribute can put a function in the place of a built-in.
        pending = [*self._unusual, kernel]
        seen = set(pending)
        has_error = None in self._errors
        while pending:
            name = pending.pop()
            has_error = has_error or name in self._errors
            found: set[str] = set()
            for cursor in self._declarations.get(name, ()):
                self._copy(cursor, rows, found)
            if has_error and not pending and len(rows) < MOST_NODES // 2:
                found.update(self._helpers)
                has_error = False
            pending += sorted(found - seen)
            seen |= found
        return {
            "nodes": rows,
            "types": self._types,
            "files": self._files,
            "names": list(self._declarations),
            "type_names": self._type_names,
            "errors": self._errors,
            "bodies": self._bodies,
            "inclusions": self._inclusions,
        }

    def _read_files(self, unsaved: list[bytes]) -> None:
        clang = self._clang
        entered: list[tuple[int, Any]] = []

        def note(file: int, stack: Any, depth: int, _data: Any) -> None:
            entered.append((file, libclang.Location.from_buffer_copy(stack[0]) if depth else None))

        clang.getInclusions(self._unit, libclang.InclusionVisitor(note), None)
        self._files = [(os.fsdecode(path), b"") for path in unsaved]
        self._file_numbers: dict[int | None, int] = {}
        self._repeated: set[int] = set()
        for handle, _ in entered:
            if handle in self._file_numbers:
                self._repeated.add(self._file_numbers[handle])
                continue
            path = self._bytes(clang.getFileName(handle))
            if path in unsaved:
                self._file_numbers[handle] = unsaved.index(path)
                continue
            size = ctypes.c_size_t()
            contents = clang.getFileContents(self._unit, handle, byref(size))
            self._file_numbers[handle] = len(self._files)
            self._files.append((os.fsdecode(path), ctypes.string_at(contents or 0, size.value)))
        self._inclusions = [
            (*self._place(directive), self._file_numbers[handle])
            for handle, directive in entered
            if self._file_numbers[handle] > 1
        ]

    def _read_declarations(self) -> None:
        clang = self._clang
        self._declarations: dict[str, list[Any]] = {}
        self._type_names: list[str] = []
        self._helpers: set[str] = set()
        self._unusual: dict[str, None] = {}
        self._errors: dict[str | None, list[str]] = {}
        self._invalid: list[str] = []
        for cursor in self._children(clang.getTranslationUnitCursor(self._unit)):
            kind = kinds.NODES.get(cursor.kind)
            if self._place(clang.getCursorLocation(cursor))[0] == 1:
                continue
            name = self._text(clang.getCursorSpelling(cursor))
            if clang.isInvalidDeclaration(cursor):
                self._invalid.append(f"the declaration of {name} is invalid")
            if kind in ("FUNCTION_DECL", "VAR_DECL"):
                self._declarations.setdefault(name, []).append(cursor)
                attributes = self._attributes(cursor)
                if "kernel" not in attributes:
                    self._helpers.add(name)
                if (
                    name.startswith(kinds.LIBRARY_PREFIXES)
                    or attributes - kinds.HARMLESS_ATTRIBUTES
                ):
                    self._unusual[name] = None
            elif kind in _TYPE_DECLARATIONS:
                self._note_type(cursor)
            elif kind in (None, "UNEXPOSED_DECL") and self._token(cursor) != ";":
                self._invalid.append("it has assembly or a block at program scope")

    def _note_type(self, cursor: Any) -> None:
        name = self._text(self._clang.getCursorSpelling(cursor))
        if name.isidentifier():
            self._type_names.append(name)
        for child in self._children(cursor):
            if kinds.NODES.get(child.kind) in _TYPE_DECLARATIONS:
                self._note_type(child)

    def _attributes(self, cursor: Any) -> set[str]:
        children = self._children(cursor) if self._clang.Cursor_hasAttrs(cursor) else []
        return {self._token(child).strip("_") for child in children if 400 <= child.kind < 500}

    def _read_errors(self) -> None:
        clang = self._clang
        bodies = self._bodies
        for number in range(clang.getNumDiagnostics(self._unit)):
            diagnostic = clang.getDiagnostic(self._unit, number)
            severity = clang.getDiagnosticSeverity(diagnostic)
            if severity < _ERROR:
                continue
            message = self._text(clang.getDiagnosticSpelling(diagnostic))
            if message in kinds.HARMLESS_ERRORS:
                continue
            function = None
            category = self._text(clang.getDiagnosticCategoryText(diagnostic))
            if severity < _FATAL and category.startswith(_CONTAINED):
                file, offset = self._place(clang.getDiagnosticLocation(diagnostic))
                before = bisect_left(bodies, (file, offset)) - 1
                if before >= 0 and bodies[before][0] == file and offset < bodies[before][2] - 1:
                    function = bodies[before][3]
            self._errors.setdefault(function, []).append(message)
        if self._invalid:
            self._errors.setdefault(None, []).extend(self._invalid)

    def _located_bodies(self) -> list[tuple[int, int, int, str]]:
        """The function bodies that a place in a file identifies, in order."""
        bodies = []
        for name, cursors in self._declarations.items():
            for cursor in cursors:
                for body in self._children(cursor)[-1:]:
                    file, start, end, in_macro = self._extent(body)
                    is_located = file >= 0 and not in_macro and file not in self._repeated
                    if kinds.NODES.get(body.kind) == "COMPOUND_STMT" and is_located:
                        bodies.append((file, start, end, name))
        return sorted(bodies)

    def _copy(self, root: Any, rows: list[list[Any]], found: set[str]) -> None:
        """Append a row for each node under `root`, and add the functions and variables named."""
        first = len(rows)
        cursors = []
        pending = [(root, -1)]
        while pending:
            cursor, parent = pending.pop()
            number = len(rows)
            if number >= MOST_NODES:
                raise Unreadable(f"it has more than {MOST_NODES:,} nodes, the budget of analysis")
            rows.append([*self._row(cursor, found), parent])
            cursors.append(cursor)
            pending += [(child, number) for child in reversed(self._children(cursor))]

        # Children come first, so that Clang is asked only about what has constant operands.
        varying = set()
        for number in reversed(range(first, len(rows))):
            row, cursor = rows[number], cursors[number - first]
            if 100 <= cursor.kind < 200:
                if row[_KIND] in _ALWAYS_CONSTANT or number not in varying:
                    row[_VALUE] = self._value(cursor, row)
                if row[_VALUE] is None:
                    varying.add(row[-1])

    def _row(self, cursor: Any, found: set[str]) -> tuple[Any, ...]:
        clang = self._clang
        kind = kinds.NODES.get(cursor.kind, "UNKNOWN")
        name = operator = refers_to = ""
        identity = 0
        is_definition = is_static = False
        if cursor.kind < 40 or kind in _NAMED:
            name = self._text(clang.getCursorSpelling(cursor))
        if kind == "DECL_REF_EXPR":
            target = clang.getCursorReferenced(cursor)
            refers_to = kinds.NODES.get(target.kind, "UNKNOWN")
            identity = clang.getCanonicalCursor(target).data[0]
            if refers_to == "FUNCTION_DECL" or clang.Cursor_hasVarDeclGlobalStorage(target) == 1:
                found.add(name)
        elif cursor.kind < 40:
            identity = clang.getCanonicalCursor(cursor).data[0]
            is_definition = bool(clang.isCursorDefinition(cursor))
            if kind == "VAR_DECL":
                # libclang denies it of the `b` in `int a, b;`, and of globals without a value.
                is_definition = is_definition or not clang.Cursor_hasVarDeclExternalStorage(cursor)
            is_static = clang.Cursor_hasVarDeclGlobalStorage(cursor) == 1
        elif kind == "UNARY_OPERATOR":
            operator = kinds.UNARY_OPERATORS[clang.getCursorUnaryOperatorKind(cursor)]
        elif kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            operator = kinds.BINARY_OPERATORS[clang.getCursorBinaryOperatorKind(cursor)]
        elif kind == "UNEXPOSED_EXPR" and self._reinterprets(cursor):
            operator = "as_type"
        elif kind == "ATTRIBUTE":
            name = self._token(cursor).strip("_")
        number = self._type(clang.getCursorType(cursor))
        facts = (refers_to, is_definition, is_static, *self._extent(cursor), identity)
        return (kind, number, name, operator, None, *facts)

    def _reinterprets(self, cursor: Any) -> bool:
        """Tells `as_int(x)` from a conversion of it, which has the place of its operand."""
        place = self._clang.getCursorLocation(cursor).raw
        if not place & _MACRO_BIT or self._token(cursor) != "__builtin_astype":
            return False
        return all(self._clang.getCursorLocation(c).raw != place for c in self._children(cursor))

    def _value(self, cursor: Any, row: list[Any]) -> int | float | None:
        clang = self._clang
        is_number = row[_TYPE] >= 0 and self._types[row[_TYPE]][0] in (*_INTEGERS, "float")
        result = clang.Cursor_Evaluate(cursor) if is_number else None
        if not result:
            return None
        value = None
        if clang.EvalResult_getKind(result) == _INTEGER_RESULT:
            value = clang.EvalResult_getAsLongLong(result)
            value = value % 2**64 if clang.EvalResult_isUnsignedInt(result) else value
        elif clang.EvalResult_getKind(result) == _FLOAT_RESULT:
            value = clang.EvalResult_getAsDouble(result)
        clang.EvalResult_dispose(result)
        return value

    def _type(self, written: Any) -> int:
        """The number of a type's row, which is in the order of Type's fields; -1 for no type."""
        if not written.kind:
            return -1
        if written.identity not in self._type_numbers:
            clang = self._clang
            type_ = clang.getCanonicalType(written)
            kind = kinds.TYPES.get(type_.kind, "other")
            inner = {
                "pointer": clang.getPointeeType,
                "array": clang.getElementType,
                "vector": clang.getElementType,
                "function": clang.getResultType,
            }.get(kind)
            row = (
                kind,
                self._text(clang.getTypeSpelling(type_)),
                max(clang.Type_getSizeOf(type_), 0) if kind in _SIZED else 0,
                max(clang.getNumElements(type_), 0),
                kinds.ADDRESS_SPACES.get(clang.getAddressSpace(type_), ""),
                bool(clang.isConstQualifiedType(type_)),
                bool(clang.isVolatileQualifiedType(type_)),
                self._type(inner(type_)) if inner else -1,
            )
            self._type_numbers[written.identity] = len(self._types)
            self._types.append(row)
        return self._type_numbers[written.identity]

    def _token(self, cursor: Any) -> str:
        """The token at a cursor, even through macros. libclang names attributes in no other way."""
        clang = self._clang
        place = clang.getCursorLocation(cursor)
        tokens, count = ctypes.POINTER(libclang.Token)(), c_uint()
        clang.tokenize(self._unit, clang.getRange(place, place), byref(tokens), byref(count))
        if not count.value:
            return ""
        name = self._text(clang.getTokenSpelling(self._unit, tokens[0]))
        clang.disposeTokens(self._unit, tokens, count)
        return name

    def _extent(self, cursor: Any) -> tuple[int, int, int, bool]:
        extent = self._clang.getCursorExtent(cursor)
        file, start = self._place(self._clang.getRangeStart(extent))
        last_file, end = self._place(self._clang.getRangeEnd(extent))
        in_macro = bool((extent.raw_start | extent.raw_end) & _MACRO_BIT)
        return (file if file == last_file else -1), start, end, in_macro

    def _place(self, location: Any) -> tuple[int, int]:
        self._clang.getFileLocation(location, byref(self._file), None, None, byref(self._offset))
        return self._file_numbers.get(self._file.value, -1), self._offset.value

    def _children(self, cursor: Any) -> list[Any]:
        self._visited = []
        self._clang.visitChildren(cursor, self._visitor, None)
        return self._visited

    def _note_child(self, child: Any, _parent: Any, _data: Any) -> int:
        self._visited.append(child)
        return 1  # CXChildVisit_Continue

    def _bytes(self, string: Any) -> bytes:
        text = self._clang.getCString(string) or b""
        self._clang.disposeString(string)
        return text

    def _text(self, string: Any) -> str:
        return self._bytes(string).decode(errors="replace")
