"""Copies of kernels/math for a program that computes in several types, or with several sizes.

A header there is written for one type, which macros name. A copy gives every name in the header,
those macros included, a suffix: `exp_of` for vectors of 16 floats is `exp_of_floatx16`.
"""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from clsize.model import DeviceDescription, Quirk
from clsize.source.files import names_in, read_source

_COMMON = ("math/base.h", "math/casts.h")
_NAME_OR_COMMENT = re.compile(r"//.*|\b[A-Za-z_]\w*")
_CACHED_COPIES = 256


class ScalarType(NamedTuple):
    """`lanes` elements of the C type `value`, such as "float2", whose `kind` is "boolean",
    "integer", "real" or "complex"."""

    value: str
    kind: str
    lanes: int = 1

    @property
    def suffix(self) -> str:
        return f"_{'bool' if self.kind == 'boolean' else self.value}x{self.lanes}"

    @property
    def part(self) -> "ScalarType":
        """The type of a complex number's parts; any other type as it is."""
        return ScalarType(self.value[:-1], "real", self.lanes) if self.kind == "complex" else self


class MatrixSizes(NamedTuple):
    """The macros of kernels/math/matrix/small.h. `k` is 0 for a function that has no use for it."""

    m: int
    n: int
    k: int = 0
    unrolled: bool = True
    """Straight code in registers is faster, but slow to build beyond a few rows."""
    doubts: bool = False
    """Cholesky, solve and inv also fail a matrix that clsize.linalg would redo in float64."""

    @property
    def suffix(self) -> str:
        return f"_{self.m}x{self.n}x{self.k}{'u' * self.unrolled}{'d' * self.doubts}"


class Library:
    """Gives the names of types and functions, and then the text that defines those it gave."""

    def __init__(self, device: DeviceDescription) -> None:
        is_cpu = device.limits.device_type == "cpu"
        self._nvidia = device.compute_capability
        self._device = (
            ("NVIDIA", self._nvidia),
            ("POCL", int(Quirk.RELOADS_AFTER_BARRIER in device.quirks)),
            ("ROUGH", int(not is_cpu)),
            ("OWN_MATHS", int(is_cpu and Quirk.ENDS_LONG_LOOPS not in device.quirks)),
            ("HAS_MATHS", 1),
        )
        self._copies: dict[tuple[str, ScalarType, MatrixSizes | None], None] = {}

    def name(self, name: str, scalar: ScalarType, header: str = "types") -> str:
        """Of anything in this header of kernels/math, such as `scalar` or `spread` in types.h."""
        self._copies["math/types.h", scalar, None] = None
        self._copies[f"math/{header}.h", scalar, None] = None
        return name + scalar.suffix

    def function(self, name: str, scalar: ScalarType) -> str:
        """Of an element-wise function in clsize/ops/functions.py, such as "exp"."""
        return self.name(f"{name}_of", scalar, "functions")

    def matrix_function(self, name: str, scalar: ScalarType, sizes: MatrixSizes) -> str:
        """Of a function in math/matrix/small.h, such as "solve"."""
        function = self.name(f"small_{name}", scalar) + sizes.suffix
        self._copies["math/scalar.h", scalar, None] = None
        self._copies["math/matrix/small.h", scalar, sizes] = None
        return function

    def cast(self, variable: str, source: ScalarType, target: ScalarType) -> str:
        """An expression for NumPy's `astype`, between types with as many lanes."""
        if source.kind == "complex":
            real, imaginary = (self.cast(f"{variable}.{p}", source.part, target.part) for p in "xy")
        else:
            form, part = self.name("VECTOR", target), target.part
            real = f"CAST({source.kind}, {part.kind}, {form}, {part.value}, {variable})"
            imaginary = "0"
        if target.kind == "complex":
            lane = self.name("lane", target)
            return f"(({self.name('scalar', target)}){{{real}, ({lane})({imaginary})}})"
        is_either = source.kind == "complex" and target.kind == "boolean"
        return f"({real} | {imaginary})" if is_either else real

    def source(self) -> str:
        """It goes before the program's own text, for which it leaves FP_CONTRACT off."""
        common = f"#define NVIDIA {self._nvidia}\n{read_source('math/casts.h')}"
        copies = (_copy(*each, self._device) for each in self._copies)
        return "".join((common, *copies, _contraction(False)))


@lru_cache(_CACHED_COPIES)
def _copy(
    file: str, scalar: ScalarType, sizes: MatrixSizes | None, device: tuple[tuple[str, int], ...]
) -> str:
    of_type: dict[str, object] = dict(zip(("VALUE", "VALUE_KIND", "LANES"), scalar, strict=True))
    of_type |= device
    suffixes = dict.fromkeys((*of_type, *_names_under("math", "math/functions")), scalar.suffix)
    macros, earlier = of_type if file == "math/types.h" else {}, [*_COMMON]
    if file != "math/types.h":
        earlier.append("math/types.h")
    if sizes:
        macros = {field.upper(): int(value) for field, value in sizes._asdict().items()}
        own = (*macros, *_names_under("math/matrix"))
        suffixes |= dict.fromkeys(own, scalar.suffix + sizes.suffix)
        earlier.append("math/scalar.h")
    defines = "".join(f"#define {name}{suffixes[name]} {value}\n" for name, value in macros.items())
    text = _suffixed(read_source(file, dict.fromkeys(earlier, "")), suffixes)
    return _contraction(file != "math/functions.h") + defines + text


def _suffixed(text: str, suffixes: Mapping[str, str]) -> str:
    """Without its comments."""
    return _NAME_OR_COMMENT.sub(
        lambda match: "" if match[0].startswith("//") else match[0] + suffixes.get(match[0], ""),
        text,
    )


def _contraction(is_on: bool) -> str:
    return f"#pragma OPENCL FP_CONTRACT {'ON' if is_on else 'OFF'}\n"


@cache
def _names_under(*folders: str) -> frozenset[str]:
    root = files("clsize.kernels")
    paths = {f"{folder}/{each.name}" for folder in folders for each in (root / folder).iterdir()}
    headers = [path for path in paths if path.endswith(".h") and path not in _COMMON]
    return frozenset().union(*map(names_in, headers))
