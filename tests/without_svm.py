"""A pytest plugin that leaves PyOpenCL as its macOS wheels are: built for OpenCL 1.2, with no SVM.

python -m pytest -p tests.without_svm tests/device/array
"""

import sys

import pyopencl as cl

assert "clsize.device.buffers" not in sys.modules, "clsize has already seen the names"
for name in [name for name in dir(cl) if "svm" in name.lower()]:
    delattr(cl, name)
cl.get_cl_header_version = lambda: (1, 2)
