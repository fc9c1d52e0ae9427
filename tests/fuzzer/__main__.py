"""Fuzz clsize.array against NumPy on the device that PYOPENCL_CTX selects."""

import argparse
import faulthandler
import itertools
import sys
import time

from . import checking, jitting
from .checking import traits_of_default_device
from .generation import CASES_A_THEME, case_of, theme_of
from .programs import script_of
from .shrinking import shrunk
from .variants import VARIANTS, planned_as


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzzer", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first; each case takes the next")
    parser.add_argument("--minutes", type=float, default=1, help="0 runs one case")
    parser.add_argument("--variant", choices=VARIANTS, default="default", help="see variants.py")
    parser.add_argument("--failures", type=int, default=1, help="stop after this many")
    parser.add_argument("--jit", action="store_true", help="hold jit to the eager calls instead")
    options = parser.parse_args()
    faulthandler.enable()
    deadline = time.monotonic() + 60 * options.minutes
    steps = failures = 0
    first_failure = (jitting if options.jit else checking).first_failure
    with planned_as(options.variant):
        traits = traits_of_default_device()
        for seed in itertools.count(options.seed):
            theme = theme_of(seed, traits)
            if seed == options.seed or seed % CASES_A_THEME == 0:
                print(f"# From seed {seed}: {', '.join(theme.types)}", flush=True)
            case = case_of(seed, theme)
            if options.jit:  # each program builds kernels of its own
                case = jitting.loops_of(seed) if seed % 2 else case[::3]
            steps += sum(map(len, case))
            if failure := first_failure(case, traits):
                failures += 1
                _report(seed, failure, shrunk(failure, traits, first_failure), options.variant)
            if failures >= options.failures or time.monotonic() > deadline:
                break
    print(f"# Seeds {options.seed} to {seed}: {steps:,} steps, {failures} failures")
    return bool(failures)


def _report(seed, failure, short, variant):
    print(f"# Seed {seed}: {short or failure}")
    if not short:
        print("# It fails only after the cases before it. Run them again from the same seed.")
    print(script_of((short or failure).case, variant), flush=True)


sys.exit(main())
