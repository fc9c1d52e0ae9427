"""Settings for Mesa's llvmpipe, chosen to be right rather than fast.

It runs work-items in vector lanes, as a GPU does, and silently ends a work-item's long loops.
"""

from dataclasses import replace

from clsize.tables import cpu, gpu
from clsize.tables.records import Tuning

_NARROW = Tuning(group_size=32, vector_bytes=4, unroll=4)
_OPS = replace(gpu.TABLE.ops, map=_NARROW, reduce=_NARROW, scan=_NARROW, is_tunable=False)

TABLE = cpu.TABLE._replace(ops=_OPS, linalg=gpu.TABLE.linalg)
