"""What an array's `flags` and `flat` are."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from clsize.array import host, shapes
from clsize.graph.values import Access
from clsize.graph.views import is_dense
from clsize.model import ArgumentError

_SHORT_NAMES = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}


class Flags:
    """As NumPy's, without those that say who owns the memory."""

    def __init__(self, x: Any) -> None:
        self._x = x
        self.c_contiguous = self.contiguous = is_dense(x._layout)
        self.f_contiguous = self.fortran = is_dense(shapes.permute_dims(x)._layout)
        self.forc = self.c_contiguous or self.f_contiguous
        self.fnc = self.f_contiguous and not self.c_contiguous
        self.aligned, self.writebackifcopy = True, False

    @property
    def writeable(self) -> bool:
        return not self._x._access

    @writeable.setter
    def writeable(self, is_writable: bool) -> None:
        if is_writable and not self.writeable:
            raise ArgumentError("a read-only array cannot be made writable; copy it")
        if self.writeable and not is_writable:
            self._x._access, self._x._host = Access.READ_ONLY, None

    def __getitem__(self, name: str) -> bool:
        try:
            return getattr(self, _SHORT_NAMES.get(name, name.lower()))
        except AttributeError:
            raise KeyError(name) from None

    def __setitem__(self, name: str, value: bool) -> None:
        if _SHORT_NAMES.get(name, name.lower()) != "writeable":
            raise KeyError(name)
        self.writeable = value

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {self[name]}\n" for name in _SHORT_NAMES.values())


class Flat:
    """An array's elements in C order, to index, assign to or iterate over."""

    def __init__(self, x: Any) -> None:
        self.base, self.index = x, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and -len(self) <= key < len(self):
            return self.base[np.unravel_index(key % len(self), self.base.shape)]
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        if is_dense(self.base._layout) and not np.ndim(value):
            self.base.reshape(-1)[key] = value
        else:  # the values repeat, or are cut short, to fit
            host.run(type(self.base), "Array.flat", _assign, (self.base, key, value), {})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.copy(), dtype)

    def __eq__(self, other: object) -> Any:
        return self.copy() == other

    def __ne__(self, other: object) -> Any:
        return self.copy() != other

    def copy(self) -> Any:
        return self.base.flatten()


def _assign(values: Any, key: Any, value: Any) -> None:
    values.flat[key] = value
