"""`jit`: records the calls that a function makes, and runs them as fused kernels."""
