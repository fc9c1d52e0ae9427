"""CLBlast's strided batched GEMM, through its C interface."""

import ctypes
import ctypes.util
from ctypes import byref, c_float, c_size_t, c_void_p

ROW_MAJOR, NO_TRANSPOSE = 101, 111


def batched_gemm(queue, a, b, c):
    """A function that enqueues c = a @ b on float32 device stacks, or None without CLBlast."""
    path = ctypes.util.find_library("clblast")
    if path is None:
        return None
    gemm = ctypes.CDLL(path).CLBlastSgemmStridedBatched
    count, n, _ = a.shape

    def stack(x):
        return c_void_p(x.data.int_ptr), c_size_t(0), c_size_t(n), c_size_t(n * n)

    def call():
        status = gemm(
            *(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, *[c_size_t(n)] * 3),
            *(c_float(1), *stack(a), *stack(b), c_float(0), *stack(c)),
            *(c_size_t(count), byref(c_void_p(queue.int_ptr)), None),
        )
        if status:
            raise RuntimeError(f"CLBlast failed with status {status}")

    return call
