"""What `clsize explain` says of each kernel's specialised twin."""

import struct
from typing import TYPE_CHECKING

import pyopencl as cl

from clsize.launch.resolving.resolver import resolver_of
from clsize.model import ArgumentError, Shape

if TYPE_CHECKING:
    from clsize.analysis.twins import Outline


def parse_argument(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), int(value, 0)
    except ValueError:
        raise ArgumentError(f"--arg takes NAME=WHOLE_NUMBER, not {text!r}") from None


def describe(
    queue: cl.CommandQueue,
    kernels: list[cl.Kernel],
    extents: Shape,
    values: dict[str, int],
    with_source: bool,
) -> list[str]:
    """The twin that would be tried first, if the buffers do not overlap. Nothing is run."""
    from clsize.analysis.twins import Facts

    described, unused, has_any = [], set(values), False
    for kernel in kernels:
        code = resolver_of(queue, kernel).code
        evidence, outline = code.traits(kernel).evidence, code.details(kernel).outline
        if outline is None or outline.refusal:
            described.append(f"no specialised twin, as {outline.refusal if outline else evidence}")
            continue
        has_any = True
        unused -= set(outline.names)
        facts = Facts(extents, (0,) * len(extents), _constants(outline, values), unaliased=True)
        texts = code.findings.twins(code.macros(kernel), facts)
        if not texts:
            described.append("no specialised twin suits this range")
            continue
        summary = f"when hot, a specialised twin is tried: {texts[0].summary}"
        described.append(f"{summary}\n\n{texts[0].source}" if with_source else summary)
    if unused and has_any:
        raise ArgumentError(f"no kernel that can have a twin has a parameter {min(unused)!r}")
    return described


def _constants(outline: "Outline", values: dict[str, int]) -> tuple[tuple[int, int], ...]:
    names = {index: outline.names[index] for index in outline.integers}
    constants = tuple((index, values[name]) for index, name in names.items() if name in values)
    for index, value in constants:
        try:
            struct.pack(f"={outline.integers[index]}", value)
        except struct.error:
            raise ArgumentError(f"{value} does not fit the type of {names[index]}") from None
    return constants
