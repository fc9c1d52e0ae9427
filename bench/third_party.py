"""Whole scripts that use gputools and silx, run plainly and under `clsize run`.

Needs `pip install gputools silx`. Each script prints a hash of its results, which must agree.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from statistics import mean

import numpy as np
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


SCRIPTS = {
    job.__name__: job
    for job in (
        *(gputools_once, gputools_tour, gputools_frames, silx_tour),
        *(gputools_video_loop, gputools_deconvolution_loop, silx_loop),
    )
}


def two_runs(name, with_clsize):
    """Seconds and hash of a run with an empty store and driver's cache, and of the next run."""
    prefix = ["-m", "clsize", "run"] if with_clsize else []
    command = [sys.executable, "-W", "ignore", *prefix, __file__, "--child", name]
    runs = []
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | dict.fromkeys(["CLSIZE_CACHE_DIR", "POCL_CACHE_DIR"], empty)
        for _ in range(2):
            start = time.perf_counter()
            output = subprocess.run(
                command, text=True, env=environment, capture_output=True, check=True
            ).stdout
            runs.append((time.perf_counter() - start, output.splitlines()[-1]))
    return runs


def main(names):
    rows = []
    for name in names:
        runs = {False: [], True: []}
        for with_clsize in (False, True, True, False):
            runs[with_clsize].append(two_runs(name, with_clsize))
        digests = {digest for side in runs.values() for pair in side for _, digest in pair}
        row = [name]
        for number in range(2):
            plain, ours = (mean(pair[number][0] for pair in side) for side in runs.values())
            row += [f"{plain:.1f}", f"{plain / ours:.2f}"]
        rows.append([*row, "identical" if len(digests) == 1 else "DIFFERENT"])
    print_table(("Script", "First run, s", "Speed-up", "Second run, s", "Speed-up", "Output"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        results = SCRIPTS[sys.argv[2]]()
        print(hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest())
    else:
        main(sys.argv[1:] or SCRIPTS)
