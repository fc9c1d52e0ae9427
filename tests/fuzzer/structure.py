"""Steps that make, view, index, assign and rearrange arrays. None of them rounds."""

import numpy as np

from .drafts import ANY_KIND, NoStepError
from .rounding import EQUAL, FUNCTION

_SLICES = (":", ":", "1:", ":-1", "::2", "::-1", "1::2", "-2::-2", "2:2", ":2", "-9:99")


def create(draft):
    dtype, shape, like = draft.dtype(), draft.shape(), draft.array()
    start = draft.data.randrange(-3, 9)
    options = [
        f"xp.zeros({shape}, '{dtype}')",
        f"xp.ones_like({like})",
        f"xp.full({shape}, {draft.number(_assignable(dtype))}, '{dtype}')",
        f"xp.eye({draft.extents[0]}, {draft.extents[1]}, {draft.pick([-1, 0, 2])}, '{dtype}')",
        f"xp.arange({start}, {start + 2 * draft.batch}, 2)",
        f"xp.asarray([{like}, {draft.array_of(draft.value(like).shape)}])",
    ]
    draft.bind(draft.pick(options))


def count_in_floats(draft):
    start, step = (round(draft.data.uniform(0.1, 3), 2) for _ in range(2))
    stop, dtype = start + step * draft.batch, draft.dtype("f")
    calls = f"arange({start}, {stop}, {step}", f"linspace({start}, {stop}, {draft.batch}"
    draft.bind(f"xp.{draft.pick(calls)}, dtype='{dtype}')", (), FUNCTION)


def view(draft):
    """Views, and the calls that look like them but may copy. A write often shows which."""
    x = draft.array()
    shape, rank = draft.value(x).shape, draft.value(x).ndim
    options = [
        x,
        f"{x}[{_basic_key(draft, x)}]",
        f"{x}[{_basic_key(draft, x)}]",
        f"{x}.T",
        f"{x}.transpose({draft.form.sample(range(rank), rank)})",
        f"{x}.reshape({draft.pick([-1, shape[::-1], (*shape[:1], -1), (-1, *shape[-1:])])})",
        f"{x}.{draft.pick(['ravel()', 'flatten()', 'squeeze()', 'real', 'imag', 'conj()'])}",
        f"{x}.{draft.pick(['copy()', 'diagonal()', 'diagonal(1, -1, -2)'])}",
        f"xp.{draft.pick(['asarray', 'array', 'copy', 'ascontiguousarray', 'flip', 'real'])}({x})",
        f"xp.broadcast_to({x}, {(draft.pick([1, 2]), *shape)})",
        f"xp.expand_dims({x}, {draft.axis(rank + 1)})",
    ]
    if rank:
        options += [
            f"xp.{draft.pick(['moveaxis', 'swapaxes'])}({x}, {draft.axis(rank)}, -1)",
            f"{x}.mT",
            f"xp.split({x}, [1], {draft.axis(rank)})[1]",
        ]
    _maybe_write(draft, draft.bind(draft.pick(options)))


def convert(draft):
    dtype = draft.dtype()
    x = draft.array(_assignable(dtype))
    forms = "{}.astype('{}')", "{}.astype('{}', copy=False)", "xp.asarray({}, '{}')"
    _maybe_write(draft, draft.bind(draft.pick(forms).format(x, dtype)))


def rearrange(draft):
    x = draft.array(least_rank=1)
    shape, axis = draft.value(x).shape, draft.axis(draft.value(x).ndim)
    name = draft.favourite("concatenate stack hstack vstack roll tile repeat tril triu diag", 5)
    if name in ("concatenate", "stack", "hstack", "vstack"):
        arguments = f"[{x}, {draft.array_of(shape)}]" + f", {axis}" * (name[0] in "cs")
    else:
        if name == "tile" and 0 in shape:
            raise NoStepError  # NumPy returns a view, which may be read-only
        count = draft.data.randrange(4)
        arguments = f"{x}, {count}" + f", {axis}" * (name in ("roll", "repeat"))
    _maybe_write(draft, draft.bind(f"xp.{name}({arguments})"))


def select(draft):
    x = draft.array(least_rank=1)
    key = draft.pick([_mask_key, _index_key, _index_key])(draft, x)
    _maybe_write(draft, draft.bind(f"{x}[{key}]", has_any_layout=True))


def take(draft):
    x = draft.array(least_rank=1)
    shape, axis = draft.value(x).shape, draft.pick(range(draft.value(x).ndim))
    if draft.chance(0.5):
        draft.bind(f"xp.take({x}, {_indices(draft, shape[axis], draft.shape()[-1:])}, {axis})")
    else:
        indices = _indices(draft, shape[axis], (*shape[:axis], 2, *shape[axis + 1 :]))
        draft.bind(f"xp.take_along_axis({x}, xp.asarray({indices}), {axis})", has_any_layout=True)


