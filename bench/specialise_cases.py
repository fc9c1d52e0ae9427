"""The launches of bench/specialise.py: those of third-party functions, and textbook kernels.

A workload calls a library's public function, and each distinct kernel that it launches becomes a
case, with the source, options, range and data that it had. Needs `pip install gputools silx pyFAI`.

The last bit of the CRC-32 of a workload's name puts it in the tuning half or the held-out half.
"""

import os
import zlib
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

LEAST_ITEMS = 2**14
"""Smaller launches, such as clearing a histogram, take only the time of a launch."""


class Sizes(NamedTuple):
    image: tuple[int, int]
    volume: tuple[int, int, int]
    detector: tuple[int, int]
    matrix: int


CPU_SIZES = Sizes((1080, 1920), (128, 128, 128), (1043, 981), 512)
GPU_SIZES = Sizes((4320, 7680), (256, 256, 512), (2167, 2070), 2048)


class Memory(NamedTuple):
    """What a buffer or an image held before the launch."""

    contents: np.ndarray
    image: tuple | None = None
    """The channel order, the channel type and the shape."""


class Case(NamedTuple):
    name: str
    source: str
    options: str
    kernel: str
    size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    arguments: tuple
    """A buffer that was passed twice is the same `Memory` twice."""


def is_held_out(workload):
    return bool(zlib.crc32(workload.encode()) & 1)


def noise(shape, dtype=np.float32, top=256):
    random = np.random.default_rng(0)
    if dtype == np.float32:
        return random.random(shape, dtype)
    return random.integers(0, top, shape, dtype)


