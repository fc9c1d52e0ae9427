"""From a seed to a case, with NumPy alone."""

from contextlib import suppress
from random import Random

from . import arithmetic, structure
from .drafts import Draft, NoStepError, Repeat, Theme
from .programs import Program, quietly

CASES_A_THEME = 250

WRITERS = {
    structure.create: 2,
    structure.count_in_floats: 1,
    structure.view: 12,
    structure.convert: 3,
    structure.rearrange: 3,
    structure.select: 5,
    structure.take: 1,
    structure.assign: 10,
    structure.shift: 2,
    structure.rebind: 3,
    structure.change_whole: 1,
    structure.order: 2,
    arithmetic.unary: 4,
    arithmetic.maths: 1,
    arithmetic.round_off: 1,
    arithmetic.binary: 10,
    arithmetic.update: 8,
    arithmetic.choose: 2,
    arithmetic.reduce: 8,
    arithmetic.product: 3,
    arithmetic.norm: 1,
    arithmetic.factorise: 1,
}
"""The functions that add a step and its inputs to a draft, with their weights."""

_TURNS = 14
_FLOATS = ("float32", "float64")
_INTEGERS = ("int64", "int64", "int32", "int16", "int8", "uint8", "uint16", "uint32", "uint64")
_OTHERS = ("bool", "complex64", "complex128", *_FLOATS, *_INTEGERS[1:5])


def theme_of(seed, traits):
    """Three types, which change every so many seeds."""
    number = seed // CASES_A_THEME
    random = Random(number)
    missing = () if traits.has_float64 else ("float64", "complex128")
    types = tuple(
        random.choice([each for each in group if each not in missing])
        for group in (_FLOATS, _INTEGERS, _OTHERS)
    )
    return Theme(number, types, traits.has_subnormals)


def case_of(seed, theme, writers=WRITERS):
    """A program, and its repeats. Each has other values."""
    random = Random(f"repeats {seed}")
    changes = random.choice([{"offset": random.randrange(1, 18)}, {"is_aliased": True}])
    repeats = Repeat(), Repeat(1), Repeat(2, has_other_batch=True), Repeat(3, **changes)
    return [_program(Draft(theme, seed, repeat), seed, writers) for repeat in repeats]


def _program(draft, seed, writers):
    for turn in range(_TURNS):
        # Each turn starts afresh, so that where repeats differ they soon agree again.
        draft.begin_step(f"{seed} {turn}")
        (writer,) = draft.form.choices([*writers], [*writers.values()])
        with quietly(), suppress(NoStepError):
            writer(draft)
    return Program(draft.steps)
