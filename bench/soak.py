"""A million mixed launches over several threads. Memory must stay flat and every count be right.

Run as `python bench/soak.py [LAUNCHES [THREADS]]`, with glibc. It exits with 1 if either fails.
"""

import ctypes
import gc
import os
import random
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from timing import print_table

import clsize

SOURCE = """
kernel void flat(global int *o) { o[get_global_id(0)] += 1; }
kernel void mirror(global int *o) { o[get_global_size(0) - 1 - get_global_id(0)] += 1; }
kernel void groups(global int *o) { o[get_group_id(0) * get_local_size(0) + get_local_id(0)] += 1; }
kernel void guarded(global int *o, int n) { if (get_global_id(0) < n) o[get_global_id(0)] += 1; }
kernel void staged(global int *o)
{
    local int one[64];
    one[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] += one[0];
}
"""
PRIME = 40_009
STAGES = 10
WARM_STAGES = 3  # in which the bounded caches fill, and `adaptive` compiles its trials
ALLOWED_GROWTH_MB = 1


class Worker:
    """One thread's queue, and how often each item of its array should have been counted."""

    def __init__(self, context, number):
        profiling = cl.command_queue_properties.PROFILING_ENABLE * (number % 2)
        self.plain = cl.CommandQueue(context, properties=profiling)
        self.queue = clsize.wrap(self.plain, strategy="adaptive" if number % 4 == 2 else "auto")
        self.chance = random.Random(number)
        self.counts = cla.to_device(self.queue, np.zeros(PRIME, np.int32))
        self.steps = np.zeros(PRIME + 1, np.int32)
        self.seen, self.expected = np.ones((2, PRIME), np.int32)
        self.matrices = cla.to_device(self.queue, np.ones((8, 4, 4), np.float32))
        self.program = cl.Program(context, SOURCE).build()
        self.kernels = {kernel.function_name: kernel for kernel in self.program.all_kernels()}
        for name in ("flat", "mirror"):
            clsize.plan(self.queue, self.kernels[name], (PRIME,))

    def run(self, launches):
        for number in range(launches):
            start, length = self.launch_one()
            self.steps[start] += 1
            self.steps[start + length] -= 1
            if number % 100 == 0:
                self.queue.finish()
        # Into arrays made once: new ones each stage would show as growth of the C heap.
        self.counts.get(ary=self.seen)
        np.cumsum(self.steps[:-1], dtype=np.int32, out=self.expected)
        return self.seen.data == self.expected.data

    def launch_one(self):
        """Returns the first item that it counts, and how many."""
        queue, kernels, out = self.queue, self.kernels, self.counts.data
        match self.chance.randrange(10):
            case 0:  # tiled
                kernels["flat"](queue, (PRIME,), None, out)
                return 0, PRIME
            case 1:  # tiled, on a twin
                kernels["mirror"](queue, (PRIME,), None, out)
                return 0, PRIME
            case 2:  # more offsets than any cache holds
                start = self.chance.randrange(PRIME - 64)
                kernels["flat"](queue, [64], None, out, global_offset=[start])
                return start, 64
            case 3:  # and more ranges
                length = self.chance.randrange(1, 2000)
                choices = {"coverage": "padded", "strategy": groups_of_32}
                arguments = [out, np.int32(length)]
                clsize.enqueue_auto(queue, kernels["guarded"], (length,), args=arguments, **choices)
                return 0, length
            case 4:  # now and then through a new Kernel object, which is slow to make
                kernel = self.program.groups if self.chance.random() < 0.1 else kernels["groups"]
                kernel(queue, (960,), None, out)
            case 5:
                kernels["staged"](queue, (960,), None, out)
            case 6:
                kernels["groups"](queue, (960,), (32,), out)
            case 7:
                clsize.enqueue_auto(
                    self.plain, kernels["flat"], (960,), args=[out], strategy="vkml"
                )
            case 8:
                self.check(clsize.ops.sum(self.matrices, axis=2))
                return 0, 0
            case 9:
                self.check(clsize.linalg.matmul(self.matrices, self.matrices))
                return 0, 0
        return 0, 960

    def check(self, fours):
        if self.chance.random() < 0.01:
            assert (fours.get() == 4).all()


def groups_of_32(limits, global_size):
    return (32,)


def resident_mb():
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or the figure would hold what the C heap keeps spare
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def main(launches=1_000_000, threads=4):
    warnings.simplefilter("ignore", cl.RepeatedKernelRetrieval)
    context = clsize.create_queue().context
    print(context.devices[0].name, context.devices[0].driver_version, end="\n\n")
    workers = [Worker(context, number) for number in range(threads)]
    share = launches // STAGES // threads
    rows, memory, all_right = [], [], True
    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        for stage in range(1, STAGES + 1):
            is_right = all(list(pool.map(lambda worker: worker.run(share), workers)))
            all_right &= is_right
            memory.append(resident_mb())
            rows.append(
                (
                    f"{stage * share * threads:,}",
                    f"{time.perf_counter() - start:.0f}",
                    f"{memory[-1]:.1f}",
                    f"{len(gc.get_objects()):,}",
                    "right" if is_right else "WRONG",
                )
            )
    print_table(("Launches", "Seconds", "Resident, MB", "Python objects", "Counts"), rows)
    growth = max(memory[WARM_STAGES:]) - memory[WARM_STAGES - 1]
    print(f"Growth after the first {WARM_STAGES} stages: {growth:.1f} MB")
    return 0 if all_right and growth <= ALLOWED_GROWTH_MB else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
