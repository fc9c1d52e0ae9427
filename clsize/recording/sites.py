"""Where in the user's program a call was made."""

import dis
from functools import lru_cache
from types import CodeType, FrameType
from typing import NamedTuple

from clsize.compute.functions import PACKAGE

Site = tuple[int, int]
"""The id of a code object, which is slow to hash itself, and the offset of an instruction."""


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.number}"


def line_of(code: CodeType, offset: int) -> Line:
    numbers = (number for start, end, number in code.co_lines() if start <= offset < end)
    return Line(code.co_filename, next(numbers, None) or code.co_firstlineno)


def could_catch(frame: FrameType | None, outermost: FrameType) -> bool:
    """Whether a `try` or a `with` is open in this frame, or in one of the user's further out."""
    while frame is not None and frame is not outermost:
        code = frame.f_code
        if not code.co_filename.startswith(PACKAGE) and _is_guarded(code, frame.f_lasti):
            return True
        frame = frame.f_back
    return False


@lru_cache(1024)
def _is_guarded(code: CodeType, offset: int) -> bool:
    instructions = dis.Bytecode(code)
    entries = getattr(instructions, "exception_entries", None)
    if entries is None:  # before Python 3.11, any such statement in the function counts
        return any(each.opname.startswith("SETUP_") for each in instructions)
    return any(entry.start <= offset < entry.end for entry in entries)
