"""Runs programs in NumPy and in clsize.array side by side, and compares after every step.

Once a step's result has passed, NumPy's copy takes clsize's values. So each step starts from the
same bits in both, rounding cannot build up, and all that the step did not write must be identical.
"""

import re
from typing import NamedTuple

import numpy as np
import pyopencl as cl

import clsize.array as xp
from clsize.graph.values import Access

from .programs import GLOBALS, Program, quietly, run
from .rounding import UNCHECKED

# The first that NumPy's error is an instance of is what clsize must raise.
_ERRORS = (np.exceptions.AxisError, np.linalg.LinAlgError, OverflowError, IndexError, ValueError)
_VARIABLE = re.compile(r"\bv\d+\b")
_PYTHON_INTEGER = re.compile(r"(?<!\w)\(-?\d+\)")
_COMPARISON = re.compile(r"xp\.(less|greater|equal|not_equal)|[<>=!]= | [<>] ")
_SINGLE = {np.dtype(float): np.dtype(np.float32), np.dtype(complex): np.dtype(np.complex64)}


class Traits(NamedTuple):
    """What the device's results are excused for."""

    has_float64: bool
    has_subnormals: bool


def traits_of_default_device():
    info = xp.__array_namespace_info__()
    config = info.default_device().device.single_fp_config
    return Traits("float64" in info.dtypes(), bool(config & cl.device_fp_config.DENORM))


class Failure(NamedTuple):
    kind: str
    detail: str
    case: list[Program]
    """It ends with the step that failed."""

    def __str__(self):
        return f"{self.kind} after `{self.case[-1][-1].source}`: {self.detail}"


class MismatchError(Exception):
    """Its arguments are a failure's kind and detail."""


def first_failure(case, traits):
    """None if clsize agrees with NumPy throughout."""
    for number, program in enumerate(case):
        theirs, ours = {**GLOBALS, "xp": np}, {**GLOBALS, "xp": xp}
        for count, step in enumerate(program, 1):
            try:
                with quietly():
                    _check_step(step, theirs, ours, traits)
            except MismatchError as mismatch:
                return Failure(*mismatch.args, [*case[:number], Program(program[:count])])
    return None


def _check_step(step, theirs, ours, traits):
    if not set(_VARIABLE.findall(step.source.removeprefix(f"{step.target} = "))) <= {*theirs}:
        return  # shrinking has removed an operand
    try:
        operands = [eval(each, theirs) for each in step.operands]
        scale = step.rounding.scale(*operands)
    except Exception:  # the step is a fault
        operands, scale = [], 0
    before = np.copy(theirs[step.target]) if "] = [" in step.source else None
    expected_error, error = run(step.source, theirs), run(step.source, ours)
    if (
        expected_error
        and before is not None
        and before.ndim
        and theirs[step.target].flags.writeable
    ):
        # NumPy stores a list up to its fault. Storing none of it is right too.
        is_whole = have_same_bits(before, np.asarray(ours[step.target])).all()
        np.copyto(theirs[step.target], before, where=is_whole)
    if isinstance(expected_error, OverflowError) and not error and _COMPARISON.search(step.source):
        return  # NumPy cannot compare booleans with a huge integer, and we can
    if not (expected_error and error and _has_second_fault(step, expected_error, error, theirs)):
        _check_errors(expected_error, error)
    if error is None:
        _check_result(step, operands, scale, theirs, ours, traits)
    for name in filter(_VARIABLE.fullmatch, theirs):
        expected, found = theirs[name], np.asarray(ours[name])
        report_wrong(
            "another array's values", name, expected, found, ~have_same_bits(expected, found)
        )


def _has_second_fault(step, expected, found, theirs):
    """Whether clsize has named another fault that the step has, and so is right too."""
    if not isinstance(found, TypeError):
        return False
    if isinstance(expected, OverflowError):  # then try it with numbers that fit
        return isinstance(run(_PYTHON_INTEGER.sub("(1)", step.source), {**theirs}), TypeError)
    return "float16" in str(found)


def _check_errors(expected, found):
    if type(expected) is type(found):
        return
    kind = next((each for each in _ERRORS if isinstance(expected, each)), type(expected))
    if isinstance(expected, (TypeError, np.exceptions.ComplexWarning)):
        kind = TypeError
    if expected is None or not isinstance(found, kind):
        names = f"{type(found).__name__} for {kind.__name__}".replace("NoneType", "no error")
        raise MismatchError(names, f"NumPy gives {expected!r}, and clsize {found!r}")


