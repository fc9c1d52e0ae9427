"""What each untried candidate is likely to take, given those that were timed.

A Gaussian process over the logarithm of the time, relative to the default's. It starts from the
cost model, and can learn that the model is wrong about which axis is contiguous.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clsize.tables import table_for
from clsize.tuning import figures
from clsize.tuning.space import Choice, Space

Vector = NDArray[np.float64]


class Surrogate:
    """Candidates are indices into `choices`. It avoids BLAS, whose threads disturb timings."""

    def __init__(
        self, space: Space, choices: Sequence[Choice], default: int, seconds: float
    ) -> None:
        """`seconds` is what the default was measured to take."""
        self._beliefs = beliefs = table_for(space.limits).beliefs
        sizes = np.array([space.shape_of(choice) for choice in choices], float)
        by_model, weights = _fitted(space.estimates(choices), default, seconds)
        weights *= space.layout_odds
        weights /= weights.sum()
        modelled = np.einsum("ij,j", by_model, weights)
        is_narrow = np.isin(sizes[:, 0], figures.UNROLLED_ROWS) * 1.0
        parts = np.log2([space.launches_of(choice) for choice in choices])

        self._coordinates = np.log2(sizes) / beliefs.reach
        self._trends = np.column_stack(
            [
                np.ones(len(choices)),
                beliefs.model_doubt * modelled,
                (by_model - modelled[:, None]) * np.sqrt(weights),
                beliefs.narrow * is_narrow,
                beliefs.stride * sizes**-0.5,
                beliefs.split * parts,
            ]
        )
        self.mean: Vector = beliefs.model_trust * modelled
        self._variance = (self._trends**2).sum(1) + beliefs.smooth**2 + beliefs.rough**2
        self._updates = np.empty((0, len(choices)))
        self.observe(default, 0.0)

    def observe(self, index: int, log_ratio: float) -> None:
        beliefs = self._beliefs
        distances = np.sqrt(((self._coordinates - self._coordinates[index]) ** 2).sum(1))
        covariance = beliefs.smooth**2 * (1 + distances) * np.exp(-distances)
        covariance += np.einsum("ij,j", self._trends, self._trends[index])
        covariance[index] += beliefs.rough**2
        covariance -= np.einsum("ij,i", self._updates, self._updates[:, index])
        spread = math.sqrt(max(covariance[index], 0) + beliefs.noise**2)
        update = covariance / spread
        self.mean = self.mean + update * (log_ratio - self.mean[index]) / spread
        self._variance = np.maximum(self._variance - update**2, 1e-12)
        self._updates = np.vstack([self._updates, update])

    @property
    def deviation(self) -> Vector:
        deviation: Vector = np.sqrt(self._variance)
        return deviation

    def expected_gains(self, best: float) -> Vector:
        """For each candidate, the share of the time that trying it can be expected to save."""
        deviation = self.deviation
        lead = (best - self.mean) / deviation
        # NumPy has no normal distribution function; this is within 0.0002 of it.
        below = 0.5 + 0.5 * np.tanh(0.7979 * (lead + 0.044715 * lead**3))
        density = np.exp(-0.5 * lead**2) / math.sqrt(2 * math.pi)
        gains: Vector = deviation * (lead * below + density)
        return gains


def _fitted(estimates: Vector, default: int, seconds: float) -> tuple[Vector, Vector]:
    """Each layout's logarithms of time over the default's, and how well it explains `seconds`."""
    usual = estimates[default]
    residual = np.log(seconds / usual)
    # Time beyond the estimate is partly a slower device, and partly work that no shape changes.
    unmodelled = usual * np.expm1(figures.UNMODELLED_SHARE * np.maximum(residual, 0))
    by_model = np.log((estimates + unmodelled) / (usual + unmodelled))
    # A launch that is faster than the model pays less for its strides, and has less to gain.
    headroom = np.log(usual / estimates.min(0))
    left = np.maximum(headroom + residual + figures.FASTER_THAN_MODEL, 0)
    by_model *= np.minimum(left / np.maximum(headroom, 1e-9), 1) ** (
        headroom > figures.DECISIVE_GAIN
    )
    deviation = np.where(
        residual > 0,
        figures.SLOWER_THAN_MODEL,
        figures.FASTER_THAN_MODEL + figures.STRIDE_DOUBT * headroom,
    )
    misfit = (residual / deviation) ** 2
    return by_model, np.exp((misfit.min() - misfit) / 2)
