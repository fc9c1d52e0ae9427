"""Run the programs of NPBench with only their import changed, check them, and time them.

    python bench/npbench.py CHECKOUT [PROGRAM ...] [--preset S] [--peer numpy|cupy] [--limit 60]

CHECKOUT is a clone of github.com/spcl/npbench. Its inputs and its test of a right result are used.
CuPy runs NPBench's own version for it. Copying the inputs and compiling are not timed.
"""

import argparse
import json
import runpy
import signal
import statistics
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from array_jobs import host_route_note
from timing import print_table

import clsize.array as xp


class Program:
    def __init__(self, checkout, name, preset):
        self.info = info = json.loads((checkout / f"bench_info/{name}.json").read_text())[
            "benchmark"
        ]
        self.stem = checkout / "npbench/benchmarks" / info["relative_path"] / info["module_name"]
        self.data = dict(info["parameters"][preset])
        if init := info.get("init"):
            make = runpy.run_path(f"{self.stem}.py")[init["func_name"]]
            made, names = make(*map(self.data.get, init["input_args"])), init["output_args"]
            self.data.update(zip(names, made if len(names) > 1 else [made], strict=True))

    def runner(self, library):
        """A function that runs the program on fresh inputs, and returns seconds and results."""
        path = Path(f"{self.stem}_{'cupy' if library == 'cupy' else 'numpy'}.py")
        source, names = path.read_text(), {}
        if library == "clsize":
            source = source.replace("import numpy as np", "import clsize.array as np")
        exec(compile(source, path, "exec"), names)
        function, (put, wait) = names[self.info["func_name"]], tools(library)

        def run():
            data = self.data | {name: put(self.data[name]) for name in self.info["array_args"]}
            wait()
            start = time.perf_counter()
            result = function(*map(data.get, self.info["input_args"]))
            wait()
            seconds = time.perf_counter() - start
            results = result if isinstance(result, tuple) else () if result is None else (result,)
            return seconds, [*results, *map(data.get, self.info["output_args"])]

        return run

    def is_right(self, found, expected):
        rtol, atol = self.info.get("rtol", 1e-5), self.info.get("atol", 1e-8)
        return all(
            np.allclose(each, own, rtol, atol)
            or np.linalg.norm(each - own) < self.info.get("norm_error", 1e-5) * np.linalg.norm(each)
            for own, each in zip(found, expected, strict=True)
        )


def uploaded(values):
    x = xp.asarray(values)
    x[(slice(1),) * x.ndim + (...,)].copy()  # NVIDIA's driver uploads a buffer at its first use
    return x


def tools(library):
    """How to put an array on the device, and how to wait for the device."""
    if library == "cupy":
        import cupy

        return cupy.asarray, cupy.cuda.Device().synchronize
    if library == "clsize":
        return uploaded, xp.__array_namespace_info__().default_device().finish
    return np.copy, lambda: None


def measure(program, options):
    """Whether clsize is right, and the median seconds of clsize and of the peer."""
    runners = [program.runner(library) for library in ("clsize", options.peer)]
    expected = program.runner("numpy")()[1]
    signal.alarm(options.limit)
    try:
        is_right = program.is_right([*map(np.asarray, runners[0]()[1])], expected)
        if options.peer != "numpy":
            runners[1]()
    finally:
        signal.alarm(0)
    rounds = []
    while not rounds or (len(rounds) < 9 and sum(map(sum, rounds)) < options.seconds):
        rounds.append([run()[0] for run in runners])
    return is_right, *map(statistics.median, zip(*rounds, strict=True))


def give_up(*_):
    raise TimeoutError("over the limit")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--preset", default="S", choices=["S", "M", "L", "paper"])
    parser.add_argument("--peer", default="numpy", choices=["numpy", "cupy"])
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing for each program")
    parser.add_argument("--limit", type=int, default=60, help="seconds for a program's first runs")
    options = parser.parse_intermixed_args()
    signal.signal(signal.SIGALRM, give_up)
    warnings.simplefilter("ignore")
    names = options.programs or sorted(x.stem for x in options.checkout.glob("bench_info/*.json"))
    rows, ratios = [], []
    for name in names:
        try:
            is_right, ours, peers = measure(
                Program(options.checkout, name, options.preset), options
            )
        except Exception as error:
            rows.append([name, f"{type(error).__name__}: {error}"[:60], None, None])
        else:
            ratios += [peers / ours] * is_right
            verdict = "right" if is_right else "WRONG"
            rows.append([name, verdict, f"{1000 * ours:.1f}", f"{peers / ours:.2f}"])
        print(*rows[-1], file=sys.stderr)
    mean = f"{statistics.geometric_mean(ratios):.2f}" if ratios else None
    rows.append(["geometric mean", f"{len(ratios)} of {len(names)} right", None, mean])
    print_table(["program", "result", "clsize, ms", f"times {options.peer}"], rows)
    print(host_route_note())


if __name__ == "__main__":
    main()
