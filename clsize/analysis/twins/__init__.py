"""The text of twins: rebuilds of a user's kernel that run its whole range in one real launch.

A specialised twin tells the compiler what is true of one launch. The general twin assumes nothing.
"""

from clsize.analysis.twins.outlines import Constants, Facts, Outline, ParsedKernel, parsed_kernel
from clsize.analysis.twins.texts import TwinProgram, TwinText, twin_programs
from clsize.analysis.twins.variants import Axes, axes_with_arguments, general_twin, twin_variants

__all__ = [
    "Axes",
    "Constants",
    "Facts",
    "Outline",
    "ParsedKernel",
    "TwinProgram",
    "TwinText",
    "axes_with_arguments",
    "general_twin",
    "parsed_kernel",
    "twin_programs",
    "twin_variants",
]
