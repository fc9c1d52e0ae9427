"""Quick looks at a program's text, with its included files, that need no libclang.

They serve before a kernel is analysed, and where that fails. Each errs on the safe side.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import inf

from clsize.analysis.includes import read_includes
from clsize.analysis.lexing import WORD, code_only
from clsize.analysis.options import read_options
from clsize.analysis.stack_estimate import StackEstimate

UNBOUNDED = 2**40
"""Private bytes that keep a CPU's groups to one work-item."""

_MOST_CHARACTERS = 2**20
_MOST_CHARACTERS_ESTIMATED = 2**16
_SMALL_STACK_BYTES = 256

_GROUP_WORD = re.compile(r"\b(?:_*local|barrier|get_num_groups)\b|_local_[il]|_local_size|group_")
_KERNEL_KEYWORD = re.compile(r"\b(?:__)?kernel\b")
_CALLED = re.compile(r"\b(\w+)\s*\(")
_BRACE = re.compile(r"[{}]")


def mentions_groups(source: str, kernel: str, options: str = "", pasted: bool = True) -> bool:
    """Whether `kernel`, or a helper, macro or header of its program, may speak of work-groups.

    Unless `pasted`, names that macros could paste together do not count.
    """
    code = _whole_code(source, options)
    if code is None or (pasted and "##" in code):
        return True
    return bool(_GROUP_WORD.search(code) and _GROUP_WORD.search(_without_others(code, kernel)))


def may_need_much_stack(source: str, options: str, kernel: str = "") -> bool:
    """False only if the private memory of `kernel`, or of every kernel, is under 256 bytes."""
    return _stack_bytes(_whole_code(source, options), kernel) > _SMALL_STACK_BYTES


def stack_bound(source: str, options: str, kernel: str, parsed: Sequence[str] = ()) -> int:
    """On a work-item's private memory, where no tree shows it all. `parsed` are Clang's texts."""
    code = _whole_code(source, options)
    if code is None and parsed:
        code = _code_of([read_options(options).definitions, *parsed])
    return int(min(_stack_bytes(code, kernel), UNBOUNDED))


def _stack_bytes(code: str | None, kernel: str) -> float:
    if code is None:
        return inf
    return _estimated(_without_others(code, kernel) if kernel and "##" not in code else code)


def _without_others(code: str, kernel: str) -> str:
    """Without the other kernels, if it is plain which they are and that nothing calls them."""
    kept, *parts = _KERNEL_KEYWORD.split(code)
    pieces, others, is_found = [kept], set(), False
    for part in parts:
        start, end = _body_in(part)
        names = set(_CALLED.findall(part, 0, start))
        is_found = is_found or kernel in names
        if kernel in names or ";" in part[:start] or "define" in part[:end]:
            pieces.append(f"kernel{part}")
        else:
            others |= names - {"__attribute__"}
            pieces.append(part[end:])
    rest = " ".join(pieces)
    return rest if is_found and others.isdisjoint(WORD.findall(rest)) else code


def _whole_code(source: str, options: str) -> str | None:
    """None if it cannot be known, or is too long for a quick look."""
    if len(source) > _MOST_CHARACTERS:
        return None
    snapshot, texts = read_includes(source, options)
    if snapshot.doubt or len(source) + sum(map(len, texts)) > _MOST_CHARACTERS:
        return None
    return _code_of([read_options(options).definitions, *texts, source])


def _code_of(texts: Sequence[str]) -> str | None:
    code = "\n".join(map(code_only, texts))
    return None if any(pair in code for pair in ("<:", "<%", "%:", "??")) else code


def _body_in(text: str) -> tuple[int, int]:
    """The span of the first pair of braces; empty if there is none."""
    depth = 0
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if depth <= 0:
            return max(text.find("{", 0, brace.end()), 0), brace.end()
    return 0, 0


@lru_cache(maxsize=8)
def _estimated(code: str) -> float:
    if not any(word in code for word in ("[", "struct", "union")):
        return 0
    return StackEstimate(code).bytes() if len(code) <= _MOST_CHARACTERS_ESTIMATED else inf
