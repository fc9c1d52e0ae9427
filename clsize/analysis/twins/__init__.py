"""The text of twins: rebuilds of a user's kernel that run its whole range in one real launch.

A specialised twin tells the compiler what is true of one launch. The general twin assumes nothing.
"""

from clsize.analysis.twins.outlines import Facts, Outline, outline
from clsize.analysis.twins.variants import (
    TwinText,
    general_twin,
    traits_with_arguments,
    twin_variants,
)

__all__ = [
    "Facts",
    "Outline",
    "TwinText",
    "general_twin",
    "outline",
    "traits_with_arguments",
    "twin_variants",
]
