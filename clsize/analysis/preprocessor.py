"""What a build depends on besides its source: options, included files and the device's macros."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_SPLICE = re.compile(r"\\[ \t]*\n")
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
_DIRECTIVE = re.compile(r"^[^\S\n]*(?:#|%:).*", re.MULTILINE)
_CONDITION = re.compile(r"(?:#|%:)[^\S\n]*(?:el)?if\b(.*)")
_DEFINEDNESS = re.compile(r"\b(?:(?:el)?ifn?def|defined)[\s(]+(\w+)")
_DEFINITION = re.compile(r"(?:#|%:)[^\S\n]*define\s+(\w+)(.*)")
_WORD = re.compile(r"\b[A-Za-z_]\w*|##")
_GROUP_WORD = re.compile(r"\b(?:_*local|barrier|get_local_\w+|get_num_groups|\w*group_\w+)\b")
_KERNEL_KEYWORD = re.compile(r"\b(?:__)?kernel\b")
_RANGE_MACRO = re.compile(
    r"(?:#\s*(?:define|undef|ifn?def)\s+|defined\W+|-[DU]\s*)get_global_(?:size|offset|linear_id)\b"
)
_VALUE_FLAGS = ("-D", "-U", "-I", "-include")


class FileStamp(NamedTuple):
    """Enough about an included file to notice that it has changed."""

    path: str
    changed_ns: int
    inode: int
    size: int


def stamp(path: str) -> FileStamp:
    try:
        status = os.stat(path)
    except OSError:
        return FileStamp(path, 0, 0, -1)
    return FileStamp(
        path, max(status.st_ctime_ns, status.st_mtime_ns), status.st_ino, status.st_size
    )


def unchanged(stamps: Iterable[FileStamp]) -> bool:
    return all(stamp(old.path) == old for old in stamps)


def _spliced(text: str) -> str:
    return _SPLICE.sub("", re.sub(r"\r\n?", "\n", text))


def code_only(text: str) -> str:
    """`text` with lines spliced, and without comments, strings and character literals."""
    return _COMMENT_OR_LITERAL.sub(" ", _spliced(text))


def mentions_groups(source: str, kernel: str) -> bool:
    """A quick look, not a proof: does the text of this kernel speak of work-groups?"""
    if not any(word in source for word in ("local", "group", "barrier")):
        return False
    parts = _KERNEL_KEYWORD.split(code_only(source))
    if len(parts) > 2:
        heading = re.compile(rf"\bvoid\b[^{{;]*\b{re.escape(kernel)}\s*\(")
        parts = [part for part in parts if heading.search(part)]
    return any(_GROUP_WORD.search(part) for part in parts)


def may_include(source: str, options: str) -> bool:
    return "include" in source or "-include" in options


def redefines_range(texts: Iterable[str]) -> bool:
    """Whether the source itself uses the range built-ins' names as macros, as a twin must."""
    return any(_RANGE_MACRO.search(text) for text in texts)


def parser_flags(options: str) -> list[str]:
    """The build options that affect parsing, each as one word. ValueError on an open quote."""
    lexer = shlex.shlex(options, posix=True)
    lexer.whitespace_split = True
    # Drivers keep single quotes, as in -DTRANSPOSE='N'.
    lexer.quotes = '"'
    lexer.commenters = lexer.escape = ""
    return list(_joined_flags(iter(lexer)))


def deciding_names(texts: list[str], flags: Iterable[str]) -> set[str]:
    """Every name that could decide a branch of the preprocessor and that no flag defines.

    All branches are read, taken or not. "##" is among the names when one may be pasted together.
    """
    # Directives are also read line by line, since what looks like the start of a long comment
    # may be none, as in `#warning a/*b`. Too many names do no harm.
    directives = [line for text in texts for line in _DIRECTIVE.findall(_spliced(text))]
    code = "\n".join(map(code_only, [*texts, *directives]))
    by_flag = [flag[2:].partition("=")[::2] for flag in flags if flag.startswith("-D")]
    bodies: dict[str, str] = {}
    for name, body in [*_DEFINITION.findall(code), *by_flag]:
        bodies[name] = f"{bodies.get(name, '')} {body}"
    names: set[str] = set()
    unread = [_DEFINEDNESS.sub("", condition) for condition in _CONDITION.findall(code)]
    while unread:
        for name in set(_WORD.findall(unread.pop())) - names:
            names.add(name)
            unread.append(bodies.get(name, ""))
    names.update(_DEFINEDNESS.findall(code))
    return names - {"defined", "__VA_ARGS__"} - {name for name, _ in by_flag}


def _joined_flags(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if word in _VALUE_FLAGS:
            yield word + next(words, "")
        elif word.startswith((*_VALUE_FLAGS, "-cl-std=")):
            yield word