def _check_result(step, operands, scale, theirs, ours, traits):
    name = step.target
    expected, own = theirs[name], ours[name]
    if type(own) is not xp.Array:
        raise MismatchError("class", f"{name} is a {type(own).__name__}")
    if not traits.has_float64 and _is_in_double(expected, operands):
        scale = UNCHECKED
        expected = expected.astype(_SINGLE.get(expected.dtype, expected.dtype), copy=False)
    if (own.shape, own.dtype) != (expected.shape, expected.dtype):
        wanted = f"{expected.dtype} {expected.shape}"
        raise MismatchError("shape or type", f"{name} is {own.dtype} {own.shape}, not {wanted}")
    if expected.size and own._access is not _access_of(expected):
        raise MismatchError("access", f"{own._access.name}, not {_access_of(expected).name}")
    found = np.asarray(own)
    is_wrong = ~are_close(expected, found, step.rounding.ulps, scale, operands, traits)
    report_wrong("values", name, expected, found, is_wrong)
    if expected.size > 1 and (
        _memory_order(own) != _memory_order(expected) or own.flags.forc != expected.flags.forc
    ):
        # It decides whether a later reshape is a view.
        if not step.has_any_layout and all(map(np.size, operands)):
            raise MismatchError("memory order", f"strides {own.strides}, not {expected.strides}")
        expected = np.ndarray(own.shape, own.dtype, strides=own.strides)
    if isinstance(expected, np.generic):
        expected = found[()]
    elif expected.flags.writeable:
        expected[...] = found
    theirs[name] = expected


def _is_in_double(result, operands):
    """Whether NumPy computes a float result in double precision."""
    numbers = (bool, int, float, complex)
    types = [x if type(x) in numbers else np.asarray(x).dtype for x in (result, *operands)]
    return result.dtype.kind in "fc" and np.result_type(*types) in _SINGLE


def _access_of(x):
    if isinstance(x, np.generic):
        return Access.SCALAR
    return Access.WRITABLE if x.flags.writeable else Access.READ_ONLY


def _memory_order(x):
    moving = [axis for axis, extent in enumerate(x.shape) if extent > 1]
    return sorted(moving, key=lambda axis: abs(x.strides[axis]))


def have_same_bits(expected, found):
    if found.dtype.kind == "c":
        return have_same_bits(expected.real, found.real) & have_same_bits(expected.imag, found.imag)
    if found.dtype.kind != "f":
        return expected == found
    is_equal = (expected == found) & (np.signbit(expected) == np.signbit(found))
    return is_equal | (np.isnan(expected) & np.isnan(found))


def are_close(expected, found, ulps, scale, operands, traits):
    is_close = have_same_bits(expected, found) | ~np.less(scale, UNCHECKED)
    if found.dtype.kind not in "fc":
        return is_close
    types = [np.result_type(x, np.float32) for x in (found, *operands) if hasattr(x, "dtype")]
    limits = max(map(np.finfo, types), key=lambda each: each.eps)
    if ulps is None:
        allowed = (
            -1 if traits.has_subnormals else np.where(abs(expected) < limits.tiny, limits.tiny, -1)
        )
    else:
        size = np.abs(expected.astype(complex)) + scale
        allowed = ulps * (float(limits.eps) * size + float(limits.tiny))
        is_close |= np.isnan(expected) & np.isnan(found)  # any of the complex NaNs may be least
        if found.dtype.kind == "c" and ulps:  # libraries disagree on which part is inf or NaN
            is_close |= ~(np.isfinite(expected) | np.isfinite(found))
        if ulps:  # near the end of the range, one library may overflow before the other
            is_close |= np.greater(scale, limits.max / 8)
            is_huge = np.minimum(abs(expected), abs(found)) > limits.max / 8
            is_close |= is_huge & (np.sign(expected.real) == np.sign(found.real))
    return is_close | (np.isfinite(expected) & (abs(found - expected) <= allowed))


def report_wrong(kind, name, expected, found, is_wrong):
    if np.any(is_wrong):
        index = tuple(np.argwhere(np.broadcast_to(is_wrong, found.shape))[0].tolist())
        detail = f"{name}[{index}] is {found[index]!r}, not {np.asarray(expected)[index]!r}"
        raise MismatchError(kind, detail)
