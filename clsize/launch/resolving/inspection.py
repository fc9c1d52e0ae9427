"""A compiled kernel's traits: what the driver reports, and what its source shows."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyopencl as cl

from clsize.device import driver
from clsize.device.bounded import BoundedDict
from clsize.device.description import has_non_uniform_groups
from clsize.device.private import work_group_info
from clsize.launch.capture.sources import ProgramText, is_what_was_built
from clsize.model import KernelTraits, Observes, Shape

if TYPE_CHECKING:
    from clsize.analysis.traits import Analysis

_REPORT_BYTES = 1 << 16
_HINT = re.compile(r"work_group_size_hint\s*\(\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)")
# NVIDIA reports a few bytes of local memory for every kernel.
_INCIDENTAL_LOCAL_BYTES = 16

_device_macros: BoundedDict[tuple[int, str, frozenset[str]], dict[str, str | None]] = BoundedDict(
    256
)


def declared_traits(kernel: cl.Kernel, device: cl.Device) -> KernelTraits:
    """What the kernel's attributes say, which costs no analysis."""
    info = cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
    required: Shape = tuple(work_group_info(kernel, info, device))
    hint = _HINT.search(kernel.attributes)
    return KernelTraits(
        required_size=required if all(required) else None,
        size_hint=tuple(map(int, hint.groups())) if hint else None,
    )


def inspect(
    kernel: cl.Kernel, device: cl.Device, text: ProgramText, analysis: "Analysis"
) -> "Analysis":
    """`analysis`, less any freedom that rests on a text which may not be the compiled one."""
    traits = analysis.traits
    grants_freedom = (
        traits.observes < Observes.GROUPS
        or traits.has_simple_cooperation
        or (has_non_uniform_groups(device, text.options) and not traits.may_assume_equal_groups)
    )
    if not grants_freedom or is_what_was_built(kernel, text, analysis.includes):
        return analysis
    traits = replace(traits, has_simple_cooperation=False, may_assume_equal_groups=True)
    if traits.observes >= Observes.GROUPS:
        return analysis._replace(traits=traits)
    evidence = (
        "its build options are not known"
        if text.options_guessed
        else "a file that it includes may have changed since the build"
    )
    return analysis._replace(traits=replace(traits, observes=Observes.GROUPS, evidence=evidence))


def with_local_memory(
    traits: KernelTraits, kernel: cl.Kernel, device: cl.Device, with_arguments: bool = False
) -> KernelTraits:
    """Where the source leaves doubt, the driver still tells whether there are local arrays."""
    if traits.observes != Observes.GROUPS:
        return traits
    # A new kernel, so that the answer does not depend on which arguments have been set.
    try:
        unset = kernel if with_arguments else cl.Kernel(kernel.program, kernel.function_name)
    except cl.LogicError:  # The user has dropped the program or the context; see device/handles.py.
        unset = kernel
    size = work_group_info(unset, cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
    if size <= _INCIDENTAL_LOCAL_BYTES:
        return traits
    return replace(
        traits,
        observes=Observes.COOPERATION,
        evidence=f"it uses {size} bytes of local memory",
        local_array_items=size // 4,
    )


def ask_device(
    context: cl.Context, device: cl.Device, options: str, names: frozenset[str]
) -> dict[str, str | None] | None:
    """The device's own definitions of these macros, from a kernel that copies them out."""
    key = (device.int_ptr, options, names)
    if key in _device_macros:
        return _device_macros[key]
    ordered = sorted(names)
    questions = "".join(
        f'#ifdef {name}\nCLSIZE_TEXT(({name}))\n#endif\n"\\n"\n' for name in ordered
    )
    source = driver.shipped_source("macro_probe.cl").replace(
        b"CLSIZE_QUESTIONS", questions.encode()
    )
    report = np.zeros(_REPORT_BYTES, np.uint8)
    try:
        probe = driver.build_quietly(context, device, source, f"{options} -w", "clsize_copy_report")
        # Not the user's queue, which may be busy or waiting for an event.
        queue = cl.CommandQueue(context, device)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=report)
        probe.set_args(buffer, np.uint32(report.size))
        driver.enqueue(queue, probe, (1,), (1,))
        cl.enqueue_copy(queue, report, buffer)
    except cl.Error:
        return None
    *answers, _ = report.tobytes().decode(errors="replace").split("\n")
    if len(answers) != len(ordered):
        return None
    # PoCL renames each built-in function through a macro; the parser knows only the real name.
    texts = [answer[1:-1].removeprefix("_cl_") if answer else None for answer in answers]
    return _device_macros.put(key, dict(zip(ordered, texts, strict=True)))
