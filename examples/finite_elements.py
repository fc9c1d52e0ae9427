"""The forces on the corners of each tetrahedron in a deformed neo-Hookean solid."""

import numpy as np
from comparison import compare

COUNT, SHEAR_MODULUS, LAME_MODULUS = 100_000, 1.0, 4.0


def job(xp, rest_nodes, nodes, elements):
    def edges(positions):
        corners = positions[elements]
        return (corners[:, 1:, :] - corners[:, :1, :]).mT

    rest = edges(rest_nodes)
    volumes, to_reference = xp.abs(xp.linalg.det(rest)) / 6, xp.linalg.inv(rest)
    deformation = edges(nodes) @ to_reference
    inverse = xp.linalg.inv(deformation).mT
    log_volume_ratio = xp.log(xp.linalg.det(deformation))[:, None, None]
    stress = SHEAR_MODULUS * (deformation - inverse) + LAME_MODULUS * log_volume_ratio * inverse
    forces = -volumes[:, None, None] * (stress @ to_reference.mT)
    return xp.concat([-xp.sum(forces, axis=-1, keepdims=True), forces], axis=-1)


def make_inputs(count, rng):
    """A corner of each cell of a jittered grid, twisted about its third axis."""
    side = int(np.ceil(count ** (1 / 3))) + 1
    numbers = np.arange(side**3).reshape(side, side, side)
    elements = numbers[:-1, :-1, :-1].reshape(-1, 1)[:count] + np.array([0, 1, side, side**2])
    rest = np.indices(numbers.shape).reshape(3, -1).T + rng.uniform(-0.1, 0.1, (side**3, 3))
    twisted = (rest[:, 0] + 1j * rest[:, 1]) * np.exp(0.3j * rest[:, 2] / side)
    nodes = np.stack([twisted.real, twisted.imag, 1.1 * rest[:, 2]], 1)
    return np.float32(rest), np.float32(nodes), elements


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
