"""Jobs of other kinds than the examples, for array_jobs.py. Nothing may be tuned to them.

They are plain NumPy code. JAX cannot run those that assign to slices.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Example(NamedTuple):
    job: Callable
    make_inputs: Callable
    COUNT: int


def shallow_water(xp, height, u, v):
    """A stencil: ten steps of the shallow water equations on a staggered grid, between walls."""
    height, u, v = height.copy(), u.copy(), v.copy()
    for _ in range(10):
        u[:, 1:-1] -= 0.098 * (height[:, 1:] - height[:, :-1]) + 0.001 * u[:, 1:-1]
        v[1:-1] -= 0.098 * (height[1:] - height[:-1]) + 0.001 * v[1:-1]
        across, down = xp.zeros_like(u), xp.zeros_like(v)
        across[:, 1:-1] = u[:, 1:-1] * xp.where(u[:, 1:-1] > 0, height[:, :-1], height[:, 1:])
        down[1:-1] = v[1:-1] * xp.where(v[1:-1] > 0, height[:-1], height[1:])
        height -= 0.01 * (across[:, 1:] - across[:, :-1] + down[1:] - down[:-1])
    return height


def basin(count, rng):
    n = int(count**0.5)
    return 1 + 0.1 * rng.random((n, n)), np.zeros((n, n + 1)), np.zeros((n + 1, n))


def charged_particles(xp, place, velocity):
    """Particles: twenty steps of Boris's method in a magnetic dipole."""
    axis = xp.asarray([0, 0, 1], dtype=place.dtype)
    for _ in range(20):
        distance = xp.sqrt(xp.sum(place * place, axis=1, keepdims=True))
        field = (3 * place * place[:, 2:] / distance**2 - axis) / distance**3
        turn = 0.025 * field
        scaled = 2 * turn / (1 + xp.sum(turn * turn, axis=1, keepdims=True))
        velocity = velocity + xp.cross(velocity + xp.cross(velocity, turn), scaled)
        place = place + 0.05 * velocity
    return place


def belt(count, rng):
    return np.float32(rng.uniform(1, 2, (count, 3))), np.float32(rng.normal(0, 0.1, (count, 3)))


def cart_poles(xp, state, forces):
    """Control: roll a cart and pole out under sampled forces, and weigh those by their costs."""
    x, speed, angle, spin = (state[k] + xp.zeros_like(forces[0]) for k in range(4))
    cost = xp.zeros_like(x)
    for force in forces:
        sine, cosine = xp.sin(angle), xp.cos(angle)
        push = (xp.clip(force, -10, 10) + 0.05 * spin**2 * sine) / 1.1
        turn = (9.8 * sine - cosine * push) / (0.5 * (4 / 3 - 0.1 * cosine**2 / 1.1))
        x, speed = x + 0.02 * speed, speed + 0.02 * (push - 0.05 * turn * cosine / 1.1)
        angle, spin = angle + 0.02 * spin, spin + 0.02 * turn
        cost = cost + x**2 + 10 * angle**2 + 0.001 * force**2
    weights = xp.exp((cost.min() - cost) / 10)
    return (forces * weights).sum(axis=1) / weights.sum()


def sampled_forces(count, rng):
    return np.float32([0, 0, 0.2, 0]), np.float32(rng.normal(0, 4, (30, count)))


def evaporation(xp, kelvin, pressure, humidity, wind, radiation):
    """A long float64 formula: Penman and Monteith's, with Goff and Gratch's vapour pressure."""
    ratio = 373.16 / kelvin
    saturated = 101.3246 * xp.exp(
        2.302585
        * (
            -7.90298 * (ratio - 1)
            + 5.02808 * xp.log10(ratio)
            - 1.3816e-7 * (xp.exp(26.1205 * (1 - 1 / ratio)) - 1)
            + 8.1328e-3 * (xp.exp(-8.03945 * (ratio - 1)) - 1)
        )
    )
    vapour, celsius = humidity * saturated, kelvin - 273.15
    latent = 2500.8 + celsius * (-2.36 + celsius * (0.0016 - 0.00006 * celsius))
    density = pressure / (0.28705 * kelvin / (1 - 0.378 * vapour / pressure))
    slope, constant = 4098 * saturated / (celsius + 237.3) ** 2, 1.013 * pressure / (0.622 * latent)
    net = 0.77 * radiation - 5.67e-8 * (kelvin * kelvin) ** 2 * (0.34 - 0.14 * xp.sqrt(vapour))
    conductance = xp.maximum(wind, 0.5) / 208
    flux = slope * net + 1013 * density * (saturated - vapour) * conductance
    return xp.where(flux > 0, flux / (slope + constant * (1 + 70 * conductance)) / latent, 0)


def weather(count, rng):
    bounds = (260, 310), (80, 103), (0.1, 1), (0, 12), (0, 900)
    return tuple(rng.uniform(*each, count) for each in bounds)


def two_streams(xp, depth, albedo, ground):
    """A column solver: the fluxes through scattering layers, by adding them up and then down."""
    passed = xp.exp(-depth)
    reflected, passed = 0.5 * albedo * (1 - passed), passed + 0.5 * albedo * (1 - passed)
    layers = len(depth)
    below = xp.empty((layers + 1, *ground.shape))
    below[layers] = ground
    for k in reversed(range(layers)):
        below[k] = reflected[k] + passed[k] ** 2 * below[k + 1] / (1 - reflected[k] * below[k + 1])
    down = xp.ones_like(below)
    for k in range(layers):
        down[k + 1] = down[k] * passed[k] / (1 - reflected[k] * below[k + 1])
    return down * (1 - below)


def atmosphere(count, rng):
    shape = 50, count // 50
    return rng.uniform(0, 0.1, shape), rng.random(shape), rng.random(shape[1])


def option_prices(xp, strike, volatility):
    """A lattice: American puts on a binomial tree of 48 steps, whose rows get shorter."""
    steps = 48
    jump = volatility * steps**-0.5
    rise = (xp.exp(0.05 / steps + jump) - 1) / (xp.exp(2 * jump) - 1)
    prices = 100 * xp.exp(jump * xp.arange(-steps, steps + 1, 2)[:, None])
    values = xp.maximum(strike - prices, 0)
    for _ in range(steps):
        prices = prices[1:] * xp.exp(-jump)
        held = (rise * values[1:] + (1 - rise) * values[:-1]) * (1 - 0.05 / steps)
        values = xp.maximum(held, strike - prices)
    return values[0]


def contracts(count, rng):
    return rng.uniform(80, 120, count), rng.uniform(0.1, 0.5, count)


_EXAMPLES = [
    Example(shallow_water, basin, 1_000_000),
    Example(charged_particles, belt, 200_000),
    Example(cart_poles, sampled_forces, 100_000),
    Example(evaporation, weather, 1_000_000),
    Example(two_streams, atmosphere, 1_000_000),
    Example(option_prices, contracts, 20_000),
]
HELD_OUT = {each.job.__name__: each for each in _EXAMPLES}
