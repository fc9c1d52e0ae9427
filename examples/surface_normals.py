"""Surface normals of a depth scan: the direction in which each neighbourhood is thinnest."""

import numpy as np
from comparison import compare

COUNT = 50_000


def job(xp, points, neighbours):
    patches = points[neighbours]
    centred = patches - xp.mean(patches, axis=1, keepdims=True)
    normals = xp.linalg.eigh(centred.mT @ centred)[1][..., 0]
    return xp.where(normals[:, 2:] < 0, -normals, normals)  # all face the scanner


def make_inputs(count, rng):
    """A rippled surface, and a window of 4 x 4 of its points for each normal."""
    side = int(np.ceil(count**0.5)) + 3
    x, y = np.indices((side, side))
    points = np.stack([x, y, rng.normal(4 * np.sin(x / 9) * np.cos(y / 7), 0.01)], -1)
    windows = np.lib.stride_tricks.sliding_window_view(x * side + y, (4, 4))
    return np.float32(points.reshape(-1, 3)), windows.reshape(-1, 16)[:count]


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
