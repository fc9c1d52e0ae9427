"""Reads a kernel's traits from its program. Whatever goes wrong, the answer is a safe one."""

import logging
from dataclasses import replace
from typing import NamedTuple

from clsize.analysis.access import Walk, contiguous_axes, local_array_bounds
from clsize.analysis.includes import Snapshot, snapshot_includes
from clsize.analysis.observation import (
    has_simple_cooperation,
    may_assume_equal_groups,
    observation,
    reads_group_ids,
)
from clsize.analysis.parsing import AskDevice, parse
from clsize.analysis.preprocessor import UNBOUNDED, stack_bound
from clsize.analysis.process import NoSyntax
from clsize.analysis.reach import Reach
from clsize.analysis.stack import private_bytes
from clsize.model import KernelTraits, Observes, raise_if_from_signal

_CHECK = """kernel void ids(global float *x) { x[get_global_id(0)] = M_PI_F; }
kernel void groups(global float *x) { x[get_local_id(0)] = 0; }"""

logger = logging.getLogger("clsize")


class Analysis(NamedTuple):
    traits: KernelTraits
    includes: Snapshot = Snapshot()
    """The verdict is about the source with its included files as they are in this snapshot."""


def analyse(
    source: str, options: str, kernel: str, ask_device: AskDevice | None, address_bits: int = 64
) -> Analysis:
    """What a kernel can observe of its launch, and estimates of what it does.

    Args:
        source: The program's text.
        options: Its build options.
        kernel: The kernel's name.
        ask_device: Gives the device's macros. Without it the traits are a guess, not a proof.
        address_bits: The device's.

    Returns:
        The traits. If libclang fails or the budget is passed, they are those that are safe for
        any kernel, and their `evidence` and the "clsize" logger say why.
    """
    try:
        reach = parse(source, options, kernel, ask_device, address_bits)
        return Analysis(traits_of(reach, source, options), reach.syntax.includes)
    except Exception as error:
        return safe_analysis(source, options, kernel, error)


def safe_analysis(source: str, options: str, kernel: str, error: Exception) -> Analysis:
    """For a kernel whose analysis ended in this error."""
    if isinstance(error, RecursionError):  # There may be no room for a call of the logger.
        return _TOO_DEEP
    reason = log_failure(kernel, error)
    traits = KernelTraits(evidence=reason, private_bytes=stack_bound(source, options, kernel))
    return Analysis(traits, snapshot_includes(source, options))


_TOO_DEEP = Analysis(
    KernelTraits(
        evidence="Python's stack was too deep for its analysis",
        private_bytes=UNBOUNDED,
    )
)


def self_check() -> str | None:
    """Why analysis does not work on this machine, or None if it does."""
    for kernel, evidence in (("ids", "only global ids"), ("groups", "calls get_local_id")):
        traits = analyse(_CHECK, "", kernel, None).traits
        if evidence not in traits.evidence:
            return traits.evidence
    return None


def log_failure(kernel: str, error: Exception) -> str:
    raise_if_from_signal(error)
    is_expected = isinstance(error, NoSyntax)
    reason = str(error) if is_expected else f"its analysis failed ({error!r})"
    logger.info("%s: not analysed, as %s", kernel, reason, exc_info=not is_expected)
    return reason


def traits_of(reach: Reach, source: str, options: str) -> KernelTraits:
    syntax = reach.syntax
    observes, evidence = observation(reach)
    if reach.doubt:
        logger.info("%s: not tiled, as %s", syntax.kernel, reach.doubt)
    stack = private_bytes(reach)
    # The tree lacks any array that has an error, or lies in a branch that only the device takes.
    if syntax.doubt or reach.errors:
        stack = max(stack, stack_bound(source, options, syntax.kernel, syntax.texts))
    traits = KernelTraits(
        observes=observes,
        evidence=evidence,
        reads_group_ids=reads_group_ids(reach),
        may_assume_equal_groups=may_assume_equal_groups(reach),
        has_simple_cooperation=observes == Observes.COOPERATION and has_simple_cooperation(reach),
        private_bytes=stack,
    )
    for definition in syntax.definitions(syntax.kernel):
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
            has_unbounded_work=walk.has_unbounded_work,
            local_array_items=items,
            local_array_shape=shape,
        )
    return traits
