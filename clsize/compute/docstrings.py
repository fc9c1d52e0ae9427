"""The help on what ops and linalg share, written once and added to each function's own."""

import re
from collections.abc import Collection
from inspect import cleandoc
from textwrap import fill

_ARRAY = "A device array, or anything that `numpy.asarray` takes."
_ARGUMENTS = {
    "x": _ARRAY,
    "x1": _ARRAY,
    "x2": "Another, which broadcasts with `x1`.",
    "inputs": "An array or a number for each argument of the expression. They broadcast.",
    "a": "Square matrices (..., n, n) of order 256 or less, as a PyOpenCL or NumPy array.",
    "b": "The right-hand sides: one vector (n,), or a stack of matrices (..., n, k).",
    "axis": "The axis, or tuple of axes, to reduce. None reduces them all.",
    "dtype": "The type to compute in and to return. The default is NumPy's.",
    "keepdims": "Keep each reduced axis, with a length of 1.",
    "ddof": "What to subtract from the count of elements to make the divisor.",
    "correction": "Another name for `ddof`.",
    "trans": 'Solve with the transposes if 1, 2, "T" or "C", and as they are if 0 or "N".',
    "UPLO": 'The triangle that is read: "L" or "U".',
    "out": "An array of the result's shape to write to and return. It may overlap an input.",
    "return_status": "Return (result, status) and neither wait nor raise for a matrix that "
    "fails. The status is an int32 for each matrix, 0 where all went well.",
    "queue": "The queue to run on. The default is that of the first PyOpenCL array, or else one "
    "that the process shares.",
    "strategy": "The rule for work-group sizes, as in `clsize.wrap`. The default is the queue's.",
}
_RETURNS = (
    "A new result is of `clsize.array` if any operand is. Otherwise it is a PyOpenCL array, whose "
    "events tell when it is ready, if any operand is one, and else a NumPy array or scalar."
)
_RAISES = [
    "ValueError: A shape, axis or option is wrong, or an array is of another context.",
    "TypeError: A type is not supported, here or on this device.",
    "MemoryError: An array is larger than the device holds in one buffer.",
    "RuntimeError: There is no usable device, or it cannot run this operation.",
]


def with_shared_text(docstring: str | None, parameters: Collection[str]) -> str:
    """A function's own entries under Args, Returns and Raises take the place of shared ones."""
    summary, *parts = re.split(r"\n\n(Args|Returns|Raises):\n", cleandoc(docstring or ""))
    own = {
        title: [" ".join(entry.split()) for entry in re.split(r"\n(?= {4}\S)", text)]
        for title, text in zip(parts[::2], parts[1::2], strict=True)
    }
    arguments = _ARGUMENTS | dict(entry.split(": ", 1) for entry in own.get("Args", ()))
    sections = {
        "Args": [f"{name}: {arguments[name]}" for name in parameters if name in arguments],
        "Returns": [" ".join([*own.get("Returns", ()), _RETURNS])],
        "Raises": own.get("Raises", []) + _RAISES,
    }
    for title, entries in sections.items():
        indent = " " * (4 if title == "Returns" else 8)
        lines = (fill(x, 92, initial_indent="    ", subsequent_indent=indent) for x in entries)
        summary += f"\n\n{title}:\n" + "\n".join(lines)
    return summary