def assign(draft):
    x = draft.writable()
    target = draft.value(x)
    make_key = draft.pick(
        [_basic_key, _basic_key, _mask_key, _index_key][: 4 if target.ndim else 1]
    )
    key = make_key(draft, x)
    try:
        shape = draft.value(f"{x}[{key}]").shape
    except NoStepError:
        draft.write(f"{x}[{key}] = 1", x)
        raise
    operator = draft.pick(["=", "=", "=", "+=", "-="])
    value = draft.partner(x, _assignable(target.dtype), shape)
    if make_key is _mask_key and np.may_share_memory(target, draft.value(value)):
        raise NoStepError  # NumPy reads what it has just overwritten
    draft.write(f"{x}[{key}] {operator} {value}", x, (x, value))


def shift(draft):
    """An update from a view of the same array, a few elements along."""
    x = draft.writable("iufc", least_rank=1)
    lead, keys = draft.pick(["", "..., "]), draft.form.sample(["1:", ":-1", ":0:-1"], 2)
    draft.write(f"{x}[{lead}{keys[0]}] {draft.pick(['=', '+='])} {x}[{lead}{keys[1]}]", x)


def rebind(draft):
    """Of two names for a result with no axes, `+=` changes both only if it is not a scalar."""
    x = draft.existing(lambda value: not value.ndim) or draft.bind(f"{draft.array()}.ravel()[-1]")
    other = draft.bind(x)
    draft.write(f"{other} += {draft.number(draft.kinds(x))}", other)


def change_whole(draft):
    x = draft.writable(least_rank=1)
    number = draft.number(_assignable(draft.value(x).dtype))
    draft.write(
        x + draft.pick([f".fill({number})", f".real[:] = {number}", ".sort()"]), x, (), EQUAL
    )


def order(draft):
    x = draft.array(least_rank=1)
    axis = draft.axis(draft.value(x).ndim)
    options = [
        f"xp.sort({x}, {axis})",
        f"xp.argsort({x}, {axis}, stable=True)",
        f"xp.nonzero({x})[-1]",
        f"xp.diff({x}, axis={axis})",
        f"xp.unique({x}, True, True, True)[{draft.pick([1, 2, 3])}]",
    ]
    if draft.chance(0.2):
        wanted, side = draft.partner(x), draft.pick(["left", "right"])
        options = [f"xp.searchsorted(xp.sort({x}, None), {wanted}, '{side}')"]
    call = draft.pick(options)
    draft.bind(call, (), EQUAL, has_any_layout="nonzero" in call)


def _maybe_write(draft, name):
    if draft.chance(0.4) and draft.value(name).dtype.kind != "b":
        draft.write(f"{name} += {draft.data.randrange(1, 9)}", name)


def _assignable(dtype):
    """The kinds to convert from. NumPy's uint32 of a large float depends on the layout."""
    if np.dtype(dtype) == np.uint32:
        return "biu"
    return ANY_KIND if np.dtype(dtype).kind in "bc" else "biuf"


def _basic_key(draft, x):
    shape, from_end = draft.value(x).shape, draft.chance(0.25)
    count = draft.pick(range(len(shape) + 1)) if draft.chance(0.6) else len(shape)
    extents = shape[len(shape) - count :] if from_end else shape[:count]
    entries = [
        _integer(draft, n) if n and draft.chance(0.35) else draft.pick(_SLICES) for n in extents
    ]
    if draft.chance(0.15):
        entries.insert(draft.pick(range(len(entries) + 1)), "None")
    return ", ".join(["..."] * from_end + entries) or draft.pick(["...", "()"])


def _integer(draft, extent):
    """A Python integer, or a scalar that the device has computed."""
    index = extent if draft.plants_fault() else draft.data.randrange(-extent, extent)
    return f"xp.asarray([{index}]).max()" if draft.chance(0.2) else str(index)


def _indices(draft, extent, shape):
    """A list, a NumPy array or a device array, often with repeats."""
    if not extent:
        raise NoStepError
    values = np.random.default_rng(draft.data.getrandbits(32)).integers(-extent, extent, shape)
    if values.size and draft.plants_fault():
        values.flat[-1] = draft.pick([extent, -extent - 1])
    if not values.size:
        return f"xp.zeros({shape}, int)"
    return draft.pick(["{}", "np.array({})", "xp.asarray({})"]).format(values.tolist())


def _mask_key(draft, x):
    shape = draft.value(x).shape
    first = draft.pick(range(len(shape)))
    covered = shape[first : first + draft.pick([1, 1, 2, 3])]
    if draft.plants_fault():
        covered = (*covered[:-1], covered[-1] + 1)
    own = f"{x} != {draft.number('if')}"
    mask = own if covered == shape else draft.host_array(covered, "bool")
    return ":, " * first + draft.pick(["{}", "xp.asarray({})"]).format(mask)


def _index_key(draft, x):
    shape = draft.value(x).shape
    length, entries = draft.pick([0, 1, 2, 3, 7]), []
    for extent in shape[: draft.pick(range(len(shape))) + 1]:
        if draft.chance(0.35):
            entries.append(draft.pick(_SLICES))
        else:
            entries.append(_indices(draft, extent, draft.pick([(length,), (length,), (2, 1), ()])))
    return ", ".join(entries)
