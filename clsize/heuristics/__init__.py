"""Five published rules for work-group sizes, each a pure function of a device's limits."""

from clsize.heuristics import batchlas, cubek, rusticl, vkml, zyx

__all__ = ["batchlas", "cubek", "rusticl", "vkml", "zyx"]
