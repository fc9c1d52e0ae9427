"""Finding the source and the options that a kernel was built from."""

import functools
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pyopencl as cl

from clsize.analysis.includes import Snapshot, may_include, snapshot_includes
from clsize.device import background, private
from clsize.device.bounded import BoundedDict
from clsize.device.handles import context_of
from clsize.device.patches import Patches
from clsize.device.pocl_wheel import repair
from clsize.launch.capture.programs import programs_in
from clsize.model import raise_if_from_signal
from clsize.tuning import budget

_PYOPENCL_HEADERS = os.path.join(os.path.dirname(cl.__file__), "cl")

logger = logging.getLogger("clsize")


class Build(NamedTuple):
    """A call of Program.build that the hook saw."""

    source: str | bytes | None
    options: str
    includes: Snapshot | None
    """The files that it compiled; None if they are not known."""


class ProgramText(NamedTuple):
    """Two kernels of one name with equal texts were compiled from the same code."""

    source: str | bytes
    options: str
    options_guessed: bool = False
    origin: Snapshot | int | None = None
    """Where included files or a guess could make a difference: those files, or which program."""

    @property
    def text(self) -> str:
        source = self.source
        return source if isinstance(source, str) else source.decode(errors="replace")

    def includes_now(self) -> Snapshot:
        return snapshot_includes(self.source, self.options)


_builds: BoundedDict[int, Build] = BoundedDict(1024)
_shared: BoundedDict[int, tuple[str | bytes, dict[str, Any]]] = BoundedDict(1024)
"""By a program's handle: its source, and what its Kernel objects share."""
_program_patches = Patches()


def start_noting_builds() -> None:
    if not _program_patches:
        _program_patches.wrap(cl.Program, "build", _noting_builds)


def stop_noting_builds() -> None:
    _program_patches.undo()
    forget_builds()


