"""Replacing attributes of PyOpenCL so that they can be put back."""

from collections.abc import Callable
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._applied: list[tuple[object, str, object, object]] = []

    def __bool__(self) -> bool:
        return bool(self._applied)

    def wrap(self, owner: object, name: str, wrapper: Callable[[Any], object]) -> None:
        """Replace an attribute with `wrapper(its old value)`."""
        original = getattr(owner, name)
        replacement = wrapper(original)
        setattr(owner, name, replacement)
        self._applied.append((owner, name, original, replacement))

    def undo(self) -> None:
        """Put everything back, unless someone else has patched over any of it since."""
        if all(getattr(owner, name) is ours for owner, name, _, ours in self._applied):
            while self._applied:
                owner, name, original, _ = self._applied.pop()
                setattr(owner, name, original)
