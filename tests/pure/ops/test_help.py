"""help() on an operation describes each of its arguments, its result and its errors."""

import inspect
import re

import pytest

from clsize import linalg, ops
from clsize.ops.custom import Elementwise, Reduction

EXPORTED = [getattr(module, name) for module in (ops, linalg) for name in module.__all__]
OPERATIONS = [each for each in EXPORTED if hasattr(each, "__wrapped__")]


@pytest.mark.parametrize("function", [*OPERATIONS, Elementwise.__call__, Reduction.__call__])
def test_every_argument_is_described_in_order(function):
    arguments, returns, raises = re.split(r"\n\n(?:Args|Returns|Raises):\n", function.__doc__)[1:]
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    assert re.findall(r"^    (\w+): ", arguments, re.MULTILINE) == names
    assert "PyOpenCL" in returns
    assert "LinAlgError" in raises or "return_status" not in names
