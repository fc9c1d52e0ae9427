"""Build the files of kernels/ for a device, once, and launch their kernels."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import pyopencl as cl

from clsize.compute.operation import active
from clsize.compute.targets import Target
from clsize.device import driver, private
from clsize.device.bounded import BoundedDict
from clsize.device.description import limits_of
from clsize.device.observing import enqueue_built_in
from clsize.device.pocl_wheel import repair
from clsize.model import DeviceError, Launch, check_launch

_CACHED_KERNELS = 512
_CHECKED_LAUNCHES = 256
_RECENT_CONTEXTS = 2
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"]+)".*$', re.MULTILINE)


class BuildError(DeviceError):
    """The device's compiler refused a kernel. The message holds its log."""


class Kernel:
    """A built kernel that any thread may launch, on any queue of its context and device."""

    def __init__(self, program: Any, device: cl.Device, name: str, signature: str) -> None:
        self._kernel = cl.Kernel(program, name)
        self._kernel.set_scalar_arg_dtypes(
            [None if code == "*" else np.dtype(code) for code in signature.replace(" ", "")]
        )
        self._lock = threading.Lock()
        self._checked: set[Launch] = set()
        self._args: Sequence[Any] | None = None
        self._kernel._clsize_arguments = None  # type: ignore[attr-defined]  # no twin will need them
        self.name = name
        self.limits = limits_of(device, self._kernel)

    def enqueue(
        self,
        queue: cl.CommandQueue,
        launch: Launch,
        args: Sequence[Any],
        wait_for: Sequence[cl.Event] | None = None,
    ) -> cl.Event:
        if launch not in self._checked:
            check_launch(self.limits, launch)
            if len(self._checked) >= _CHECKED_LAUNCHES:
                self._checked.clear()
            self._checked.add(launch)
        with self._lock:  # a kernel's arguments are shared state until it is enqueued
            self._args = None
            self._kernel.set_args(*args)
            return enqueue_built_in(queue, self._kernel, launch, wait_for, active.operation)

    def enqueue_again(
        self,
        queue: cl.CommandQueue,
        launch: Launch,
        args: Sequence[Any],
        buffers: tuple[Any, ...],
        values: tuple[Any, ...],
        wait_for: Sequence[cl.Event],
    ) -> cl.Event:
        """Repeat a launch without an offset that `enqueue` has made, setting only what changes.

        `buffers` and `values` alternate an argument's number and what replaces it in `args`.
        """
        kernel: Any = self._kernel
        with self._lock:
            if self._args is not args:
                kernel.set_args(*args)
                self._args = args
            private.set_objects(kernel, buffers)
            if values:
                private.set_bytes(kernel, values)
            return enqueue_built_in(queue, kernel, launch, wait_for, active.operation)


class _Recipe(NamedTuple):
    file: str
    defines: tuple[tuple[str, object], ...]
    headers: tuple[tuple[str, str], ...]
    exact_division: bool


class _Shelf:
    """What has been built for one context and device. It keeps that context alive."""

    def __init__(self) -> None:
        self.programs: BoundedDict[_Recipe, Any] = BoundedDict(_CACHED_KERNELS)
        self.kernels: BoundedDict[tuple[_Recipe, str, str], Kernel] = BoundedDict(_CACHED_KERNELS)


# Queues hold their shelves, so a context that is dropped can go. The latest are also held here,
# for programs that make a queue for each call.
_shelves: WeakValueDictionary[tuple[int, int], _Shelf] = WeakValueDictionary()
_recent_shelves: BoundedDict[tuple[int, int], _Shelf] = BoundedDict(_RECENT_CONTEXTS)
_building = threading.Lock()  # threads that want the same program wait for one build


def load_kernel(
    target: Target,
    file: str,
    name: str,
    signature: str,
    defines: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
    *,
    exact_division: bool = False,
) -> Kernel:
    """The kernel `name` of kernels/`file`.

    `signature` has a character an argument: `*` for a buffer or local memory, else NumPy's type
    code (`i` int, `I` uint, `q` long, `Q` ulong, `f`, `d`, `V` raw bytes); spaces are ignored.
    `defines` become macros. `headers` gives the text of includes that are not files.
    `exact_division` rounds float32 quotients and square roots correctly, where the device can.
    """
    recipe = _Recipe(
        file,
        tuple(defines.items()) if defines else (),
        tuple(headers.items()) if headers else (),
        exact_division,
    )
    shelf, key = _shelf_of(target), (recipe, name, signature)
    if (kernel := shelf.kernels.get(key)) is not None:
        return kernel
    with _building:
        program = shelf.programs.get(recipe) or shelf.programs.put(recipe, _build(target, recipe))
        return shelf.kernels.put(key, Kernel(program, target.device, name, signature))


def read_source(file: str, headers: Mapping[str, str] | None = None) -> str:
    """The text of kernels/`file`, with each `#include "path"` replaced by that file's text.

    Drivers disagree on how to quote an include path, and their caches miss a changed header.
    """
    if headers and file in headers:
        return headers[file]
    text = driver.shipped_source(file).decode()
    return _INCLUDE.sub(lambda match: read_source(match[1], headers), text)


def _shelf_of(target: Target) -> _Shelf:
    shelf: _Shelf | None = target.shelf
    if shelf is None:
        with _building:
            shelf = target.shelf = _shelves.setdefault(target.key, _Shelf())
            _recent_shelves.put(target.key, shelf)
    return shelf


def _build(target: Target, recipe: _Recipe) -> Any:
    file, defines, headers, exact_division = recipe
    context, device = target.context, target.device
    repair(device)
    macros = "".join(
        f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
        for name, value in defines
    )
    options = "-w"
    if (
        exact_division
        and device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
    ):
        options += " -cl-fp32-correctly-rounded-divide-sqrt"
    # cl.Program.build turns any log into a warning, and NVIDIA's log is never empty.
    program = private.bare_program(context, macros + read_source(file, dict(headers)))
    try:
        private.build_bare(program, device, options)
    except cl.Error as error:
        log = program.get_build_info(device, cl.program_build_info.LOG)
        raise BuildError(f"{file} does not compile on {device.name!r}: {error}\n{log}") from None
    return program
