"""Parses a program as the device's compiler sees it: with its options, includes and macros."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any

from clsize.analysis import includes
from clsize.analysis.includes import MOST_TEXT_BYTES, Snapshot, digest_of
from clsize.analysis.lexing import PASTED, deciding_names, why_unreadable
from clsize.analysis.options import Options, read_options
from clsize.analysis.process import BUDGET_SECONDS, WORKER, NoSyntax, OverBudget
from clsize.analysis.reach import Reach
from clsize.analysis.syntax import File, Syntax, declarations_from

Macros = Mapping[str, str | None]
"""The device's own macros: the text of each, or None for one that it does not define."""
AskDevice = Callable[[frozenset[str]], Macros | None]
"""From names to the device's macros of those names; None when the device does not say."""

_LANGUAGE_MACRO = "__OPENCL_C_VERSION__"
_GENERIC_MACRO = "__opencl_c_generic_address_space"
_WITHOUT_GENERIC = f"-cl-ext=-{_GENERIC_MACRO},-__opencl_c_pipes,-__opencl_c_device_enqueue"
_LANGUAGES = {"200": "CL2.0", "300": "CL3.0"}
_UNANSWERABLE = (PASTED, "__has_", "__is_", "__LINE__", "__COUNTER__", "__INCLUDE_LEVEL__")
_UNDECLARED = re.compile(r"(?:undeclared identifier|unknown type name) '(\w+)'")
_MOST_QUESTIONS = 2000
_MOST_PARSES = 4
# What is left of the budget is for building the tree and judging it.
_WORKER_SECONDS = BUDGET_SECONDS - 0.5
# No such folder exists. Clang needs paths that are absolute, which on Windows means a drive.
_UNSAVED = os.path.join(os.path.dirname(os.path.abspath(__file__)), "unsaved")
_SOURCE_PATH, _PRELUDE_PATH = (os.path.join(_UNSAVED, name) for name in ("program.cl", "prelude.h"))
_SCALARS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
_TYPES = (
    *("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"),
    *(t + n for t in (*_SCALARS, "half", "float", "double") for n in ("", *"2348", "16")),
)

_over_budget: dict[int, str] = {}
"""Reasons by program, so that its other kernels do not each spend the budget again."""


def parse(
    source: str, options: str, kernel: str, ask_device: AskDevice | None, address_bits: int = 64
) -> Reach:
    """The tree of `kernel` and of all that it can reach.

    Args:
        source: The program's text.
        options: Its build options.
        kernel: The kernel's name.
        ask_device: Gives the device's macros. Without it the tree is a guess, not a proof.
        address_bits: The device's.

    Raises:
        NoSyntax: libclang is missing or crashed, or the budget was passed.
    """
    if len(source) + len(options) > MOST_TEXT_BYTES:
        raise NoSyntax(f"its text passes the budget of {MOST_TEXT_BYTES >> 20} MB")
    snapshot, texts = includes.read_includes(source, options)
    program = hash((source, options, snapshot))
    if program in _over_budget:
        raise NoSyntax(_over_budget[program])
    WORKER.start()
    parser = _Parser(source, read_options(options), kernel, snapshot, address_bits)
    try:
        return parser.as_device_sees(texts, ask_device)
    except OverBudget as error:
        if len(_over_budget) >= 64:
            _over_budget.clear()
        _over_budget[program] = str(error)
        raise


def errors_in(source: str, like: Syntax, prelude: str | None = None) -> list[str]:
    """Clang's errors for another text, with the options and the device's macros of `like`."""
    parser = _Parser(source, like.options, "", like.includes, like.address_bits)
    parser.macros.update(like.macros)
    rows = parser.read(_prelude() if prelude is None else prelude)
    return [message for messages in rows["errors"].values() for message in messages]


