"""Every name of NumPy's, against NumPy. Running this file rewrites docs/names.md."""

import inspect
import pickle
import textwrap
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import clsize.array as xp

PAGE = Path(__file__).parents[3] / "docs" / "names.md"
MODULES = {"": (np, xp), **{x: (getattr(np, x), getattr(xp, x)) for x in ("linalg", "fft")}}

# Each function is called with the first few of these that NumPy accepts.
ARGUMENTS = """
    v | m | i | z | m, 1 | v, w | m, m | i, i | v, 2 | i, 2 | m, v | 4 | (2, 3) | 1, 2, 5 | [v, w]
    | [m, m] | v, w, w | v, i, w | m, i, 1 | b, v | b, v, w | v, b, w | i, [v, w, v] | m, (1, 0)
    | m, 0, 1 | [b], [v] | v, [b], [1] | m[None], 1 | m, i[None], 1 | m, i[None], 7, 1 | v, w, 1
    | np.sum, 0, m | np.sum, m, 0 | 'ij,j', m, v | np.add, (2, 2) | 3, np.triu | v, float
    | u | m[:, :, None], m[:, :, None] | i, (2, 3) | [i, i], (3, 3) | v.dtype, 'numeric'
    | m, v, 0 | b'12345678' | 4, 2 | m, -1
"""
# These take dates, text or files, leave the elements unset, or have tests of their own.
UNSWEPT = """
    busday_count busday_offset datetime_as_string is_busday isnat fromfile fromregex fromstring
    genfromtxt load loadtxt save savetxt savez savez_compressed nditer nested_iters empty
    empty_like errstate seterr finfo iinfo asmatrix roll unique_values"""


def functions(numpys, ours):
    """Those that are not NumPy's own objects."""
    names = [x for x in numpys.__all__ if x in vars(ours) and x[0] != "_"]
    pairs = [(x, getattr(ours, x), vars(numpys).get(x)) for x in names]
    return sorted(x for x, own, theirs in pairs if inspect.isfunction(own) and own is not theirs)


def has_kernel(function):
    return hasattr(function, "__wrapped__") or function is xp.asarray


def page():
    lines = []
    for prefix, (numpys, ours) in MODULES.items():
        names = [x for x in functions(numpys, ours) if has_kernel(getattr(ours, x))]
        names += sorted(set(ours.__all__) - {*numpys.__all__, "Array"} - set(dir(numpys)))
        lines.append(
            f"| `{'.'.join(filter(None, ('xp', prefix)))}` | {' '.join(names) or 'None'} |"
        )
    ufuncs = [x for x in functions(np, xp) if isinstance(getattr(np, x), np.ufunc)]
    for method in ("reduce", "accumulate", "at", "reduceat"):
        if names := [x for x in ufuncs if has_kernel(getattr(getattr(xp, x), method))]:
            lines.append(f"| `.{method}` of | {' '.join(names)} |")
    head = """\
        # Names that run on the device

        NumPy's other functions take the [host route](arrays.md#the-host-route), as does
        an argument that a kernel lacks. Methods follow the functions of the same name.

        | In | Names |
        |---|---|
        """
    return textwrap.dedent(head) + "\n".join(lines) + "\n"


def operands(put):
    names = {
        "v": np.array([0.5, 1.25, 3.0]),
        "w": np.array([2.0, -1.0, 0.5]),
        "m": np.array([[4.0, 1, 0.5], [1, 3, -1], [0.5, -1, 5]]),
        "i": np.array([2, 0, 1]),
        "z": np.array([1 + 2j, 0, -1j]),
        "b": np.array([True, False, True]),
        "u": np.array([5, 200], np.uint8),
    }
    return {name: put(x) for name, x in names.items()}


def call(function, arguments, put):
    """The result, and the operands after the call."""
    names = operands(put)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return eval(f"f({arguments})", {"f": function, "np": np, **names}), [*names.values()]


def accepted(function):
    for arguments in map(str.strip, ARGUMENTS.split("|")):
        try:
            outcome = call(function, arguments, np.array)
        except Exception:
            continue
        if getattr(outcome[0], "dtype", None) != np.object_:
            yield arguments, outcome


def check(found, expected, label):
    if isinstance(expected, (list, tuple)):
        assert isinstance(found, (list, tuple)) and len(found) == len(expected), label
        for own, each in zip(found, expected, strict=True):
            check(own, each, label)
    elif type(expected) is np.ndarray and expected.dtype.char in "?bhilqBHILQfdFD":
        assert type(found) is xp.Array, label
        np.testing.assert_allclose(
            np.asarray(found), expected, 1e-9, 1e-12, True, label, strict=True
        )
    elif isinstance(expected, np.inexact):
        np.testing.assert_allclose(
            np.asarray(found), expected, 1e-9, 1e-12, True, label, strict=True
        )
    else:
        np.testing.assert_equal(np.asarray(found), np.asarray(expected), label)


def sweep(rig, prefix, is_wanted):
    numpys, ours = MODULES[prefix]
    for name in functions(numpys, ours):
        if name not in UNSWEPT.split() and is_wanted(getattr(ours, name)):
            calls = [*islice(accepted(getattr(numpys, name)), 3)]
            assert calls, f"no arguments suit {name}"
            yield from ((name, getattr(ours, name), *each) for each in calls)


def test_every_public_name_is_there():
    for numpys, ours in (*MODULES.values(), (np.random, xp.random)):
        assert {x for x in numpys.__all__ if x[0] != "_"} <= set(ours.__all__)
        assert all(hasattr(ours, name) for name in ours.__all__)
    missing = {x for x in dir(np.ndarray) if x[0] != "_" and not hasattr(xp.Array, x)}
    assert missing <= {"base", "ctypes", "data", "itemset", "newbyteorder", "ptp", "tostring"}


@pytest.mark.parametrize("prefix", MODULES)
def test_small_calls_give_numpys_answers(host_rig, prefix):
    for name, ours, arguments, expected in sweep(host_rig, prefix, callable):
        check(call(ours, arguments, host_rig.put), expected, f"{name}({arguments})")


@pytest.mark.parametrize("prefix", MODULES)
def test_names_with_no_kernel_give_numpys_answers_on_copies(distant_rig, prefix):
    for name, ours, arguments, expected in sweep(distant_rig, prefix, lambda f: not has_kernel(f)):
        check(call(ours, arguments, distant_rig.put), expected, f"{name}({arguments})")


@pytest.mark.exhaustive
@pytest.mark.parametrize("prefix", ["", "fft"])
def test_names_with_kernels_give_numpys_answers(distant_rig, prefix):
    for name, ours, arguments, expected in sweep(distant_rig, prefix, has_kernel):
        check(call(ours, arguments, distant_rig.put), expected, f"{name}({arguments})")


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.0", reason="it lacks some names")
def test_the_manual_lists_the_names_that_run_on_the_device():
    assert PAGE.read_text(encoding="utf-8") == page()


def test_functions_pickle_by_name():
    for function in (xp.add, xp.power, xp.sum, xp.i0, xp.linalg.inv, xp.random.rand):
        assert pickle.loads(pickle.dumps(function)) is function


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
