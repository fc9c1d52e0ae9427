"""The seconds that the first call at each size takes, with the driver's cache empty.

python bench/linalg_first_call.py [operation ...] [-n size ...] [-t type]
"""

import argparse
import os
import tempfile
import time

from linalg_cases import CASES, distinct_inputs
from timing import print_table

import clsize


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operations", nargs="*", help=f"of {', '.join(CASES)}")
    parser.add_argument("-n", dest="sizes", type=int, nargs="+", default=[4, 7, 16, 32, 128])
    parser.add_argument("-t", dest="type", default="float32")
    parser.add_argument("--cache", help="an empty folder in which to leave the builds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POCL_CACHE_DIR"] = os.environ["CUDA_CACHE_PATH"] = options.cache or folder
        queue = clsize.create_queue()
        rows = []
        for name in options.operations or CASES:
            case = CASES[name]
            rows.append([name])
            for n in options.sizes:
                inputs = distinct_inputs(case, 9, n, options.type)
                start = time.perf_counter()
                case.ours(*inputs, queue=queue)
                rows[-1].append(f"{time.perf_counter() - start:.1f}")
        print_table(["operation", *options.sizes], rows)


if __name__ == "__main__":
    main()
