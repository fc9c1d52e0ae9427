"""A program as it is being written: its steps so far, run on NumPy, and operands for the next."""

from random import Random
from typing import NamedTuple

import numpy as np

from .programs import GLOBALS, Step, run
from .rounding import EXACT
from .values import host_array, literal, sample

ANY_KIND = "biufc"

_LARGEST = 3000
_EXTENTS = "1 2 2 3 3 3 4 4 5 8 17 33"
_BATCHES = (1, 2, 3, 5, 6, 16, 19, 37, 70, 130)
_PLANTED_FAULTS = 0.04
_FAVOURITES = 3


class Theme(NamedTuple):
    """What many cases in a row keep to, because each new type and function builds kernels."""

    number: int
    types: tuple[str, ...]
    has_subnormals: bool


class Repeat(NamedTuple):
    """How one program differs from the others of its case."""

    number: int = 0
    has_other_batch: bool = False
    offset: int = 0
    """Each input starts this far into its memory."""
    is_aliased: bool = False
    """Operands that were different arrays may be the same."""


class NoStepError(Exception):
    """The choices so far lead to nothing that can be checked."""


class Draft:
    """`form` makes the choices that the programs of a case share, and `data` all others."""

    def __init__(self, theme, seed, repeat):
        self.theme, self.repeat = theme, repeat
        self.form, self.data = Random(seed), Random(f"{seed} {repeat.number}")
        batch = self.form.choice(_BATCHES)
        # Sizes that are near each other share a plan.
        others = [*range(max(batch * 3 // 4, 1), batch * 5 // 4 + 2), self.data.choice(_BATCHES)]
        self.batch = self.data.choice(others) if repeat.has_other_batch else batch
        self.extents = [int(self.favourite(_EXTENTS, 4)) for _ in range(2)]
        self.steps = []
        self.variables = {}
        self._has_fault = False

    def chance(self, probability):
        return self.form.random() < probability

    def pick(self, options):
        """It uses one random number however many options there are, so repeats stay alike."""
        if not len(options):
            raise NoStepError
        return options[int(self.form.random() * len(options))]

    def favourite(self, words, count=_FAVOURITES):
        """One of the few of these `words` that the theme keeps to."""
        names = words.split()
        return self.pick(
            Random(f"{self.theme.number} {words}").sample(names, min(count, len(names)))
        )

    def plants_fault(self):
        """Whether to make this step wrong. With two faults, either error would be right."""
        is_planted = self.chance(_PLANTED_FAULTS) and not self._has_fault
        self._has_fault |= is_planted
        return is_planted

    def value(self, expression):
        """NumPy's value of an expression that changes nothing."""
        try:
            return eval(expression, {**GLOBALS, "xp": np, **self.variables})
        except Exception:
            raise NoStepError from None

    def kinds(self, *expressions):
        return "".join(np.asarray(self.value(each)).dtype.kind for each in expressions)

    def begin_step(self, seed):
        self.form, self._has_fault = Random(seed), False

    def write(self, source, target, operands=(), rounding=EXACT, has_any_layout=False):
        """Add a line that binds `target` or writes to it. It may raise, as a test of errors."""
        names = {**GLOBALS, "xp": np, **self.variables}
        has_failed = run(source, names) is not None
        if not has_failed:
            result = names[target]
            if not isinstance(result, (np.ndarray, np.generic)) or result.size > _LARGEST:
                raise NoStepError
            if result.dtype.char in "eO":  # clsize has neither float16 nor objects
                raise NoStepError
            self.variables[target] = result
        self.steps.append(Step(source, target, tuple(operands), rounding, has_any_layout))
        if has_failed:
            raise NoStepError
        return target

    def bind(self, expression, operands=(), rounding=EXACT, has_any_layout=False):
        """Add a line that gives the expression a new name."""
        name = f"v{len(self.steps)}"
        return self.write(f"{name} = {expression}", name, operands, rounding, has_any_layout)

    def dtype(self, kinds=ANY_KIND):
        return self.pick([each for each in self.theme.types if np.dtype(each).kind in kinds])

    def extent(self):
        return self.pick([0, 1, 1, 1, *self.extents * 6])

    def shape(self):
        inner = [self.extent() for _ in range(self.pick([0, 1, 1, 2]))]
        return (self.batch, *inner) if self.chance(0.7) else tuple(inner)

    def axis(self, rank):
        return self.pick([rank + 1, -rank - 2] if self.plants_fault() else range(-rank, rank))

    def host_array(self, shape, dtype):
        return host_array(self.data.getrandbits(32), shape, dtype, self.theme.has_subnormals)

    def new_array(self, shape, dtype):
        """A new input, as it comes or as a view of a larger one."""
        layout, offset = self.pick(["C", "C", "C", "F", "stepped", "reversed"]), self.repeat.offset
        if not shape:
            return self.bind(f"xp.asarray({self.host_array(shape, dtype)})")
        first, *others = shape[::-1] if layout == "F" else shape
        whole = self.host_array((offset + first * (1 + (layout == "stepped")), *others), dtype)
        view = {"C": "", "F": ".T", "stepped": "[::2]", "reversed": "[::-1]"}[layout]
        return self.bind(f"xp.asarray({whole}){f'[{offset}:]' if offset else ''}{view}")

    def existing(self, condition):
        """The name of a variable, more often a recent one, or None if none meets the condition."""
        names = [name for name, value in self.variables.items() if condition(value)]
        return self.pick(names + names[-2:] * 2 or [None])

    def array(self, kinds=ANY_KIND, least_rank=0):
        """The name of an array or scalar, which is made if there is none."""
        name = self.existing(lambda x: x.dtype.kind in kinds and x.ndim >= least_rank)
        if name and self.chance(0.9):
            return name
        shape = self.shape()
        shape += tuple(self.extents[: max(least_rank - len(shape), 0)])
        return self.new_array(shape, self.dtype(kinds))

    def array_of(self, shape, kinds=ANY_KIND):
        name = self.existing(lambda x: x.dtype.kind in kinds and x.shape == shape)
        return name if name and self.chance(0.6) else self.new_array(shape, self.dtype(kinds))

    def writable(self, kinds=ANY_KIND, least_rank=0):
        """The name of something to write to. As a fault, it is a read-only view or a scalar."""
        name = self.array(kinds, least_rank)
        if not self.value(name).flags.writeable and not self.chance(0.3):
            raise NoStepError
        self._has_fault |= not self.value(name).flags.writeable
        return name

    def number(self, kinds=ANY_KIND):
        """A Python number or a NumPy scalar."""
        dtype = self.dtype(kinds)
        value = sample(self.data.getrandbits(32), (), dtype, self.theme.has_subnormals).item()
        if self.chance(0.25):
            return f"np.{np.dtype(dtype).name.rstrip('_')}({literal(value)})"
        if type(value) is int and abs(value) > 99:  # it may not fit the other operand's type
            value = value % 99 if self._has_fault else value
            self._has_fault = True
        return f"({literal(value)})"

    def partner(self, name, kinds=ANY_KIND, shape=None):
        """An operand that broadcasts to `shape`, by default that of the variable `name`."""
        own = self.value(name)
        shape = own.shape if shape is None else shape
        sort = self.pick(["array"] * 4 + ["number"] * 3 + ["overlap"] * 2 + ["host", "list"])
        part = shape
        if self.chance(0.4):
            part = tuple(1 if self.chance(0.3) else n for n in shape[self.pick([0, 1, 1, 2]) :])
        if sort == "number":
            return self.number(kinds)
        if shape and self.plants_fault():
            return self.new_array((*shape[:-1], shape[-1] + 2), self.dtype(own.dtype.kind))
        if sort == "overlap" and own.dtype.kind in kinds:
            views = [
                name + view for view in ("", "[::-1]", "[..., ::-1]", ".T", "[0]", "[..., :1]")
            ]
            return self.pick([x for x in views if own.size and own.ndim and self._fits(x, shape)])
        if sort == "host":
            return self.host_array(part, self.dtype(kinds))
        if sort == "list" and own.ndim and len(part) == 1 and part[0] < 9:
            return self._sequence(part[0], kinds)
        other = self.array_of(part, kinds)
        is_alike = (self.value(other).shape, self.value(other).dtype) == (own.shape, own.dtype)
        return name if self.repeat.is_aliased and is_alike else other

    def _fits(self, expression, shape):
        own = self.value(expression).shape
        pairs = zip(own[::-1], shape[::-1], strict=False)
        return len(own) <= len(shape) and all(extent in (1, wanted) for extent, wanted in pairs)

    def _sequence(self, length, kinds):
        if not length:
            raise NoStepError
        if self.chance(0.3) and "i" in kinds:
            start = self.data.randrange(9)
            return f"range({start}, {start + length})"
        scalar = self.existing(lambda x: not x.ndim and x.dtype.kind in kinds)
        if scalar and self.chance(0.3):
            return f"[{', '.join([scalar, *'1' * (length - 1)])}]"
        dtype = self.dtype(kinds)
        values = sample(self.data.getrandbits(32), (length,), dtype, self.theme.has_subnormals)
        return literal((values % 99 if values.dtype.kind in "iu" else values).tolist())

    def out(self, expression):
        """The name of an array that can take the expression's value. As a fault, it cannot."""
        result = self.value(expression)
        if self._has_fault or result.dtype.char == "e":
            raise NoStepError
        shape, is_wrong_type = result.shape, self.plants_fault()
        if shape and self.plants_fault():
            shape = (*shape[:-1], shape[-1] + 2)

        def fits(dtype):
            return np.can_cast(result.dtype, dtype, "same_kind") != is_wrong_type

        name = self.existing(
            lambda x: (
                type(x) is np.ndarray
                and (x.shape, True) == (shape, fits(x.dtype))
                and (x.flags.writeable or not self._has_fault)
            )
        )
        if name and self.chance(0.8):
            return name
        return self.new_array(shape, self.pick([each for each in self.theme.types if fits(each)]))
