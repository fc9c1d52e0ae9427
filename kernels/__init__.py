"""The OpenCL C sources, installed as `clsize.kernels`."""
