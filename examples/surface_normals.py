"""Surface normals of a point cloud: the direction in which each neighbourhood is thinnest."""

import time

import numpy as np
from scipy.spatial import KDTree

from clsize import linalg

POINTS, NEIGHBOURS, CHECKED = 200_000, 16, 5_000


def torus(rng):
    """Noisy points on a torus, and the true normal at each."""
    around, over = rng.uniform(0, 2 * np.pi, (2, POINTS))
    outward = np.stack([np.cos(around), np.sin(around), np.zeros(POINTS)], 1)
    normals = outward * np.cos(over)[:, None] + np.outer(np.sin(over), [0, 0, 1])
    points = 3 * outward + normals * rng.normal(1, 1e-3, (POINTS, 1))
    return points.astype(np.float32), normals


def estimate_normals(patches, la):
    centred = patches - patches.mean(1, keepdims=True)
    return la.eigh(la.matmul(centred.mT, centred)).eigenvectors[..., 0]


def degrees_between(a, b):
    """Of lines, as a normal's sign is arbitrary."""
    return np.degrees(np.arcsin(np.linalg.norm(np.cross(a, b), axis=1).clip(0, 1)))


def main():
    points, true_normals = torus(np.random.default_rng(0))
    patches = points[KDTree(points).query(points, NEIGHBOURS)[1]]

    began = time.perf_counter()
    normals = estimate_normals(patches, linalg)
    print(f"{POINTS:,} normals: {time.perf_counter() - began:.1f} s, with builds")
    print(f"median error: {np.median(degrees_between(normals, true_normals)):.2f} degrees")

    expected = estimate_normals(patches[:CHECKED].astype(np.float64), np.linalg)
    np.testing.assert_allclose(degrees_between(normals[:CHECKED], expected), 0, atol=0.01)
    print("agrees with NumPy")


if __name__ == "__main__":
    main()
