"""Plain-text tables."""

import re
from collections.abc import Iterable, Sequence

_FIGURE = re.compile(r"-|~?[\d.,]+( ?[a-zA-Z%]{1,2})?")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of figures are aligned to the right, and others to the left."""
    columns = []
    for title, *values in zip(header, *rows, strict=True):
        cells = [printable(str(value)) for value in values]
        width = max(map(len, [title, *cells]))
        align = str.rjust if all(map(_FIGURE.fullmatch, cells)) else str.ljust
        columns.append([align(cell, width) for cell in (title, "-" * width, *cells)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def printable(text: str) -> str:
    """Users' text must not break a line or act on the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
