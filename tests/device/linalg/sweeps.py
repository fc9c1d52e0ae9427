"""Each kernel takes a second or two to build, so most are left to `-m exhaustive`."""

import pytest


def exhaustive(*cases):
    """Parameters that only the long sweep takes. A tuple holds several arguments."""
    cases = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [pytest.param(*case, marks=pytest.mark.exhaustive) for case in cases]


def sampled(cases, *quick):
    """All the cases, of which an ordinary run takes those in `quick`."""
    assert set(quick) <= set(cases)
    return [*quick, *exhaustive(*(case for case in cases if case not in quick))]
