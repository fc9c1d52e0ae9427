"""Reads a file of kernels/ with its includes, and lists the names that it defines."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"]+)".*$', re.MULTILINE)
_ONCE = "#pragma once\n"
_DEFINITION = re.compile(
    r"""^(?: \#define \s (\w+)
           | (?: INLINE | OUT_OF_LINE | REUSED | static | constant ) .*? \s\*? (?!__)(\w+) [(\[]
           | (?: typedef [^;{]* | \} ) \s (\w+) ; )""",
    re.MULTILINE | re.VERBOSE,
)


def read_source(file: str, headers: Mapping[str, str] | None = None) -> str:
    """The text of kernels/`file`, with each `#include "path"` replaced by that file's text.

    Drivers disagree on how to quote an include path, and their caches miss a changed header.
    `headers` has texts that take the place of files.
    """
    if headers and file in headers:
        return headers[file]
    return _INCLUDE.sub(lambda match: read_source(match[1], headers), _own_text(file))


@cache
def names_in(file: str) -> frozenset[str]:
    """The macros, functions, constants and types of one file, without those of its includes."""
    return frozenset("".join(groups) for groups in _DEFINITION.findall(_own_text(file)))


@cache
def _own_text(file: str) -> str:
    """`#pragma once` becomes a guard, since the compiler sees no files."""
    text = files("clsize.kernels").joinpath(file).read_text("utf-8")
    if _ONCE not in text:
        return text
    guard = "INCLUDED_" + re.sub(r"\W", "_", file)
    return text.replace(_ONCE, f"#ifndef {guard}\n#define {guard}\n") + "#endif\n"