def _noting_builds(build: Callable[..., cl.Program]) -> Callable[..., cl.Program]:
    """Program.build, made to repair the PoCL wheel, reuse builds, and keep what caches hide."""

    @functools.wraps(build)
    def build_and_note(self: cl.Program, options: Any = None, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(options, str | bytes | None):
            options = list(options)
        before, is_plain = None, not args and not kwargs
        with _logging_failure():
            before = _before_building(self, options)
            if is_plain and _reuse(self, *before):
                return self
        started = time.perf_counter()
        # A driver may compile one program at a time, and make this one wait for a twin.
        with budget.process.charging(0.5 * background.is_busy()):
            result = build(self, options, *args, **kwargs)
        with _logging_failure():
            _note(self, before, time.perf_counter() - started if is_plain else 0)
        return result

    return build_and_note


@contextmanager
def _logging_failure() -> Iterator[None]:
    """A build that is not noted only loses its twins."""
    try:
        yield
    except Exception as error:
        raise_if_from_signal(error)
        logger.info("a build was not noted, as clsize failed with %r", error)


def _before_building(program: cl.Program, options: Any) -> tuple[cl.Context, Build]:
    context = private.context_of(program)
    for device in context.devices:
        repair(device)
    private.unshare_build(program, context)
    source, all_options = private.source_of(program), private.full_options(context, options)
    return context, Build(source, all_options, snapshot_includes(source or "", all_options))


def _reuse(program: cl.Program, context: cl.Context, build: Build) -> bool:
    programs = programs_in(context)
    if programs is None or not programs.reuse(program, build):
        return False
    private.keep_with_kernels(program, context)
    _builds.put(program.int_ptr, build)
    return True


def _note(program: cl.Program, before: tuple[cl.Context, Build] | None, seconds: float) -> None:
    """`seconds` is how long the build took, or 0 if it is not to be reused."""
    # What is kept under this handle is about an earlier program.
    _shared.pop(program.int_ptr, None)
    _builds.pop(program.int_ptr, None)
    if before is None:
        return
    context, build = before
    files = build.includes
    assert files is not None
    is_known = files.proves(snapshot_includes(build.source or "", build.options))
    # PyOpenCL's cache misses some changes, such as a new header that hides the old one.
    if private.came_from_cache(program):
        is_known = is_known and all(each.path.startswith(_PYOPENCL_HEADERS) for each in files.files)
    private.keep_with_kernels(program, context)
    _builds.put(program.int_ptr, build if is_known else build._replace(includes=None))
    # With -cl-std, PoCL 3 accepts variables at program scope and does not report them.
    is_repeatable = seconds and is_known and build.source and "-cl-std" not in build.options
    if is_repeatable and (programs := programs_in(context)):
        programs.note(program, build, seconds)


def forget_builds() -> None:
    """Call when builds stop being noted, as handles are reused."""
    _builds.clear()
    _shared.clear()


def shared_between_kernels(kernel: cl.Kernel) -> dict[str, Any]:
    """A table that all kernels of this program get, while a new build would be noticed."""
    source = private.source_of(kernel)
    if source is None or not _program_patches:
        return {}
    handle = private.program_handle(kernel)
    if handle is None:
        return {}
    entry = _shared.get(handle)
    if entry is None or entry[0] != source:
        entry = _shared.put(handle, (source, {}))
    return entry[1]


def text_of(kernel: cl.Kernel, device: cl.Device) -> ProgramText | None:
    """None for programs made from binaries or by linking, and for those that cannot be reached."""
    if private.program_handle(kernel) is None or context_of(kernel) is None:
        return None
    program = kernel.program
    source = private.source_of(kernel) or _reported_source(program)
    if not source:
        return None
    build = _builds.get(program.int_ptr)
    if build is not None and build.source != source:
        build = None
    options = _reported_options(program, device) or (build.options if build else None)
    if options is None:
        fingerprint = hash(_binaries(program))
        return ProgramText(source, private.full_options(kernel.context, None), True, fingerprint)
    text = ProgramText(source, options)
    if may_include(text.text, options):
        return text._replace(origin=(build.includes if build else None) or program.int_ptr)
    return text


def is_what_was_built(kernel: cl.Kernel, text: ProgramText, includes: Snapshot) -> bool:
    """Whether `text`, with the files of this snapshot, is what `kernel` was compiled from."""
    if isinstance(text.origin, Snapshot):
        return text.origin.proves(includes)
    if includes == Snapshot() and not text.options_guessed:
        return True
    if _would_print_again(kernel.program):
        return False
    context = kernel.context
    own_options = text.options.removesuffix(private.full_options(context, None)).strip()
    # Through PyOpenCL's cache, which salts what it compiles. Warnings may have been made errors.
    with suppress(cl.Error, Warning):
        program = cl.Program(context, includes.mark(text.source))
        again = _binaries(program.build([own_options] if own_options else None))
        is_equal = all(again) and again == _binaries(kernel.program)
        return is_equal and includes.proves(text.includes_now())
    return False


def _would_print_again(program: Any) -> bool:
    """PoCL counts the preprocessor's warnings on standard error at every build, cached or not.

    It logs each of them twice. `-w` would silence them, but also change the binaries.
    """
    logs = (program.get_build_info(each, cl.program_build_info.LOG) for each in program.devices)
    warnings = ([line for line in log.splitlines() if line.startswith("warning:")] for log in logs)
    return any(len(set(lines)) < len(lines) for lines in warnings)


def _binaries(program: Any) -> tuple[bytes, ...]:
    return tuple(program.binaries)


def _reported_source(program: Any) -> str | None:
    with suppress(cl.Error, TypeError, ValueError):
        return str(program.source)
    return None


def _reported_options(program: Any, device: cl.Device) -> str | None:
    with suppress(cl.Error, TypeError, ValueError):
        options = str(program.get_build_info(device, cl.program_build_info.OPTIONS))
        # PyOpenCL adds its headers to every build, so without them these are not the real ones.
        if _PYOPENCL_HEADERS in options:
            return options
    return None
