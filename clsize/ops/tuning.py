"""The one place where a queue's profile, and so its tuned numbers, is looked up."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pyopencl as cl

from clsize.compute.targets import Target, built_in_entries, target_of
from clsize.device.bounded import BoundedDict
from clsize.device.description import quirks_of
from clsize.model import Quirk
from clsize.ops.profiles import Profile, Tuning, default_profile
from clsize.tuning.knobs import stored_knobs

_FIRST_WITH_FORWARD_PROGRESS = 7  # Volta's compute capability
_REMEMBERED_CALLS = 512


class Memory:
    """A queue's profile and what has been planned by it, which go when the queue does."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.plans: BoundedDict[Hashable, Any] = BoundedDict(_REMEMBERED_CALLS)
        self.replays: BoundedDict[Hashable, Any] = BoundedDict(_REMEMBERED_CALLS)


def memory_of(target: Target) -> Memory:
    memory: Memory | None = target.ops_memory
    if memory is None:
        memory = target.ops_memory = Memory(_device_profile(target))
    return memory


def profile_of(queue: cl.CommandQueue) -> Profile:
    return memory_of(target_of(queue)).profile


def use_profile(queue: cl.CommandQueue, profile: Profile | None) -> None:
    """Drop this queue object's plans, linalg's too, and plan by `profile` or the device's own."""
    target_of(queue).ops_memory = None if profile is None else Memory(profile)


def is_tunable(target: Target) -> bool:
    """llvmpipe runs work-items in vector lanes as a GPU does, and silently ends a work-item's
    loops after 65,535 turns, so it keeps to settings that are known to be right."""
    return Quirk.ENDS_LONG_LOOPS not in quirks_of(target.device)


def _device_profile(target: Target) -> Profile:
    device = target.device
    recent = target.is_nvidia and device.compute_capability_major_nv >= _FIRST_WITH_FORWARD_PROGRESS
    limits = target.limits
    if not is_tunable(target):
        profile = default_profile(replace(limits, device_type="gpu"))
        narrow = Tuning(group_size=32, vector_bytes=4, unroll=4)
        return replace(profile, map=narrow, reduce=narrow, scan=narrow)
    profile = default_profile(limits, target.vector_bytes)
    entries = built_in_entries(target)
    tunings: dict[str, Any] = {
        family: getattr(profile, family)._replace(
            **stored_knobs(entries, f"ops.{family}", "any", Tuning._fields)
        )
        for family in ("map", "reduce", "scan")
    }
    return replace(
        profile,
        **tunings,
        cache_bytes=min(device.global_mem_cache_size or profile.cache_bytes, profile.cache_bytes),
        shuffles=recent,
        chains=recent,
    )