def textbook_workloads(sizes):
    (h, w), (nz, ny, nx), m = sizes.image, sizes.volume, sizes.matrix
    n, f, b = h * w, np.float32, np.uint8
    # The range, then the arguments. A tuple is the length and type of a buffer.
    launches = {
        "saxpy": ((n,), (n, f), (n, f), 0.5, n),
        "fir": ((n,), (n, f), (n, f), (9, f), 9, n),
        "box_blur": ((w, h), (n, f), (n, f), w, h, 2),
        "sobel": ((w, h), (n, f), (n, f), w, h),
        "convolve": ((w, h), (n, f), (n, f), (25, f), 5, w, h),
        "heat": ((w, h), (n, f), (n, f), 0.2, w, h),
        "laplace_3d": ((nx, ny, nz), *[(nx * ny * nz, f)] * 2, nx, ny, nz),
        "life": ((w, h), (n, b), (n, b, 2), w, h),
        "transpose": ((w, h), (n, f), (n, f), w, h),
        "matmul": ((m, m), *[(m * m, f)] * 3, m, m, m),
        "matmul_in_place": ((m, m), *[(m * m, f)] * 3, m),
        "grey": ((w, h), (n, b), (3 * n, b), w, h, 3),
        "erode": ((w, h), (n, b), (n, b), w, h, 2),
        "max_pool": ((w // 2, h // 2), (n // 4, f), (n, f), w, h, 2),
        "strided_add": ((h, w), *[(n, f)] * 3, h, w, w, 1),
        "add_bias": ((n,), (n, f), (w, f), w, n),
        "flat_gradient": ((n,), (n, f), (n, f), w, h),
        "nearest_centre": ((n // 4,), (n // 4, np.int32), (n, f), (32, f), n // 4, 8, 4),
        "mandelbrot": ((w, h), (n, np.int32), w, h, 32),
        "resize": ((w, h), (n, f), (n // 4, f), w, h, w // 2, h // 2),
    }
    source = Path(__file__).with_name("specialise_kernels.cl").read_text()

    def argument(recipe):
        if isinstance(recipe, tuple):
            return Memory(noise(*recipe).view(np.uint8))
        return np.float32(recipe) if isinstance(recipe, float) else np.int32(recipe)

    def workload(name, size, *recipes):
        return lambda: [Case(name, source, "", name, size, None, tuple(map(argument, recipes)))]

    return {f"textbook.{name}": workload(name, *launch) for name, launch in launches.items()}


def gputools_workloads(sizes):
    def workload(call, shape, dtype=np.float32):
        def run():
            os.environ.setdefault("gputools_use_gpu", "0")
            vars(np).setdefault("float", float)  # One of its dependencies needs NumPy 1.23.
            import gputools

            call(gputools, noise(shape, dtype))

        return run

    def convolve(g, data, width):
        from gputools.convolve import convolve

        convolve(data, noise((width,) * data.ndim))

    def ranks(g, name, *arguments):
        from importlib import import_module

        getattr(import_module("gputools.convolve"), name)(*arguments)

    image, volume, taps = sizes.image, sizes.volume, noise(7)
    calls = {
        "gaussian_filter": (lambda g, x: g.gaussian_filter(x, sigma=2), image),
        "convolve_sep3": (lambda g, x: g.convolve_sep3(x, taps, taps, taps), volume),
        "convolve_1d": (lambda g, x: convolve(g, x, 9), prod(image)),
        "convolve_2d": (lambda g, x: convolve(g, x, 5), image),
        "convolve_3d": (lambda g, x: convolve(g, x, 3), volume),
        "max_filter": (lambda g, x: g.max_filter(x, 5), image),
        "min_filter_uint16": (lambda g, x: g.min_filter(x, 7), image, np.uint16),
        "uniform_filter_3d": (lambda g, x: g.uniform_filter(x, 3), volume),
        "median_filter": (lambda g, x: ranks(g, "median_filter", x, 3), image),
        "rank_downscale": (lambda g, x: ranks(g, "rank_downscale", x, 2), image),
        "bilateral2": (lambda g, x: g.denoise.bilateral2(x, 2, 1.0), image),
        "bilateral3": (lambda g, x: g.denoise.bilateral3(x, 1, 1.0), volume),
        "nlm2": (lambda g, x: g.denoise.nlm2(x, 1.0, 2, 1), image),
        "scale": (lambda g, x: g.scale(x, 1.25), volume),
        "rotate": (lambda g, x: g.rotate(x, angle=0.3), volume),
        "perlin2": (lambda g, x: g.perlin2(x.shape[::-1], units=(1.0, 1.0)), image),
        "fftshift": (lambda g, x: g.fftshift(x), image),
    }
    return {f"gputools.{name}": workload(*call) for name, call in calls.items()}


def silx_workloads(sizes, context):
    def convolution(shape, taps):
        from silx.opencl.convolution import Convolution

        options = {"dont_use_textures": True}
        Convolution(shape, noise(taps), ctx=context, extra_options=options)(noise(shape))

    def algebra(method, *leading):
        from silx.opencl.linalg import LinAlg

        getattr(LinAlg(sizes.image, ctx=context), method)(noise((*leading, *sizes.image)))

    def image(method, dtype):
        from silx.opencl.image import ImageProcessing

        data = noise(sizes.image, dtype)
        getattr(ImageProcessing(template=data, ctx=context), method)(data)

    calls = {
        "convolution_separable": lambda: convolution(sizes.image, 7),
        "convolution_2d": lambda: convolution(sizes.image, (5, 5)),
        "convolution_separable_3d": lambda: convolution(sizes.volume, 5),
        "convolution_3d": lambda: convolution(sizes.volume, (3, 3, 3)),
        "gradient": lambda: algebra("gradient"),
        "divergence": lambda: algebra("divergence", 2),
        "to_float": lambda: image("to_float", np.uint16),
        "normalize": lambda: image("normalize", np.float32),
    }
    return {f"silx.{name}": call for name, call in calls.items()}


def pyfai_workloads(sizes, context):
    def preprocess(dtype, **settings):
        from pyFAI.opencl.preproc import OCL_Preproc

        frame, dark = noise(sizes.detector, dtype), noise(sizes.detector)
        OCL_Preproc(image=frame, dark=dark, flat=dark + 1, ctx=context, **settings).process(frame)

    def integrate(algorithm):
        from pyFAI.detectors import Detector
        from pyFAI.integrator.azimuthal import AzimuthalIntegrator

        detector = Detector(1e-4, 1e-4, max_shape=sizes.detector)
        geometry = AzimuthalIntegrator(0.1, 0.05, 0.05, detector=detector, wavelength=1e-10)
        frame = noise(sizes.detector, np.int32)
        platform = context.devices[0].platform
        target = (
            cl.get_platforms().index(platform),
            platform.get_devices().index(context.devices[0]),
        )
        geometry.integrate2d(frame, 500, 72, method=("no", algorithm, "opencl", target))

    calls = {
        "preproc": lambda: preprocess(np.uint16),
        "preproc_split": lambda: preprocess(np.int32, split_result=True),
        "integrate2d_lut": lambda: integrate("lut"),
    }
    return {f"pyfai.{name}": call for name, call in calls.items()}


def workloads(sizes, context):
    """By name, functions that return a workload's cases."""

    def recorded(run):
        def cases():
            with recording() as found:
                run()
            # A program that PyOpenCL took from its cache does not tell its source.
            assert all(case.source for case in found.values()), "set PYOPENCL_NO_CACHE=1"
            return list(found.values())

        return cases

    libraries = gputools_workloads(sizes)
    libraries |= silx_workloads(sizes, context) | pyfai_workloads(sizes, context)
    return {name: recorded(run) for name, run in libraries.items()} | textbook_workloads(sizes)


@contextmanager
def recording():
    """Gives the first launch of each kernel, by name, apart from those that use local memory."""
    found, launch = {}, cl.Kernel.__call__

    def record(kernel, queue, size, local_size, *arguments, **settings):
        name = kernel.function_name
        is_wanted = (
            name not in found
            and prod(size) >= LEAST_ITEMS
            and all(isinstance(each, cl.MemoryObjectHolder | np.generic) for each in arguments)
            and not kernel.get_work_group_info(
                cl.kernel_work_group_info.LOCAL_MEM_SIZE, queue.device
            )
            > 16  # NVIDIA reports a few bytes for every kernel.
        )
        if is_wanted:
            program, memory = kernel.program, {}
            found[name] = Case(
                name,
                program.get_info(cl.program_info.SOURCE),
                program.get_build_info(queue.device, cl.program_build_info.OPTIONS),
                name,
                tuple(map(int, size)),
                None if local_size is None else tuple(map(int, local_size)),
                tuple(_saved(queue, each, memory) for each in arguments),
            )
        return launch(kernel, queue, size, local_size, *arguments, **settings)

    cl.Kernel.__call__ = record
    try:
        yield found
    finally:
        cl.Kernel.__call__ = launch


def _saved(queue, argument, memory):
    if isinstance(argument, np.generic):
        return argument
    if argument.int_ptr not in memory:
        image = None
        if isinstance(argument, cl.Image):
            image = (argument.format.channel_order, argument.format.channel_data_type)
            image += (argument.shape,)
        memory[argument.int_ptr] = Memory(contents_of(queue, argument), image)
    return memory[argument.int_ptr]


def contents_of(queue, memory):
    """The bytes of a buffer or an image."""
    if isinstance(memory, cl.Image):
        contents = np.empty(prod(memory.shape) * memory.format.itemsize, np.uint8)
        origin = (0,) * len(memory.shape)
        cl.enqueue_copy(queue, contents, memory, origin=origin, region=memory.shape)
    else:
        contents = np.empty(memory.size, np.uint8)
        cl.enqueue_copy(queue, contents, memory)
    return contents


def live_arguments(context, case):
    """The case's arguments, in fresh memory."""
    flags, made = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, {}
    for each in case.arguments:
        if isinstance(each, Memory) and each.image and id(each) not in made:
            *layout, shape = each.image
            made[id(each)] = cl.create_image(
                context, flags, cl.ImageFormat(*layout), shape, hostbuf=each.contents
            )
        elif isinstance(each, Memory) and id(each) not in made:
            made[id(each)] = cl.Buffer(context, flags, hostbuf=each.contents)
    return [made.get(id(each), each) for each in case.arguments]
