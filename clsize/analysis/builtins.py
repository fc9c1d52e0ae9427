"""What each built-in function can tell about a launch. A name that is not here is not trusted."""

import re

from clsize.model import Observes

GROUP_QUERIES = frozenset(
    {
        *("get_local_id", "get_local_size", "get_group_id", "get_num_groups"),
        *("get_local_linear_id", "get_enqueued_local_size"),
    }
)
RANGE_QUERIES = frozenset({"get_global_size", "get_global_offset", "get_global_linear_id"})
BARRIERS = frozenset({"barrier", "work_group_barrier"})
COLLECTIVE = re.compile(r"work_group_|sub_group|wait_group_events")
"""Part of the name of each function that a group or sub-group calls together, vendors' too."""

_MATH = (
    "a?(cos|sin|tan)(h|pi)?|atan2(pi)?|cbrt|ceil|copysign|erfc?|exp(2|10|m1)?|fabs|fdim|floor|fma"
    "|fmax|fmin|fmod|fract|frexp|hypot|ilogb|ldexp|lgamma(_r)?|log(2|10|1p|b)?|mad|maxmag|minmag"
    "|modf|nan|nextafter|pow[nr]?|remainder|remquo|rint|rootn|round|r?sqrt|sincos|tgamma|trunc"
)
_ROUNDING = "(_rt[enpz])?"
_WIDTH = "(2|3|4|8|16)?"
_HARMLESS = re.compile(
    "|".join(
        (
            "get_global_id|get_work_dim|printf|prefetch|shuffle2?",
            _MATH,
            "(half|native)_(cos|divide|exp(2|10)?|log(2|10)?|powr|recip|r?sqrt|sin|tan)",
            "abs(_diff)?|(add|sub|mad)_sat|r?hadd|c[lt]z|(mad|mul)(_hi|24)|rotate|upsample",
            "popcount|bit_reverse|bitfield_(insert|extract_(un)?signed)",
            "clamp|degrees|max|min|mix|radians|(smooth)?step|sign",
            "cross|dot(_acc_sat)?(_4x8packed_[us]{2}_u?int)?|(fast_)?(distance|length|normalize)",
            "is((not)?equal|(greater|less)(equal)?|lessgreater|finite|inf|nan|normal)",
            "is(un)?ordered|signbit|any|all|(bit)?select",
            f"convert_(u?(char|short|int|long)|half|float|double){_WIDTH}(_sat)?{_ROUNDING}",
            f"v(load|store)(a?_half)?{_WIDTH}{_ROUNDING}",
            "(read_|write_)?mem_fence|atomic_work_item_fence|to_global|to_private|get_fence",
            "atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)|atomic_init",
            "atomic_(store|load|exchange|compare_exchange_(strong|weak)|flag_(test_and_set|clear)"
            "|fetch_(add|sub|or|xor|and|min|max))(_explicit)?",
            "(read|write)_image(f|i|ui|h)|get_image_(width|height|depth|dim|array_size)",
            "get_image_(channel_(data_type|order)|num_(samples|mip_levels))",
            # Compiler intrinsics can read anything, apart from these.
            f"__builtin_({_MATH}|inf|huge_val)f?|__builtin_(popcount|c[lt]z)l{{0,2}}",
            "__builtin_(expect|assume|prefetch|unreachable|bswap(16|32|64))",
        )
    )
)
_RESERVED = re.compile(
    r"_.*|(cl|CL|CLK|M|FLT|DBL|HALF)_.*|(size|ptrdiff|u?intptr)_t"
    r"|(as_)?u?(char|short|int|long|half|float|double)\d*"
)
APPROXIMATION = re.compile(
    "(__builtin_)?(a?(cos|sin|tan)(h|pi|2|2pi)?|cbrt|erfc?|exp(2|10|m1)?|hypot|[lt]gamma(_r)?"
    "|log(2|10|1p)?|pow[nr]?|rootn|rsqrt|sincos|distance|length|normalize)f?|(half|native|fast)_.*"
)
"""The functions whose last bits are the driver's to choose."""


def observed_by(name: str) -> Observes | None:
    """What the built-in function of this name can tell; None if it is not a known one."""
    if _HARMLESS.fullmatch(name):
        return Observes.GLOBAL_IDS
    if name in RANGE_QUERIES:
        return Observes.RANGE
    if name in GROUP_QUERIES:
        return Observes.GROUPS
    return Observes.COOPERATION if name in BARRIERS or COLLECTIVE.search(name) else None


def is_reserved(name: str) -> bool:
    """Whether a driver's headers may use this name."""
    return bool(_RESERVED.fullmatch(name)) or observed_by(name) is not None


def is_standard(name: str) -> bool:
    """Whether a program's own function of this name could stand in for a built-in."""
    return name in BARRIERS or observed_by(name) not in (None, Observes.COOPERATION)
