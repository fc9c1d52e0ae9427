"""Build the files of kernels/ for a device, once, and launch their kernels."""

import struct
import threading
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import pyopencl as cl

from clsize.device import private
from clsize.device.bounded import BoundedDict
from clsize.device.buffers import SVM_POINTERS
from clsize.device.description import limits_of
from clsize.device.pocl_wheel import repair
from clsize.model import DeviceError
from clsize.source.files import read_source

_CACHED_KERNELS = 512
_RECENT_CONTEXTS = 2
_ROUNDS_CORRECTLY = cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT


class BuildError(DeviceError):
    """The device's compiler refused a kernel. The message holds its log."""


class Kernel:
    """A built kernel, for any queue of its context and device."""

    def __init__(self, program: Any, device: cl.Device, name: str, signature: str) -> None:
        self._make_another = partial(Kernel, program, device, name, signature)
        self._by_svm_places: dict[tuple[int, ...], Kernel] = {}
        self._types = signature.replace(" ", "")
        self.own = cl.Kernel(program, name)
        self.limits = limits_of(device, self.own)

    def packed(self, index: int, value: Any) -> bytes:
        """The bytes of this value as the argument with this number."""
        code = self._types[index]
        if code != "V":
            return struct.pack(code, value)
        return value if isinstance(value, bytes) else np.asarray(value).tobytes()

    def suited_to(self, objects: Sequence[Any]) -> "Kernel":
        """This kernel, or its copy for SVM pointers in these places among its memory arguments.

        NVIDIA refuses a buffer for an argument that has once held such a pointer.
        """
        places = tuple(
            [objects[k - 1] for k, x in enumerate(objects) if isinstance(x, SVM_POINTERS)]
        )
        if places and places not in self._by_svm_places:
            self._by_svm_places[places] = self._make_another()
        return self._by_svm_places[places] if places else self


class KernelSource(NamedTuple):
    """Which kernel of which file under kernels/ to build, and how."""

    file: str
    name: str
    signature: str
    """A character for each argument: `*` for a buffer, else a code of `struct` (`i` int, `q` long,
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
