"""The syntax tree of one kernel and of all that it can reach, as plain Python values.

Trees can be thousands of levels deep, so walk them with `Node.walk` or a stack, not by recursion.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, NamedTuple

from clsize.analysis.includes import Snapshot
from clsize.analysis.options import Options

_WRAPPERS = ("UNEXPOSED_EXPR", "PAREN_EXPR")
_SWIZZLE = re.compile(rb"\s*\.\s*(?:([xyzw]+|[rgba]+)|[sS]([\da-fA-F]+))")


@dataclass(frozen=True, slots=True, eq=False)
class Type:
    """A canonical type: typedefs are resolved."""

    kind: str = "none"
    """A value of `kinds.TYPES`, such as "signed", "pointer" or "record"; or "other" or "none"."""
    spelling: str = ""
    """For messages and generated text, never for decisions."""
    size: int = 0
    """In bytes; 0 if the type has none."""
    length: int = 0
    """Of an array or a vector."""
    address_space: str = ""
    """Where the value itself lies: "global", "local", "constant", "private", "generic" or ""."""
    is_const: bool = False
    is_volatile: bool = False
    element: Type | None = None
    """What a pointer points to, an array or vector holds, or a function returns.

    The qualifiers and address space of an array's elements are on the array.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of an array, outermost first; empty for any other type."""
        lengths, inner = [], self
        while inner.kind == "array" and inner.element is not None:
            lengths.append(inner.length)
            inner = inner.element
        return tuple(lengths)

    @property
    def pointee(self) -> Type:
        """What a pointer points to; `NO_TYPE` for any other type."""
        return self.element if self.kind == "pointer" and self.element else NO_TYPE

    @property
    def scalar(self) -> Type:
        """The type of a vector's components; any other type itself."""
        return self.element if self.kind == "vector" and self.element else self

    @property
    def is_float(self) -> bool:
        return self.scalar.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.scalar.kind in ("signed", "unsigned")

    @property
    def bound(self) -> float:
        """On the magnitude of its values."""
        bits = 8 * self.scalar.size - (self.scalar.kind == "signed")
        return 2.0**bits if self.is_integer else inf

    @property
    def has_local_memory(self) -> bool:
        """Whether it lies in local memory or leads there, through any number of pointers."""
        inner: Type | None = self
        while inner is not None and inner.address_space != "local":
            inner = inner.element
        return inner is not None


NO_TYPE = Type()


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A declaration, statement, expression or attribute, after macros are expanded."""

    kind: str
    """A value of `kinds.NODES`, or "UNKNOWN".

    Implicit conversions, `as_type` and vector components are all "UNEXPOSED_EXPR".
    """
    type: Type
    name: str
    """Of a declaration, attribute, label or member, or of what a DECL_REF_EXPR names."""
    operator: str
    """Such as "+", "<<=", "x++" or "++x"; or "as_type"."""
    value: int | float | None
    """Of a scalar constant. The prelude's floating-point constants are only approximate."""
    refers_to: str
    """For a DECL_REF_EXPR, the kind of the declaration that it names."""
    is_definition: bool
    outlives_launch: bool
    """For a variable: it is static, extern or at program scope."""
    file: int
    """An index into `Syntax.files`; -1 if the node does not lie within one file."""
    start: int
    end: int
    """Offsets in bytes. Where a macro made the node, they lie in the macro's use."""
    in_macro: bool
    """Its first or last token comes from a macro, so its text cannot simply be replaced.

    False does not rule out macros within it, nor a whole use of one at its end.
    """
    children: list[Node] = field(default_factory=list)
    """In source order. A `for` has none for the parts that it leaves out."""
    target: Node | None = None
    """For a DECL_REF_EXPR, the definition. None for built-ins, enumerators and the undefined."""

    @property
    def integer(self) -> int | None:
        return self.value if isinstance(self.value, int) else None

    @property
    def parameters(self) -> list[Node]:
        """Of a function. One that is written as an array has a pointer's type."""
        return [child for child in self.children if child.kind == "PARM_DECL"]

    @property
    def body(self) -> Node | None:
        """Of a function's definition."""
        return next((c for c in reversed(self.children) if c.kind == "COMPOUND_STMT"), None)

    @property
    def attributes(self) -> list[str]:
        """A declaration's, without outer underscores: "kernel", "always_inline"."""
        return [child.name for child in self.children if child.kind == "ATTRIBUTE"]

    def unwrapped(self) -> Node:
        """The expression inside any parentheses and implicit conversions between scalars."""
        node = self
        while node.kind in _WRAPPERS and len(node.children) == 1:
            inner = node.children[0]
            if node.kind != "PAREN_EXPR" and (inner.start, inner.end) != (node.start, node.end):
                break
            node = inner
        return node

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in source order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


