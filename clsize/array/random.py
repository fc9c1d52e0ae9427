"""numpy.random, with NumPy's own streams: the host draws the numbers, and they become our arrays.

A single number stays Python's or NumPy's.
"""

from typing import Any

import numpy as np

from clsize.array import host
from clsize.array.array_object import Array
from clsize.array.namespaces import complete

__all__ = ["Generator", "RandomState"]

# A state is made of NumPy's arrays.
_STATE = ("get_state", "set_state")


def _shuffle(numpys: Any, x: Any, *args: Any, **options: Any) -> None:
    if isinstance(x, list):  # the host route would shuffle a new list, of NumPy's arrays
        numpys(x, *args, **options)
    else:
        host.run(Array, "random.shuffle", numpys, (x, *args), options)


def _drawing(base: type) -> dict[str, Any]:
    """The methods of `base`. They call one another, so they run on a plain instance of it."""

    def method(name: str) -> Any:
        def draw(self: Any, *args: Any, **options: Any) -> Any:
            plain = getattr(self._plain, name)
            if name in _STATE:
                return plain(*args, **options)
            if name == "shuffle":
                return _shuffle(plain, *args, **options)
            return host.run(Array, f"random.{name}", plain, args, options)

        draw.__name__, draw.__doc__ = name, getattr(base, name).__doc__
        return draw

    names = [x for x in vars(base) if not x.startswith("_") and callable(getattr(base, x))]
    return {name: method(name) for name in names}


_Drawing: Any = type("_Drawing", (np.random.Generator,), _drawing(np.random.Generator))
_OldDrawing: Any = type("_OldDrawing", (np.random.RandomState,), _drawing(np.random.RandomState))


class Generator(_Drawing):  # type: ignore[misc]
    """As `numpy.random.Generator`. Its methods also take `device`."""

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._plain = np.random.Generator(bit_generator)

    def spawn(self, n_children: int) -> list["Generator"]:
        """New generators with independent streams."""
        return [*map(Generator, self.bit_generator.spawn(n_children))]

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.bit_generator,)


class RandomState(_OldDrawing):  # type: ignore[misc]
    """As `numpy.random.RandomState`. Its methods also take `device`."""

    def __init__(self, seed: Any = None) -> None:
        self._plain = np.random.RandomState(seed)
        super().__init__(self._plain._bit_generator)

    def __reduce__(self) -> tuple[Any, ...]:
        return RandomState, (self._bit_generator,), self.get_state(legacy=False)

    def __setstate__(self, state: Any) -> None:
        self.set_state(state)


__getattr__ = complete(globals(), np.random)
get_state, set_state = np.random.get_state, np.random.set_state


def shuffle(x: Any) -> None:
    """As `numpy.random.shuffle`."""
    _shuffle(np.random.shuffle, x)


def default_rng(seed: Any = None) -> Generator:
    """As `numpy.random.default_rng`."""
    if isinstance(seed, Generator):
        return seed
    seed = np.asarray(seed)[()] if isinstance(seed, Array) else seed
    return Generator(np.random.default_rng(seed).bit_generator)
