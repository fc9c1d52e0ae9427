"""Builds a user's OpenCL C file, or says what is wrong with it."""

import re
import unicodedata
import warnings
from pathlib import Path

import pyopencl as cl

from clsize.analysis.lexing import code_only
from clsize.model import ArgumentError

# What PoCL, rusticl, NVIDIA and Intel call the source in their logs.
_SOURCE_IN_LOG = re.compile(
    r"(\S*tempfile\S*\.cl|\binput\.cl|<kernel>|^\d+(?=:\d+:\d+:))(?=:\d)", re.MULTILINE
)
_NON_ASCII = re.compile(r"[^ -~\t-\r]")


def build_kernels(
    context: cl.Context, path: Path, name: str | None, macros: list[str], folders: list[str]
) -> list[cl.Kernel]:
    """The kernel `name`, or else every one."""
    source = _read(path)
    flags = [_macro_flag(macro) for macro in macros]
    # Some drivers mishandle a quoted folder, so none is given unless it can matter.
    for folder in [str(path.parent), *folders] if "include" in source else []:
        flags += ["-I", _quoted(folder)]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program = cl.Program(context, source).build(flags)
    except cl.Error as error:
        raise ArgumentError(_build_failure(path, source, str(error))) from None
    names = [each for each in program.kernel_names.split(";") if each]
    if not names or name not in [*names, None]:
        wanted = f"kernel {name!r}" if name else "kernel"
        raise ArgumentError(f"{path} has no {wanted}; it has: {', '.join(names) or 'none'}")
    return [cl.Kernel(program, each) for each in names if name in (each, None)]


def _read(path: Path) -> str:
    try:
        source = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ArgumentError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ArgumentError(f"{path} is not UTF-8 text ({error}); save it as UTF-8") from None
    if "\0" in source:  # The driver would silently stop reading there.
        raise ArgumentError(f"{path} holds a NUL character; save it as plain UTF-8 text")
    if not source.strip():
        raise ArgumentError(f"{path} is empty")
    return source


def _macro_flag(macro: str) -> str:
    name, equals, value = macro.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w,.]*\))?", name):
        raise ArgumentError(f"-D takes NAME or NAME=VALUE, not {macro!r}")
    is_quoted = re.fullmatch(r'"[^"]*"', value)
    return f"-D{name}{equals}{value if is_quoted else _quoted(value)}"


def _quoted(text: str) -> str:
    """Drivers take their options as one string, and split it at spaces."""
    if '"' in text:
        raise ArgumentError(f"OpenCL's options cannot hold the quote in {text}")
    return f'"{text}"' if " " in text else text


def _build_failure(path: Path, source: str, message: str) -> str:
    """The compiler's log, with the user's own name for the file."""
    log = re.search(r"Build on .*?:\n\n(.+?)(\n\(options:|\Z)", message, re.DOTALL)
    details = (log and log[1].strip()) or message
    lines = [f"{path} does not build:", _SOURCE_IN_LOG.sub(lambda _: str(path), details)]
    # Often invisible, as in code copied from a web page.
    odd = _NON_ASCII.search(code_only(source))
    if odd:
        name = f"U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '')}".strip()
        lines.append(
            f"Outside comments and strings, the file holds {name}, which is not printable ASCII."
        )
    return "\n".join(lines)
