"""The Python array API standard, 2024.12, on any OpenCL device. See docs/arrays.md.

Functions take NumPy's positional arguments too, and convert anything that `asarray` takes. They
return at once, unless their help says that they wait.
"""

from numpy import (
    bool,
    complex64,
    complex128,
    e,
    float32,
    float64,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    uint8,
    uint16,
    uint32,
    uint64,
)

from clsize.array import (
    creation,
    data_types,
    elementwise,
    errors,
    linalg,
    manipulation,
    numpy_names,
    sets,
    statistics,
)
from clsize.array.array_object import Array
from clsize.array.creation import *
from clsize.array.data_types import *
from clsize.array.devices import __array_namespace_info__
from clsize.array.elementwise import *
from clsize.array.errors import *
from clsize.array.manipulation import *
from clsize.array.numpy_names import *
from clsize.array.sets import *
from clsize.array.statistics import *
from clsize.array.wrapping import asarray

__array_api_version__ = "2024.12"

# NumPy's older names.
absolute = abs
amax = max
amin = min
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
concatenate = concat
conjugate = conj
cross = linalg.cross
mod = remainder
ndarray = Array
power = pow
transpose = permute_dims
true_divide = divide

__all__ = [
    "Array",
    "__array_api_version__",
    "__array_namespace_info__",
    "absolute",
    "amax",
    "amin",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asarray",
    "bool",
    "complex64",
    "complex128",
    "concatenate",
    "conjugate",
    "cross",
    "e",
    "float32",
    "float64",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "linalg",
    "mod",
    "nan",
    "ndarray",
    "newaxis",
    "pi",
    "power",
    "transpose",
    "true_divide",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]  # fmt: skip
__all__ += creation.__all__
__all__ += data_types.__all__
__all__ += elementwise.__all__
__all__ += errors.__all__
__all__ += manipulation.__all__
__all__ += numpy_names.__all__
__all__ += sets.__all__
__all__ += statistics.__all__
