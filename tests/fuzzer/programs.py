"""A program is lines of Python over a namespace `xp`. NumPy itself is `np`, for host data."""

import warnings
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from .rounding import EXACT, Rounding
from .values import sample

GLOBALS = {"np": np, "nan": np.nan, "inf": np.inf, "sample": sample}

_SCRIPT = """import numpy as np
from numpy import inf, nan

import clsize.array
from tests.fuzzer.values import sample
from tests.fuzzer.variants import planned_as


{functions}

for xp in (np, clsize.array):
    with planned_as({variant!r}):
        print(xp.__name__, [{calls}][-1])
"""


class Step(NamedTuple):
    source: str
    target: str
    """The variable that it binds or writes to."""
    operands: tuple[str, ...] = ()
    """The expressions whose values `rounding` is given."""
    rounding: Rounding = EXACT
    has_any_layout: bool = False
    """The result's axes may lie in another order in memory; NumPy promises none."""


class Program(tuple):
    """Its steps, in order."""

    def source(self, name="program"):
        """A function of the namespace that returns every variable by its name."""
        variables = dict.fromkeys(step.target for step in self)
        lines = [step.source for step in self]
        lines.append(f"return dict({', '.join(f'{each}={each}' for each in variables)})")
        return f"def {name}(xp):\n" + "".join(f"    {line}\n" for line in lines)

    def function(self):
        names = dict(GLOBALS)
        exec(self.source(), names)
        return names["program"]


def script_of(case, variant):
    """To be run from the root of the repository. It prints what each library ends with."""
    names = [f"program_{number}" for number in range(len(case))]
    functions = "\n\n".join(map(Program.source, case, names))
    calls = ", ".join(f"{name}(xp)" for name in names)
    return _SCRIPT.format(functions=functions, variant=variant, calls=calls)


def run(source, names):
    """Run a line, and return the exception that it raised, if any."""
    try:
        exec(source, names)
    except Exception as error:
        return error
    return None


@contextmanager
def quietly():
    """No warnings. Where NumPy warns that it drops imaginary parts, clsize raises."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        yield