class File(NamedTuple):
    path: str
    contents: bytes


@dataclass(kw_only=True)
class Syntax:
    """One kernel's part of a program. It proves nothing unless `reach.Reach.doubt` is empty."""

    kernel: str
    options: Options
    files: list[File]
    """The source in UTF-8, the prelude (left empty), and each included file as Clang read it."""
    includes: Snapshot
    declarations: dict[str, list[Node]]
    """Functions and program-scope variables by name: at least all that the kernel can reach."""
    names: frozenset[str]
    """Of all the program's functions and program-scope variables, reached or not."""
    type_names: frozenset[str]
    """Of the typedefs, tags and enumerators at program scope."""
    errors: dict[str | None, list[str]]
    """By the function whose body confines them; under None, those that could affect any."""
    bodies: list[tuple[int, int, int, str]]
    """The file, start, end and name of each function body, reached or not, that no macro made."""
    inclusions: list[tuple[int, int, int]]
    """For each time that a file was entered: the directive's file and offset, and that file."""
    address_bits: int
    macros: dict[str, str | None]
    """The device's own that were asked for."""
    doubt: str = ""
    """Why this may not be the text that the device's compiler sees."""

    @property
    def texts(self) -> list[str]:
        return [file.contents.decode(errors="replace") for file in self.files if file.contents]

    def definitions(self, name: str) -> list[Node]:
        """The functions of this name that have a body: several, if it is overloaded."""
        return [
            node
            for node in self.declarations.get(name, ())
            if node.kind == "FUNCTION_DECL" and node.is_definition
        ]

    def components(self, node: Node) -> list[int]:
        """Those that a swizzle such as `v.xy` takes, which have no nodes. Empty if not known."""
        if node.kind != "UNEXPOSED_EXPR" or len(node.children) != 1 or node.file < 0:
            return []
        vector = node.children[0]
        match = _SWIZZLE.fullmatch(self.files[node.file].contents, vector.end, node.end)
        if not match or vector.type.kind != "vector" or node.in_macro:
            return []
        if match[1]:
            return [b"xyzwrgba".index(letter) % 4 for letter in match[1]]
        return [int(digit, 16) for digit in match[2].decode()]

    def text_of(self, node: Node) -> bytes:
        return self.files[node.file].contents[node.start : node.end] if node.file >= 0 else b""


def declarations_from(type_rows: list[Any], node_rows: list[Any]) -> dict[str, list[Node]]:
    """The trees that the worker's rows describe, by the names of their roots."""
    types = {-1: NO_TYPE}
    for number, row in enumerate(type_rows):
        types[number] = replace(Type(*row[:-1]), element=types[row[-1]] if row[-1] >= 0 else None)

    roots: dict[str, list[Node]] = {}
    nodes: list[Node] = []
    definitions = {}
    for kind, type_number, *facts, identity, parent in node_rows:
        node = Node(kind, types[type_number], *facts)
        if kind == "PARM_DECL" and node.type.kind == "array":
            node.type = _decayed(node.type)
        if node.is_definition:
            definitions[identity] = node
        nodes.append(node)
        (nodes[parent].children if parent >= 0 else roots.setdefault(node.name, [])).append(node)
    for node, row in zip(nodes, node_rows, strict=True):
        if node.refers_to and node.refers_to != "ENUM_CONSTANT_DECL":
            node.target = definitions.get(row[-2])
    # libclang also gives the array's type to the expressions that use such a parameter.
    for node in reversed(nodes):
        if node.type.kind == "array" and _yields_pointer(node):
            node.type = _decayed(node.type)
    return roots


def _yields_pointer(node: Node) -> bool:
    if node.target:
        return node.target.kind == "PARM_DECL"
    passes_on = node.kind in _WRAPPERS or node.kind.endswith("_OPERATOR")
    has_pointer = any(child.type.kind == "pointer" for child in node.children)
    return passes_on and has_pointer and node.operator != "*"


def _decayed(array: Type) -> Type:
    element = replace(
        array.element or NO_TYPE,
        address_space=array.address_space,
        is_const=array.is_const,
        is_volatile=array.is_volatile,
    )
    return Type("pointer", array.spelling, 8, address_space="private", element=element)
