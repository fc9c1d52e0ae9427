"""Users' kernels: intercepting their launches, resolving local sizes, twins and measuring."""
