"""One line of progress on a terminal, which is gone when the work is."""

import os
import sys
import time
from contextlib import suppress

_REDRAW_SECONDS = 0.1
_USUAL_COLUMNS = 80


class Progress:
    """`enabled` of None means when standard error is a terminal."""

    def __init__(self, enabled: bool | None = None) -> None:
        self._stream = stream = sys.stderr
        self._enabled = stream is not None and (stream.isatty() if enabled is None else enabled)
        self._width = 0
        self._next_draw = 0.0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._width:
            self._draw("")

    def show(self, text: str) -> None:
        if self._enabled and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            self._draw(text[: self._columns() - 1])

    def _columns(self) -> int:
        """Of this stream's terminal, as standard output may be going to a file."""
        with suppress(AttributeError, OSError, ValueError):
            return os.get_terminal_size(self._stream.fileno()).columns or _USUAL_COLUMNS
        return _USUAL_COLUMNS

    def _draw(self, text: str) -> None:
        self._stream.write(f"\r{text:<{self._width}}\r")
        self._stream.flush()
        self._width = len(text)
