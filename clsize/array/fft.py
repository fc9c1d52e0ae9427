"""The standard's fft extension and the rest of numpy.fft."""

import numpy as np

from clsize.array.namespaces import complete

__getattr__ = complete(globals(), np.fft)
