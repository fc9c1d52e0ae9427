"""Runs a program under `jit` beside the eager calls, which `checking.py` holds to NumPy.

A variable is dropped after its last use, but for a few, so that most results need not be stored.
Only a step that may round differently is compared at once, and then takes the eager values.
"""

import re
from random import Random

import numpy as np

import clsize.array as xp
from clsize.graph.values import Access

from .checking import Failure, MismatchError, are_close, have_same_bits, report_wrong
from .programs import GLOBALS, Program, Step, quietly, run

_VARIABLE = re.compile(r"\bv\d+\b")
_KEPT = 0.3


def first_failure(case, traits):
    """None if `jit` changes nothing throughout."""
    for number, program in enumerate(case):
        try:
            with quietly():
                _check(program, traits)
        except MismatchError as mismatch:
            return Failure(*mismatch.args, case[: number + 1])
    return None


def _check(program, traits):
    eager, steps, rounded, error = {**GLOBALS, "xp": xp}, [], {}, None
    for step in program:
        if not {*_VARIABLE.findall(step.source.removeprefix(f"{step.target} = "))} <= {*eager}:
            continue  # shrinking has removed an operand
        try:
            operands = [_on_host(eval(each, eager)) for each in step.operands]
            scale = step.rounding.scale(*operands)
        except Exception:  # the step is a fault
            operands, scale = [], 0
        steps.append(step)
        if error := run(step.source, eager):
            break
        if step.rounding.ulps is not None and eager[step.target].dtype.kind in "fc":
            rounded[len(steps) - 1] = np.asarray(eager[step.target]), scale, operands
    last_uses = {name: k for k, step in enumerate(steps) for name in _VARIABLE.findall(step.source)}
    kept = {name for name in last_uses if Random(name + program[0].source).random() < _KEPT}
    ours = {**GLOBALS, "xp": xp}

    @xp.jit
    def whole():
        for k, step in enumerate(steps):
            exec(step.source, ours)
            if k in rounded:
                _take_over(step, ours, *rounded[k], traits)
            for name in [x for x in last_uses if last_uses[x] == k < len(steps) - 1]:
                if name not in kept:
                    ours.pop(name, None)

    found = run("whole()", {"whole": whole})
    if isinstance(found, MismatchError):
        raise found
    if type(found) is not type(error):
        raise MismatchError("errors", f"eager calls give {error!r}, and jit {found!r}")
    for name in filter(_VARIABLE.fullmatch, ours.keys() & eager.keys()):
        expected, own = np.asarray(eager[name]), np.asarray(ours[name])
        report_wrong("values", name, expected, own, ~have_same_bits(expected, own))


def _on_host(x):
    return np.asarray(x) if isinstance(x, xp.Array) else x


def _take_over(step, ours, expected, scale, operands, traits):
    own = ours[step.target]
    found = np.asarray(own)
    is_wrong = ~are_close(expected, found, 2 * step.rounding.ulps, scale, operands, traits)
    report_wrong("rounding", step.target, expected, found, is_wrong)
    if own._access is Access.SCALAR:
        ours[step.target] = xp.asarray(expected)[()]
    else:
        access, own._access = own._access, Access.WRITABLE
        own[...] = expected
        own._access = access


def loops_of(seed):
    """A case of loops and stencils on integers, whose sums are the same in any order."""
    random = Random(seed)
    rows, columns = random.choice([(37, 9), (5, 12), (70, 40), (20, 70)])
    is_transposed = random.random() < 0.3

    def line():
        shift = random.choice(["k", "k", "k - 1", "k + 1", "0", "-k"])
        return random.choice([f"v{random.randrange(3)}[:, {shift}]"] * 3 + ["v3", "v4", "v3[::-1]"])

    def patch():
        down, across = random.choices(["1:-1", "1:-1", ":-2", "2:"], k=2)
        return f"v{random.randrange(3)}[{down}, {across}]"

    def formula(operand, depth=2):
        if not depth or random.random() < 0.2:
            return operand()
        a, b = formula(operand, depth - 1), formula(operand, depth - 1)
        forms = "({} + {})", "({} * {})", "({} - k * {})", "xp.maximum({}, {})", "({} - {}.max())"
        return random.choices(forms, (4, 4, 2, 2, 0.3))[0].format(a, b)

    def statement():
        if is_stencil:
            return f"{patch()} {random.choice(['=', '+='])} {formula(patch)}"
        target = random.choice([line(), line(), "v3", "v4"])
        return f"{target} {random.choice(['=', '=', '+='])} {formula(line)} + 1"

    is_stencil = random.random() < 0.25
    body = "; ".join(statement() for _ in range(random.randint(1, 4)))
    makers = [f"sample({seed + k}, ({columns}, {rows}), 'int32')" for k in range(3)]
    shaping = ".T" if is_transposed else f".reshape({rows}, -1)"
    lines = [f"v{k} = xp.asarray({maker}){shaping}" for k, maker in enumerate(makers)]
    lines[2] = random.choice([lines[2], lines[2], "v2 = v0", "v2 = v1[::-1]"])
    lines += "v3 = v0[:, 0] + 1", random.choice(["v4 = v1[:, 1] * 2", "v4 = v1[:, 1]"])
    lines.append(f"for k in range(1, {columns - 1}): {body}")
    return [Program(Step(source, source[:2] if source[0] == "v" else "v0") for source in lines)]
