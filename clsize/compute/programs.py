"""Build the files of kernels/ for a device, once, and launch their kernels."""

import threading
from collections.abc import Container, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import SVM_POINTERS
from clsize.device.description import limits_of
from clsize.device.observing import enqueue_built_in
from clsize.device.pocl_wheel import repair
from clsize.model import DeviceError, Launch, check_launch
from clsize.source.files import read_source as read_source

_CACHED_KERNELS = 512
_CHECKED_LAUNCHES = 256
_RECENT_CONTEXTS = 2
_ROUNDS_CORRECTLY = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT

FixedArguments = tuple[tuple[Any, ...], tuple[Any, ...]]
"""Null buffers, and values as bytes. Each alternates a slot and what goes in it."""


class BuildError(DeviceError):
    """The device's compiler refused a kernel. The message holds its log."""


class Kernel:
    """A built kernel that any thread may launch, on any queue of its context and device."""

    def __init__(self, program: Any, device: cl.Device, name: str, signature: str) -> None:
        self._make_another = partial(Kernel, program, device, name, signature)
        self._by_svm_slots: dict[tuple[int, ...], Kernel] = {}
        self._kernel = cl.Kernel(program, name)
        self._types = [None if x == "*" else np.dtype(x) for x in signature.replace(" ", "")]
        self._kernel.set_scalar_arg_dtypes(self._types)
        self._lock = threading.Lock()  # a kernel's arguments are shared state until it is enqueued
        self._checked: set[Launch] = set()
        self._fixed: FixedArguments | None = None
        self.limits = limits_of(device, self._kernel)

    def suited_to(self, args: Sequence[Any]) -> "Kernel":
        """This kernel, or its copy for SVM pointers in these slots.

        NVIDIA refuses a buffer in a slot that has once held such a pointer.
        """
        slots = tuple([slot for slot, x in enumerate(args) if isinstance(x, SVM_POINTERS)])
        if slots and slots not in self._by_svm_slots:
            self._by_svm_slots[slots] = self._make_another()
        return self._by_svm_slots[slots] if slots else self

    def enqueue(
        self,
        queue: cl.CommandQueue,
        launch: Launch,
        args: Sequence[Any],
        wait_for: Sequence[cl.Event],
        operation: str,
    ) -> cl.Event:
        if launch not in self._checked:
            check_launch(self.limits, launch)
            if len(self._checked) >= _CHECKED_LAUNCHES:
                self._checked.clear()
            self._checked.add(launch)
        with self._lock:
            self._fixed = None
            self._kernel.set_args(*args)
            return enqueue_built_in(queue, self._kernel, launch, wait_for, operation)

    def packed(self, args: Sequence[Any], changing: Container[int]) -> FixedArguments:
        """The arguments of an earlier launch, less the buffers in `changing`, for `repeat`."""
        nulls: list[Any] = []
        values: list[Any] = []
        for slot, (arg, dtype) in enumerate(zip(args, self._types, strict=True)):
            if dtype is not None:
                values += slot, arg if dtype.kind == "V" else np.array(arg, dtype).tobytes()
            elif slot not in changing:
                nulls += slot, arg
        return tuple(nulls), tuple(values)

    def repeat(
        self,
        queue: cl.CommandQueue,
        launch: Launch,
        fixed: FixedArguments,
        buffers: tuple[Any, ...],
        values: tuple[Any, ...],
        wait_for: Sequence[cl.Event],
        operation: str,
    ) -> cl.Event:
        """Launch again. `buffers` and `values` alternate a slot and what now goes in it."""
        kernel = self._kernel
        with self._lock:
            if self._fixed is not fixed:
                buffers, values, self._fixed = fixed[0] + buffers, fixed[1] + values, None
            private.set_objects(kernel, buffers)
            if values:
                private.set_bytes(kernel, values)
            self._fixed = fixed
            return enqueue_built_in(queue, kernel, launch, wait_for, operation)


class KernelSource(NamedTuple):
    """Which kernel of which file under kernels/ to build, and how."""

    file: str
    name: str
    signature: str
    """A character for each argument: `*` for a buffer, else NumPy's type code (`i` int, `q` long,
    `V` raw bytes). Spaces are ignored."""
    defines: Mapping[str, object] = {}
    headers: Mapping[str, str] = {}
    """The text of includes that are not files."""
    exact_division: bool = False
    """Round float32 quotients and square roots correctly, where the device can."""


class Programs:
    """What has been built for one context and device. It keeps that context alive."""

    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self._programs: BoundedDict[Hashable, Any] = BoundedDict(_CACHED_KERNELS)
        self._kernels: BoundedDict[Hashable, Kernel] = BoundedDict(_CACHED_KERNELS)

    def kernel(self, source: KernelSource) -> Kernel:
        file, name, signature, defines, headers, exact_division = source
        text = file, tuple(defines.items()), tuple(headers.items()), exact_division
        if (kernel := self._kernels.get((text, name, signature))) is not None:
            return kernel
        with _building:
            program = self._programs.get(text) or self._programs.put(text, self._build(source))
            kernel = Kernel(program, self._device, name, signature)
            return self._kernels.put((text, name, signature), kernel)

    def _build(self, source: KernelSource) -> Any:
        file, device = source.file, self._device
        repair(device, wide_vectors=True)
        macros = "".join(
            f"#define {name} {int(value) if isinstance(value, bool) else value}\n"
            for name, value in source.defines.items()
        )
        options = "-w"
        if source.exact_division and device.single_fp_config & _ROUNDS_CORRECTLY:
            options += " -cl-fp32-correctly-rounded-divide-sqrt"
        program = private.bare_program(self._context, macros + read_source(file, source.headers))
        try:
            private.build_bare(program, device, options)
        except cl.Error as error:
            log = program.get_build_info(device, cl.program_build_info.LOG)
            message = f"{file} does not compile on {device.name!r}: {error}\n{log}"
            raise BuildError(message) from None
        return program


# Queues hold their programs, so a context that is dropped can go. The latest are also held here,
# for users who make a queue for each call.
_by_context: WeakValueDictionary[tuple[int, int], Programs] = WeakValueDictionary()
_recent: BoundedDict[tuple[int, int], Programs] = BoundedDict(_RECENT_CONTEXTS)
_building = threading.Lock()  # threads that want the same program wait for one build


def programs_of(context: cl.Context, device: cl.Device) -> Programs:
    key = context.int_ptr, device.int_ptr
    return _recent.put(key, _by_context.setdefault(key, Programs(context, device)))
