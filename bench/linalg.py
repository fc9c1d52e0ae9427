"""clsize.linalg beside NumPy and CLBlast on a CPU, or PyTorch and the memory floor on a GPU.

python bench/linalg.py                      the main operations at every size
python bench/linalg.py solve inv -n 3 32    some of them
python bench/linalg.py matmul -t float64 complex64 -n $(seq 2 256) --csv results.csv
"""

import argparse
import csv
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from linalg_cases import CASES, distinct_inputs
from linalg_clblast import batched_gemm
from timing import interleaved, print_table

import clsize

MAIN_OPERATIONS = ["matmul", "cholesky", "solve", "inv", "eigh", "svd", "eig", "expm"]
SIZES = [*range(2, 17), 32, 33, 48, 64, 99, 128, 200, 255]
TYPES = ["float32", "float64", "complex64", "complex128"]
PART = 16
CHECKED_FLOATS = 1 << 14


def peer(make_call, count, wait, patience):
    """A peer as (call, wait), and the factor by which its time must be scaled.

    One that would need over `patience` seconds runs on a part of the batch.
    """
    part = make_call(max(count // PART, 1))
    for _ in range(2):
        start = time.perf_counter()
        part()
        wait()
    if (time.perf_counter() - start) * PART > patience:
        return (part, wait), count / max(count // PART, 1)
    return (make_call(count), wait), 1


def check(case, inputs, result):
    """Checks the end of the batch, and returns the bytes that had to be read and written."""
    results = result if isinstance(result, tuple) else (result,)
    count, n = len(inputs[0]), inputs[0].shape[-1]
    ends = [x[max(0, count - 1 - CHECKED_FLOATS // n**2) :] for x in (*inputs, *results)]
    ends = [(x.get() if isinstance(x, cl_array.Array) else x) for x in ends]
    ends = [x.astype(np.promote_types(x.dtype, np.float64)) for x in ends]
    error = case.error(*ends).max()
    if not error < 30 * n * np.finfo(inputs[0].dtype).eps:
        raise SystemExit(f"wrong result: the error is {error:.1e} at n = {n}")
    return sum(x.nbytes for x in (*inputs, *results))


def without_waiting(case, *inputs, **options):
    if case.has_status:
        return case.ours(*inputs, return_status=True, **options)[0]
    return case.ours(*inputs, **options)


def compared(times, scales, name, unit):
    if name not in times:
        return [None, None]
    seconds = times[name] * scales[name]
    mark = "" if scales[name] == 1 else "*"
    ratio = seconds / times["clsize"]
    return [f"{seconds / unit:.0f}{mark}", f"{ratio:.{2 if ratio < 10 else 0}f}"]


def on_cpu(queue, name, distinct, count, options):
    """NumPy arrays in and out, for NumPy and clsize alike."""
    case = CASES[name]
    inputs = [np.resize(x, (count, *x.shape[1:])) for x in distinct]
    ours = partial(without_waiting, case, *inputs, queue=queue)
    check(case, inputs, ours())
    contenders, scales = {"clsize": ours}, {}
    contenders["numpy"], scales["numpy"] = peer(
        lambda part: partial(case.numpy, *(x[:part] for x in inputs)),
        *(count, lambda: None, options.patience),
    )
    if name == "matmul" and options.clblast and inputs[0].dtype == np.float32:
        a, b = (cl_array.to_device(queue, x) for x in inputs)
        c = cl_array.zeros_like(a)
        if batched_gemm(queue, a, b, c):
            # It pads each matrix to a whole tile, so tiny ones get a shorter batch still.
            few = min(count, 1 << 16)
            contenders["clblast"], scale = peer(
                lambda part: batched_gemm(queue, a[:part], b[:part], c[:part]),
                *(few, queue.finish, options.patience),
            )
            scales["clblast"] = scale * count / few
            check(case, [x[:1] for x in inputs], c[:1])
    times = interleaved(contenders, rounds=options.rounds, seconds=options.seconds)
    peers = (compared(times, scales, peer, 1e-3) for peer in ("numpy", "clblast"))
    return [f"{times['clsize'] * 1e3:.1f}", *(cell for pair in peers for cell in pair)]


def repeated(queue, matrices, count):
    """`np.resize` on the device, which spares a long sweep most of its time."""
    array = cl_array.empty(queue, (count, *matrices.shape[1:]), matrices.dtype)
    array[: len(matrices)].set(matrices)
    filled = matrices.nbytes
    while filled < array.nbytes:
        more = min(filled, array.nbytes - filled)
        cl.enqueue_copy(queue, array.data, array.data, byte_count=more, dst_offset=filled)
        filled += more
    return array


def on_gpu(queue, name, distinct, count, options, torch, bandwidth):
    """Device arrays in and out, with calls queued back to back.

    "raising" is the default form of the call, which waits to see whether a matrix failed.
    """
    case = CASES[name]
    arrays = [repeated(queue, x, count) for x in distinct]
    ours = partial(without_waiting, case, *arrays)
    floor = check(case, arrays, ours()) / bandwidth
    contenders, scales = {"clsize": (ours, queue.finish)}, {}
    if case.has_status:
        contenders["raising"] = partial(case.ours, *arrays)
    if torch is not None and options.torch:
        places = torch.arange(count, device="cuda") % len(distinct[0])
        tensors = [torch.from_numpy(x).cuda()[places] for x in distinct]
        contenders["torch"], scales["torch"] = peer(
            lambda part: partial(case.torch, torch, *(x[:part] for x in tensors)),
            *(count, torch.cuda.synchronize, options.patience),
        )
    times = interleaved(contenders, rounds=options.rounds, seconds=options.seconds)
    ours = times["clsize"]
    return [
        *(f"{ours * 1e6:.0f}", f"{floor * 1e6:.0f}", f"{ours / floor:.2f}"),
        *compared(times, scales, "torch", 1e-6),
        f"{times['raising'] * 1e6:.0f}" if case.has_status else None,
    ]


def copy_bandwidth(queue):
    """Bytes read and written a second, by the driver's copy of 1 GB."""
    nbytes = min(1 << 30, queue.device.max_mem_alloc_size)
    source, target = (cl_array.empty(queue, nbytes, np.uint8) for _ in range(2))
    clsize.ops.fill(source, 1)
    copy = partial(cl.enqueue_copy, queue, target.data, source.data)
    return 2 * nbytes / interleaved({"copy": (copy, queue.finish)})["copy"]


def load_torch():
    try:
        import torch
    except ImportError:
        return None
    torch.backends.cuda.matmul.allow_tf32 = False
    return torch if torch.cuda.is_available() else None


def append_row(path, header, row):
    is_new = not path.exists()
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, row] if is_new else [row])


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("operations", nargs="*", help=f"of {', '.join(CASES)}")
    parser.add_argument("-n", dest="sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("-t", dest="types", nargs="+", choices=TYPES, default=TYPES[:1])
    parser.add_argument("--floats", type=int, default=1 << 24, help="entries in a stack")
    parser.add_argument("--patience", type=float, default=0.3, help="seconds for a peer's call")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.6, help="to spend on a row")
    parser.add_argument("--csv", type=Path, help="a file to which each row is added")
    parser.add_argument("--no-torch", dest="torch", action="store_false")
    parser.add_argument("--no-clblast", dest="clblast", action="store_false")
    options = parser.parse_args()
    if unknown := set(options.operations) - set(CASES):
        parser.error(f"unknown operations: {', '.join(sorted(unknown))}")
    return options


def main():
    options = parse_options()
    queue = clsize.create_queue()
    print(f"{queue.device.name}, {queue.device.max_compute_units} compute units\n")
    header = ["operation", "type", "n"]
    if queue.device.type & cl.device_type.CPU:
        header += ["clsize ms", "NumPy ms", "speed-up", "CLBlast ms", "speed-up on CLBlast"]
        measure = on_cpu
    else:
        bandwidth = copy_bandwidth(queue)
        print(f"copy: {bandwidth / 1e9:,.0f} GB/s\n")
        header += ["clsize µs", "floor µs", "floors", "PyTorch µs", "speed-up", "raising µs"]
        measure = partial(on_gpu, torch=load_torch(), bandwidth=bandwidth)
    for name in options.operations or MAIN_OPERATIONS:
        rows = []
        for dtype, n in product(options.types, options.sizes):
            count = max(options.floats // n**2, 1)
            distinct = distinct_inputs(CASES[name], count, n, dtype)
            rows.append([name, dtype, n, *measure(queue, name, distinct, count, options)])
            if options.csv:
                append_row(options.csv, header, rows[-1])
        print_table(header, rows)
    print(f"* timed on a part of the batch, 1/{PART} or less, and scaled")


if __name__ == "__main__":
    main()
