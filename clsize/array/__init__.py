"""NumPy's names and the array API standard, 2024.12, on any OpenCL device. See docs/arrays.md.

Functions take NumPy's arguments, and convert anything that `asarray` takes. Those that run on the
device return at once, unless their help says that they wait. NumPy runs the others on the host.
"""

import numpy as _numpy

from clsize.array import (
    compiling,
    creation,
    data_types,
    elementwise,
    errors,
    fft,
    histograms,
    libraries,
    linalg,
    manipulation,
    namespaces,
    nan_statistics,
    numerics,
    numpy_names,
    quantiles,
    random,
    rearranging,
    sets,
    statistics,
    stride_tricks,
)
from clsize.array.array_object import Array
from clsize.array.compiling import *
from clsize.array.creation import *
from clsize.array.data_types import *
from clsize.array.devices import __array_namespace_info__
from clsize.array.elementwise import *
from clsize.array.errors import *
from clsize.array.histograms import *
from clsize.array.manipulation import *
from clsize.array.nan_statistics import *
from clsize.array.numerics import *
from clsize.array.numpy_names import *
from clsize.array.quantiles import *
from clsize.array.rearranging import *
from clsize.array.sets import *
from clsize.array.statistics import *
from clsize.array.wrapping import asarray

__array_api_version__ = "2024.12"

# Other names for the same functions.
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
around = round
bitwise_not = invert = bitwise_invert
concatenate = concat
conjugate = conj
degrees = rad2deg
left_shift = bitwise_left_shift
mod = remainder
power = pow
radians = deg2rad
right_shift = bitwise_right_shift
transpose = permute_dims
true_divide = divide

ndarray = Array
nditer, vectorize = namespaces.iterator(_numpy.nditer), namespaces.Vectorize
r_, c_, mgrid, ogrid = map(namespaces.Indexer, ("r_", "c_", "mgrid", "ogrid"))
lib = namespaces.mirror("lib", stride_tricks)
exceptions, ma, polynomial, testing, typing = map(
    namespaces.mirror, ("exceptions", "ma", "polynomial", "testing", "typing")
)

__all__ = [
    "Array", "__array_api_version__", "__array_namespace_info__", "absolute", "amax", "amin",
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "around", "asarray",
    "bitwise_not", "concatenate", "conjugate", "degrees", "fft", "invert", "left_shift", "linalg",
    "mod", "power", "radians", "random", "right_shift", "transpose", "true_divide",
]  # fmt: skip
__all__ += compiling.__all__
__all__ += creation.__all__
__all__ += data_types.__all__
__all__ += elementwise.__all__
__all__ += errors.__all__
__all__ += histograms.__all__
__all__ += manipulation.__all__
__all__ += nan_statistics.__all__
__all__ += numerics.__all__
__all__ += numpy_names.__all__
__all__ += quantiles.__all__
__all__ += rearranging.__all__
__all__ += sets.__all__
__all__ += statistics.__all__

__getattr__ = namespaces.complete(globals(), _numpy)
libraries.join_einops(Array)
