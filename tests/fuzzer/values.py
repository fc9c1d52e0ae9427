"""The data of programs, and the Python source that stands for it."""

import math

import numpy as np

_LONGEST_LITERAL = 12


def sample(seed, shape, dtype, has_subnormals=True):
    """Arbitrary values. Some arrays have many ties, and some have extreme and special values."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < random.choice([0.1, 0.5, 0.9]))
    if dtype.kind == "c":
        values = np.empty(shape, dtype)
        for part in (values.real, values.imag):
            part[...] = sample(random.integers(2**32), shape, part.dtype, has_subnormals)
        return values
    style = random.choice(["plain", "ties", "special", "extreme"], p=[0.5, 0.15, 0.25, 0.1])
    if style == "ties":
        return random.integers(0 if dtype.kind == "u" else -2, 4, shape).astype(dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        values = random.normal(0, 10 ** random.uniform(-1, 2), shape)
        rare = [0.0, -0.0, np.nan, np.inf, -np.inf, 1, -1, 0.5, 2.5]
        if style == "extreme":
            rare += [limits.max, limits.min, limits.tiny, 2**24, 2**31, -(2**63), 3e9, 1e-20]
            rare += [limits.smallest_subnormal] * has_subnormals
    else:
        limits = np.iinfo(dtype)
        bounds = (limits.min, limits.max) if style == "extreme" else (max(limits.min, -99), 99)
        values = random.integers(*bounds, shape, dtype)
        rare = [0, 1, limits.min, limits.max, limits.max // 128 + 2]
    is_rare = random.random(shape) < (0 if style == "plain" else 0.25)
    return np.where(is_rare, random.choice(np.array(rare, dtype), shape), values).astype(dtype)


def literal(value):
    """The source of a Python number, or of nested lists of them."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, complex):
        return f"complex({value.real!r}, {value.imag!r})"
    return repr(value)


def host_array(seed, shape, dtype, has_subnormals):
    """The source of a NumPy array of `sample`'s values, spelt out if it is short."""
    if 0 < math.prod(shape) <= _LONGEST_LITERAL:
        values = sample(seed, shape, dtype, has_subnormals).tolist()
        return f"np.array({literal(values)}, '{dtype}')"
    return f"sample({seed}, {shape}, '{dtype}', {has_subnormals})"
