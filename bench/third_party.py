"""Whole scripts that use gputools, silx and pyFAI, run plainly and under `clsize run`.

Needs `pip install gputools silx pyFAI`. Each script prints a checksum of its results, and those
of all its runs must agree. The first run has an empty store and an empty driver's cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import zlib
from statistics import mean

import numpy as np
from mixed_programs import gputools_mix, silx_mix
from timing import print_table

IMAGE = (2003, 1999)
FRAME = (1080, 1920)


def picture(shape):
    return np.random.default_rng(0).random(shape, np.float32)


def gputools_once():
    import gputools

    yield gputools.gaussian_filter(picture(IMAGE), sigma=2)


def gputools_tour():
    import gputools
    from gputools.convolve import convolve, median_filter

    image, volume = picture((1031, 521)), picture((67, 131, 127))
    yield median_filter(image, 3)
    yield gputools.max_filter(image, 5)
    yield convolve(image, picture((3, 3)))
    yield gputools.scale(volume, 1.5)
    yield gputools.denoise.bilateral2(image, 2, 1.0)
    yield gputools.uniform_filter(volume, 3)
    yield gputools.shift(volume, (1.5, 0.5, 2.0))
    yield gputools.perlin2((1031, 521), units=(1.0, 1.0), repeat=(10.0, 10.0))


def gputools_frames():
    import gputools

    frame = gputools.OCLArray.from_array(picture((1031, 4099)))
    weights = gputools.OCLArray.from_array(np.float32([0.25, 0.5, 0.25]))
    for _ in range(40):
        frame = gputools.convolve_sep2(frame, weights, weights)
    yield frame.get()


def silx_tour():
    from silx.opencl import convolution, image, linalg, medfilt, statistics

    data = picture(IMAGE)
    blur = convolution.Convolution(data.shape, np.float32([0.25, 0.5, 0.25]))
    for _ in range(10):
        data = blur(data)
    yield data
    algebra = linalg.LinAlg(data.shape)
    yield algebra.gradient(data, return_to_host=True)
    yield image.ImageProcessing(template=data).normalize(data, 0.0, 10.0)
    yield np.float64(tuple(statistics.Statistics(template=data).process(data)))
    yield medfilt.medfilt2d(data[:203, :199].copy(), 3)


def gputools_video_loop():
    import gputools

    frames, window = picture((4, *FRAME)), picture((5, 5))
    for number in range(100):
        frame = gputools.OCLArray.from_array(frames[number % 4])
        frame = gputools.convolve(
            gputools.gaussian_filter(frame, sigma=2), gputools.OCLArray.from_array(window)
        )
        result = gputools.max_filter(frame, 3).get()
    yield result


def gputools_deconvolution_loop():
    """Richardson and Lucy's iteration."""
    import gputools

    blurred, spread = picture(FRAME) + 1, picture((7, 7)) / 25
    data, psf, mirrored = map(
        gputools.OCLArray.from_array, (blurred, spread, spread[::-1, ::-1].copy())
    )
    estimate = data.copy()
    for _ in range(100):
        estimate = estimate * gputools.convolve(data / gputools.convolve(estimate, psf), mirrored)
        estimate.finish()
    yield estimate.get()


def silx_loop():
    from silx.opencl import convolution, linalg

    frames = picture((4, *FRAME))
    blur = convolution.Convolution(FRAME, np.float32([1, 4, 6, 4, 1]) / 16)
    sharpen = convolution.Convolution(FRAME, picture((5, 5)))
    algebra = linalg.LinAlg(FRAME)
    for number in range(200):
        result = algebra.gradient(sharpen(blur(frames[number % 4])), return_to_host=True)
    yield result


MIXED = gputools_mix, silx_mix
SCRIPTS = {
    job.__name__: job
    for job in (
        *MIXED,
        *(gputools_once, gputools_tour, gputools_frames, silx_tour),
        *(gputools_video_loop, gputools_deconvolution_loop, silx_loop),
    )
}


def let_the_wheel_build():
    """The PoCL wheel builds nothing on a CPU that it does not know, until clsize has seen it."""
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    unknown = [device for device in devices if device.version.endswith("-generic")]
    if unknown and "clsize" not in sys.modules:
        import clsize

        clsize.create_queue(unknown[0])
        clsize.uninstall()  # With that queue gone, PyOpenCL is as it was.


def run_here(name, length):
    let_the_wheel_build()
    if "gputools" in name:
        vars(np).setdefault("float", float)  # One of its dependencies needs NumPy 1.23.
    script, checksum = SCRIPTS[name], 0
    for result in script(length) if script in MIXED else script():
        checksum = zlib.crc32(np.ascontiguousarray(result), checksum)
    print(checksum)


def successive_runs(name, with_clsize, settings):
    """The seconds and the checksum of each."""
    prefix = ["-m", "clsize", "run"] if with_clsize else []
    command = [sys.executable, "-W", "ignore", *prefix, __file__, "--here", name]
    command += ["--length", str(settings.length)]
    runs = []
    with tempfile.TemporaryDirectory() as empty:
        caches = dict.fromkeys(["CLSIZE_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"], empty)
        # Plain PyOpenCL learns nothing after its first run, so its second stands for later ones.
        for _ in range(settings.runs if with_clsize else min(settings.runs, 2)):
            start = time.perf_counter()
            output = subprocess.run(
                command, text=True, env=os.environ | caches, capture_output=True, check=True
            ).stdout
            runs.append((time.perf_counter() - start, output.splitlines()[-1]))
    return runs + runs[-1:] * (settings.runs - len(runs))


def measure(name, settings):
    runs = {False: [], True: []}
    for repeat in range(settings.repeats):
        for with_clsize in (False, True) if repeat % 2 == 0 else (True, False):
            runs[with_clsize].append(successive_runs(name, with_clsize, settings))
    row = [name]
    for number in range(settings.runs):
        plain, ours = (mean(each[number][0] for each in side) for side in runs.values())
        row += [f"{plain:.1f}", f"{plain / ours:.2f}"]
    checksums = {checksum for side in runs.values() for each in side for _, checksum in each}
    return [*row, "identical" if len(checksums) == 1 else "DIFFERENT"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="SCRIPT", help=", ".join(SCRIPTS))
    parser.add_argument("--length", type=float, default=1, help="scales the mixed programs")
    parser.add_argument("--runs", type=int, default=3, help="in a row, sharing their caches")
    parser.add_argument("--repeats", type=int, default=2, help="of those; times are means")
    parser.add_argument("--here", action="store_true", help="only run one script, untimed")
    settings = parser.parse_args()
    if settings.here:
        return run_here(settings.names[0], settings.length)
    columns = [each for n in range(settings.runs) for each in (f"Run {n + 1}, s", "Speed-up")]
    rows = [measure(name, settings) for name in settings.names or SCRIPTS]
    print_table(("Script", *columns, "Output"), rows)


if __name__ == "__main__":
    main()
