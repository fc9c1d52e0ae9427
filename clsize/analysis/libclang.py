"""The few entry points of libclang that the worker calls.

The `clang.cindex` bindings take longer to import than a small program takes to parse, and lack
several of these. Like the rest of the worker, this imports little, so that it starts quickly.
"""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int, c_longlong, c_uint, c_ulong, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Cursor(ctypes.Structure):
    _fields_ = (("kind", c_int), ("extra", c_int), ("data", c_void_p * 3))


class Type(ctypes.Structure):
    _fields_ = (("kind", c_int), ("identity", c_void_p), ("unit", c_void_p))


class Location(ctypes.Structure):
    _fields_ = (("data", c_void_p * 2), ("raw", c_uint))


class Range(ctypes.Structure):
    _fields_ = (("data", c_void_p * 2), ("raw_start", c_uint), ("raw_end", c_uint))


class String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class Token(ctypes.Structure):
    _fields_ = (("numbers", c_uint * 4), ("data", c_void_p))


class UnsavedFile(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


ChildVisitor = ctypes.CFUNCTYPE(c_int, Cursor, Cursor, c_void_p)
InclusionVisitor = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Location), c_uint, c_void_p)

_P = c_void_p
# Each name, without its "clang_", has the result's type and then the arguments'.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "createIndex": (_P, c_int, c_int),
    "parseTranslationUnit": (_P, _P, c_char_p, _P, c_int, _P, c_uint, c_uint),
    "disposeTranslationUnit": (None, _P),
    "getTranslationUnitCursor": (Cursor, _P),
    "getCString": (c_char_p, String),
    "disposeString": (None, String),
    "getInclusions": (None, _P, InclusionVisitor, _P),
    "getFileName": (String, _P),
    "getFileContents": (_P, _P, _P, _P),
    "getNumDiagnostics": (c_uint, _P),
    "getDiagnostic": (_P, _P, c_uint),
    "getDiagnosticSeverity": (c_int, _P),
    "getDiagnosticSpelling": (String, _P),
    "getDiagnosticCategoryText": (String, _P),
    "getDiagnosticLocation": (Location, _P),
    "visitChildren": (c_uint, Cursor, ChildVisitor, _P),
    "getCursorSpelling": (String, Cursor),
    "getCursorLocation": (Location, Cursor),
    "getCursorExtent": (Range, Cursor),
    "getCursorReferenced": (Cursor, Cursor),
    "getCanonicalCursor": (Cursor, Cursor),
    "getCursorType": (Type, Cursor),
    "getCursorBinaryOperatorKind": (c_int, Cursor),
    "getCursorUnaryOperatorKind": (c_int, Cursor),
    "isCursorDefinition": (c_uint, Cursor),
    "isInvalidDeclaration": (c_uint, Cursor),
    "Cursor_hasAttrs": (c_uint, Cursor),
    "Cursor_hasVarDeclGlobalStorage": (c_int, Cursor),
    "Cursor_hasVarDeclExternalStorage": (c_int, Cursor),
    "Cursor_Evaluate": (_P, Cursor),
    "EvalResult_getKind": (c_int, _P),
    "EvalResult_isUnsignedInt": (c_uint, _P),
    "EvalResult_getAsLongLong": (c_longlong, _P),
    "EvalResult_getAsDouble": (c_double, _P),
    "EvalResult_dispose": (None, _P),
    "getRange": (Range, Location, Location),
    "getRangeStart": (Location, Range),
    "getRangeEnd": (Location, Range),
    "getFileLocation": (None, Location, _P, _P, _P, _P),
    "tokenize": (None, _P, Range, _P, _P),
    "getTokenSpelling": (String, _P, Token),
    "disposeTokens": (None, _P, POINTER(Token), c_uint),
    "getCanonicalType": (Type, Type),
    "getTypeSpelling": (String, Type),
    "getAddressSpace": (c_uint, Type),
    "isConstQualifiedType": (c_uint, Type),
    "isVolatileQualifiedType": (c_uint, Type),
    "getPointeeType": (Type, Type),
    "getElementType": (Type, Type),
    "getResultType": (Type, Type),
    "getNumElements": (c_longlong, Type),
    "Type_getSizeOf": (c_longlong, Type),
}


def load(path: str) -> Any:
    """The library, with each function under its short name. OSError or AttributeError if unfit."""
    library = ctypes.CDLL(path)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"clang_{name}")
        function.restype, function.argtypes = result, arguments
        setattr(library, name, function)
    return library
