"""Two programs in which no one kernel dominates. bench/third_party.py times them.

Each takes 15 to 25 s under plain PyOpenCL on two cores at a `length` of 1. clsize was tuned with
`gputools_mix`. `silx_mix` is only measured.
"""

import numpy as np


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def gputools_mix(length):
    """Cleans up frames and small volumes, with twelve calls to each."""
    import gputools
    from gputools.convolve import convolve, median_filter

    frames, volume = noise((2, 1080, 1920)), noise((128, 128, 128))
    window, cube, taps = noise((5, 5), 1) / 12, noise((3, 3, 3), 2) / 13, noise(7, 3) / 3
    for number in range(max(round(16 * length), 1)):
        frame = median_filter(frames[number % 2], 3)
        smooth = gputools.gaussian_filter(frame, sigma=2)
        yield gputools.max_filter(smooth, 5) - gputools.min_filter(smooth, 5)
        yield gputools.uniform_filter(convolve(frame, window), 7)
        yield gputools.denoise.bilateral2(frame[:480, :640].copy(), 2, 1.0)
        yield gputools.convolve_sep3(volume, taps, taps, taps)
        yield gputools.max_filter(convolve(volume, cube), 3)
        yield gputools.scale(volume, 0.5)
        yield gputools.fftshift(frame)


def silx_mix(length):
    """Corrects a detector's frames with pyFAI, and filters them and a volume with silx."""
    from pyFAI.opencl.preproc import OCL_Preproc
    from silx.opencl.convolution import Convolution
    from silx.opencl.image import ImageProcessing
    from silx.opencl.linalg import LinAlg

    shape, volume = (1043, 981), noise((64, 128, 128))
    frames = (noise((2, *shape)) * 4000).astype(np.uint16)
    algebra = LinAlg(shape)
    shared = {"ctx": algebra.ctx}
    correct = OCL_Preproc(image=frames[0], dark=noise(shape, 1), flat=noise(shape, 2) + 1, **shared)
    images = ImageProcessing(template=frames[0], **shared)
    blur, sharpen = (Convolution(shape, noise(size, 3), **shared) for size in (9, (5, 5)))
    blur_3d, edges_3d = (
        Convolution(volume.shape, noise(size, 4), **shared) for size in (5, (3, 3, 3))
    )
    for number in range(max(round(130 * length), 1)):
        frame = correct.process(frames[number % 2])
        yield images.normalize(frames[number % 2], 0.0, 1.0)
        slopes = algebra.gradient(sharpen(blur(frame)), return_to_host=True)
        yield algebra.divergence(slopes, return_to_host=True)
        yield edges_3d(blur_3d(volume))
