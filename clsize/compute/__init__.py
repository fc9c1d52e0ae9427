"""The executor of built-in kernels: operands, memory, builds and replays."""
