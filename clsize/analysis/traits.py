"""Reads a kernel's traits from its program, seeing the source as the device's compiler does."""

import functools
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple, TypeVar

from clang.cindex import TranslationUnitLoadError

from clsize.analysis.access import Walk, contiguous_axes, local_array_bounds
from clsize.analysis.observation import observation, private_bytes, reads_group_ids
from clsize.analysis.preprocessor import FileStamp, deciding_names, parser_flags, unchanged
from clsize.analysis.syntax import LANGUAGE_MACRO, Macros, Syntax
from clsize.model import KernelTraits

T = TypeVar("T")
AskDevice = Callable[[frozenset[str]], Macros | None]
"""From names to the device's macros of those names; None when the device does not say."""

_UNANSWERABLE = ("##", "__has_", "__is_", "__LINE__", "__COUNTER__", "__INCLUDE_LEVEL__")
_UNREADABLE = (TranslationUnitLoadError, OSError, ValueError)
_lock = threading.Lock()


class Analysis(NamedTuple):
    traits: KernelTraits
    includes: tuple[FileStamp, ...] = ()


class _Doubt(Exception):
    """The source cannot be seen as the device sees it."""


def analyse(
    source: str, options: str, kernel: str, ask_device: AskDevice | None, address_bits: int = 64
) -> Analysis:
    """The traits of `kernel`. Without `ask_device` they are a guess, not a proof."""
    with _lock:
        try:
            syntax = _as_device_sees(source, options, ask_device, address_bits)
            return Analysis(_traits(syntax, kernel), syntax.stamps)
        except _Doubt as doubt:
            return Analysis(KernelTraits(evidence=str(doubt)))
        except _UNREADABLE as error:
            return Analysis(KernelTraits(evidence=f"its program could not be read ({error})"))


def examine(
    source: str, options: str, ask_device: AskDevice, address_bits: int, read: Callable[[Syntax], T]
) -> T | None:
    """What `read` finds in the program as the device sees it; None when that cannot be seen."""
    with _lock:
        try:
            return read(_as_device_sees(source, options, ask_device, address_bits))
        except (_Doubt, *_UNREADABLE):
            return None


def _as_device_sees(source: str, options: str, ask_device: AskDevice | None, bits: int) -> Syntax:
    flags = tuple(parser_flags(options))
    if any("++" in flag for flag in flags if flag.startswith("-cl-std=")):
        raise _Doubt("it is written in C++ for OpenCL")
    macros: dict[str, str | None] = {}
    while True:
        syntax = _parsed(source, flags, tuple(sorted(macros.items())), bits)
        # A branch that the answers open can include a file that raises new questions.
        names = deciding_names(syntax.texts, flags) | syntax.undeclared
        # Some drivers default to a later language than the parser does.
        names = (names | {LANGUAGE_MACRO} if syntax.errors else names) - macros.keys()
        if ask_device is None or not names:
            break
        if any(name.startswith(_UNANSWERABLE) for name in names):
            raise _Doubt("an #if in its program pastes names together or queries the compiler")
        answers = ask_device(frozenset(names))
        if answers is None:
            raise _Doubt("the device did not tell which macros it defines")
        macros.update(answers)
    if any("??=" in text or "??/" in text for text in syntax.texts):
        raise _Doubt("its program has trigraphs")
    for path, *_ in syntax.stamps:
        # Drivers differ on whether the working folder is searched, and on when.
        parts = PurePath(path).parts
        for nearby in (os.path.join(*parts[start:]) for start in range(1, len(parts))):
            if os.path.exists(nearby) and not os.path.samefile(nearby, path):
                raise _Doubt(f"{nearby} is both in the working folder and on the include path")
    return syntax


def _parsed(
    source: str, flags: tuple[str, ...], macros: tuple[tuple[str, str | None], ...], bits: int
) -> Syntax:
    syntax = _parse_once(source, flags, macros, bits)
    if not unchanged(syntax.stamps):
        _parse_once.cache_clear()
        return _parse_once(source, flags, macros, bits)
    return syntax


@functools.lru_cache(maxsize=8)
def _parse_once(
    source: str, flags: tuple[str, ...], macros: tuple[tuple[str, str | None], ...], bits: int
) -> Syntax:
    return Syntax(source, flags, dict(macros), bits)


def _traits(syntax: Syntax, kernel: str) -> KernelTraits:
    observes, evidence = observation(syntax, kernel)
    traits = KernelTraits(
        observes=observes,
        evidence=evidence,
        reads_group_ids=reads_group_ids(syntax, kernel),
        private_bytes=private_bytes(syntax, kernel),
    )
    for definition in syntax.definitions(kernel):
        try:
            walk = Walk(syntax, definition)
        except (IndexError, ValueError):  # Code with errors has nodes that lack their operands.
            continue
        items, shape = local_array_bounds(walk)
        reads, writes = contiguous_axes(walk)
        traits = replace(
            traits,
            reads_along=reads,
            writes_along=writes,
            operations=max(walk.operations, 1),
            local_array_items=items,
            local_array_shape=shape,
        )
    return traits
