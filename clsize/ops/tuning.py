"""The one place where a queue's profile, and so its tuned numbers, is looked up."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import pyopencl as cl

from clsize.model import Limits
from clsize.ops.profiles import Profile, default_profile
from clsize.runtime.targets import Target, target_of

_FIRST_WITH_FORWARD_PROGRESS = 7  # Volta's compute capability


def profile_of(target: Target) -> Profile:
    profile: Profile | None = target.ops_profile
    if profile is None:
        profile = _device_profile(
            target.device, target.limits, target.vector_bytes, target.is_nvidia
        )
        target.ops_profile = profile
    return profile


def use_profile(queue: cl.CommandQueue, profile: Profile | None) -> None:
    """Plan by `profile` on this queue object. None has the device's own looked up again."""
    target_of(queue).ops_profile = profile


@lru_cache(64)
def _device_profile(device: cl.Device, limits: Limits, vector_bytes: int, nvidia: bool) -> Profile:
    recent = nvidia and device.compute_capability_major_nv >= _FIRST_WITH_FORWARD_PROGRESS
    profile = default_profile(limits, vector_bytes)
    return replace(
        profile,
        cache_bytes=min(device.global_mem_cache_size or profile.cache_bytes, profile.cache_bytes),
        shuffles=recent,
        chains=recent,
    )