class _Parser:
    def __init__(
        self, source: str, options: Options, kernel: str, snapshot: Snapshot, bits: int
    ) -> None:
        self._source, self._options, self._kernel = source, options, kernel
        self._snapshot, self._bits = snapshot, bits
        self.macros: dict[str, str | None] = {}
        self._seconds_left = _WORKER_SECONDS

    def as_device_sees(self, included: list[str], ask_device: AskDevice | None) -> Reach:
        doubt = self._options.doubt or self._snapshot.doubt
        if doubt or ask_device is None:
            return Reach(self._parse(doubt))
        # Asking costs a build, so the first question covers every file that might be included.
        texts = [self._source, *included]
        deciding = deciding_names(texts, self._options)
        names = {name for name in deciding if not name.startswith(_UNANSWERABLE)}
        for _ in range(_MOST_PARSES):
            doubt = self._ask(names, ask_device)
            syntax = self._parse(doubt)
            if included and deciding - self.macros.keys():
                deciding = deciding_names(syntax.texts, self._options)
            if any(name.startswith(_UNANSWERABLE) for name in deciding):
                doubt = "an #if in its program pastes names together or queries the compiler"
            syntax.doubt = syntax.doubt or doubt
            reach = Reach(syntax)
            if syntax.doubt or not reach.errors:
                return reach
            # An unknown name may be the device's macro, or belong to its default language.
            names = {name for error in reach.errors for name in _UNDECLARED.findall(error)}
            names = (names | {_LANGUAGE_MACRO}) - self.macros.keys()
            if not names:
                break
        return reach

    def _ask(self, names: set[str], ask_device: AskDevice) -> str:
        """Adds the device's answers to the macros, or says why there are none."""
        if not names:
            return ""
        if len(names) > _MOST_QUESTIONS:
            return f"it depends on more than {_MOST_QUESTIONS:,} macros, the budget of analysis"
        # Asking for the language along with the rest can save a build after an error.
        answers = ask_device(frozenset(names | {_LANGUAGE_MACRO, _GENERIC_MACRO}))
        if answers is None:
            return "the device did not tell which macros it defines"
        self.macros.update(answers)
        return ""

    def read(self, declarations: str) -> dict[str, Any]:
        """The worker's rows. `declarations` stand for the driver's headers."""
        language = _LANGUAGES.get(self.macros.get(_LANGUAGE_MACRO) or "", "CL1.2")
        lacks_generic = language == "CL3.0" and self.macros.get(_GENERIC_MACRO) is None
        arguments = (
            *("-x", "cl", f"-cl-std={language}"),
            *("-target", "spir64" if self._bits == 64 else "spir"),
            *("-cl-no-stdinc", "-nostdinc", "-Xclang", "-fdeclare-opencl-builtins"),
            *(("-Xclang", _WITHOUT_GENERIC) if lacks_generic else ()),
            *("-ferror-limit=0", "-fno-spell-checking", "-Wno-everything"),
            # Clang would drop a vendor's attribute, whatever it means to the device.
            "-Werror=unknown-attributes",
            *("-include", _PRELUDE_PATH, *self._options.flags, f"-I{os.curdir}"),
        )
        prelude = [declarations]
        for name, text in sorted(self.macros.items()):
            if name != _LANGUAGE_MACRO or text is not None:
                prelude.append(f"#undef {name}\n")
            if text is not None:
                prelude.append(f"#define {name} {text}\n")
        source = self._source.encode(errors="replace")
        unsaved = (
            (os.fsencode(_SOURCE_PATH), source),
            (os.fsencode(_PRELUDE_PATH), "".join(prelude).encode(errors="replace")),
        )
        # The worker keeps its last parses under this key.
        key = (tuple(map(os.fsencode, arguments)), unsaved, _folder(), repr(self._snapshot))
        rows, seconds = WORKER.ask((self._seconds_left, self._kernel, key))
        self._seconds_left -= seconds
        return rows

    def _parse(self, doubt: str) -> Syntax:
        rows, source = self.read(_prelude()), self._source.encode(errors="replace")
        read = tuple(digest_of(contents) for _, contents in rows["files"][2:])
        syntax = Syntax(
            kernel=self._kernel,
            options=self._options,
            files=[File(_SOURCE_PATH, source), *(File(*file) for file in rows["files"][1:])],
            includes=replace(self._snapshot, digests_read=read),
            declarations=declarations_from(rows["types"], rows["nodes"]),
            names=frozenset(rows["names"]),
            type_names=frozenset(rows["type_names"]),
            errors=rows["errors"],
            bodies=rows["bodies"],
            inclusions=rows["inclusions"],
            address_bits=self._bits,
            macros=dict(self.macros),
        )
        syntax.doubt = doubt or _why_not_as_seen(syntax)
        return syntax


def _why_not_as_seen(syntax: Syntax) -> str:
    """The snapshot came from a look at the text, so it counts only where Clang bears it out."""
    expected = {(os.path.realpath(path), digest) for path, digest in syntax.includes.files}
    for path, contents in syntax.files[2:]:
        if (os.path.realpath(path), digest_of(contents)) not in expected:
            return f"{path} changed during the analysis, or is included in a way that is not seen"
    return next(filter(None, map(why_unreadable, syntax.texts)), "")


@functools.cache
def _prelude() -> str:
    text = files("clsize.kernels").joinpath("analysis_prelude.h").read_text("utf-8")
    casts = (f"#define as_{name}(...) __builtin_astype((__VA_ARGS__), {name})\n" for name in _TYPES)
    return text + "".join(casts)


def _folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""
