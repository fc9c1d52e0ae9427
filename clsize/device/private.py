"""Every use of PyOpenCL's private names. A release that moves one is reported here, by name."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from types import FrameType
from typing import Any

import numpy as np
import pyopencl as cl

from clsize.device.arrays import PyOpenCLArray
from clsize.model import DeviceError, Shape

TESTED_RELEASE = "2026.1"


def find(path: str) -> Any:
    """The attribute of the pyopencl package at this dotted path."""
    try:
        return reduce(getattr, path.split("."), cl)
    except AttributeError:
        raise DeviceError(
            f"clsize needs pyopencl.{path}, which PyOpenCL {cl.VERSION_TEXT} does not have; "
            f"upgrade clsize, or run `pip install 'pyopencl=={TESTED_RELEASE}.*'`"
        ) from None


def _kernel_method(name: str) -> str:
    find(f"Kernel.{name}")
    return name


bindings = find("_cl")
"""The compiled module. `Kernel.__call__` looks up `enqueue_nd_range_kernel` in it at each call."""

# The methods of Kernel through which `set_args` and `__call__` set arguments. The first two take
# one tuple of indices and values in turn; the third, of indices, struct formats and values.
SET_OBJECTS = _kernel_method("_set_arg_multi")
SET_BYTES = _kernel_method("_set_arg_buf_multi")
SET_PACKED = _kernel_method("_set_arg_buf_pack_multi")

TRANSFERS = tuple(
    find(f"_cl.{name}").__name__
    for name in (
        *("_enqueue_read_buffer", "_enqueue_read_buffer_rect", "enqueue_map_buffer"),
        *("_enqueue_write_buffer", "_enqueue_write_buffer_rect", "enqueue_map_image"),
    )
)
"""The functions of `bindings` that let other threads run while they enqueue."""

# As PyOpenCL defines them, so that clsize's own calls pass by its recording of arguments.
set_objects: Callable[[cl.Kernel, tuple[Any, ...]], None] = getattr(cl.Kernel, SET_OBJECTS)
set_bytes: Callable[[cl.Kernel, tuple[Any, ...]], None] = getattr(cl.Kernel, SET_BYTES)

work_group_info: Callable[[cl.Kernel, int, cl.Device], Any] = find(
    "_monkeypatch.kernel_old_get_work_group_info"
)
"""A fresh answer. The public query is memoised, which would freeze the user's answer too."""

_kernel_info = find("_monkeypatch.kernel_old_get_info")
_BareProgram = find("_cl._Program")
_build = find("_cl._Program._build")
_process_options = find("Program._process_build_options")


class _HoldingStr(str):
    """A program's source, with the attributes that `keep_with_kernels` gives it."""


class _HoldingBytes(bytes):
    """The same, for source that was given as bytes."""


def is_kernel_call(frame: FrameType) -> bool:
    """Whether this is the body of `Kernel.__call__`, which sets every argument and then launches.

    PyOpenCL generates that function for each kernel.
    """
    return frame.f_code.co_name.startswith("enqueue_knl_")


def keep_with_kernels(program: cl.Program, context: cl.Context) -> None:
    """Make each kernel that is taken from `program` keep it and `context` alive.

    Intel's runtime refuses a handle once its last Python object has gone, even while a kernel needs
    it. A Kernel's constructor cannot be hooked, and all that it keeps of its program is the source
    object. So that object carries the references, and they go when the last kernel does.
    """
    source = source_of(program)
    if source is not None:
        holder = _HoldingStr(source) if isinstance(source, str) else _HoldingBytes(source)
        vars(holder).update(plain=source, held=(program._prg, context))
        program._source = holder


def bare_program(context: cl.Context, source: str | bytes) -> Any:
    """A program for `build_bare`. Its kernels keep it alive."""
    program = cl.Program(context, source)
    program._prg = _BareProgram(context, source)
    keep_with_kernels(program, context)
    return program


def build_bare(program: cl.Program, device: cl.Device, options: str) -> None:
    """Build with exactly these options, past PyOpenCL's cache and its warning about any log."""
    _build(program._prg, options=os.fsencode(options), devices=[device])


def shared_build(program: cl.Program) -> Any:
    """What `share_build` takes. From now on `program` is one of those that share it."""
    vars(program)["_clsize"] = "shared"
    return program._prg


def share_build(program: cl.Program, built: Any) -> bool:
    """False if `program` is already more than its source."""
    if program._prg is not None:
        return False
    vars(program).update(_prg=built, _clsize="shared")
    return True


def unshare_build(program: cl.Program, context: cl.Context) -> None:
    """Call before a build, which must not change the programs that share the last one."""
    if vars(program).pop("_clsize", None):
        vars(program).update(_prg=None, _context=context, _source=source_of(program))


def full_options(context: cl.Context, options: Any) -> str:
    """What `Program.build(options)` gives the driver."""
    return os.fsdecode(_process_options(context, options)[0])


def program_handle(kernel: cl.Kernel) -> int | None:
    """`kernel.program.int_ptr`, without the cost of PyOpenCL's wrapper.

    None where the program has been dropped and the driver refuses it; see `keep_with_kernels`.
    """
    try:
        handle: int = _kernel_info(kernel, cl.kernel_info.PROGRAM).int_ptr
    except cl.LogicError:
        return None
    return handle


def context_of(program: cl.Program) -> cl.Context:
    """Asking an unbuilt program the public way would keep it out of PyOpenCL's cache."""
    context: cl.Context = vars(program).get("_context") or program.context
    return context


def came_from_cache(program: cl.Program) -> bool:
    """Whether PyOpenCL's binary cache, rather than the compiler, answered the last build."""
    info = vars(program).get("_build_duration_info")
    return info is None or bool(info[1])


def source_of(owner: cl.Program | cl.Kernel) -> str | bytes | None:
    """PyOpenCL's own copy, which survives its binary cache."""
    with suppress(AttributeError, TypeError):  # A kernel raises TypeError where there is none.
        source = object.__getattribute__(owner, "_source")
        if isinstance(source, str | bytes):
            # Not the holder, or every table of sources would keep programs alive.
            return getattr(source, "plain", source)
    return None


def unchecked_array(
    context: cl.Context | None,
    queue: cl.CommandQueue | None,
    data: Any,
    offset: int,
    shape: Shape,
    strides: Shape,
    dtype: np.dtype[Any],
    size: int,
    events: list[cl.Event],
) -> PyOpenCLArray:
    """An Array by the constructor's unchecked form, which is twenty times faster."""
    return PyOpenCLArray(
        None, shape, dtype, "C", None, data, offset, strides, events,
        None, True, size, context, queue,
    )  # fmt: skip
