"""Steps that compute: element-wise functions, reductions, products and small linear algebra."""

import numpy as np

from . import rounding
from .drafts import ANY_KIND, NoStepError
from .rounding import COMPLEX_FUNCTION, EQUAL, EXACT, FUNCTION, Rounding
from .values import literal

_OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "floor_divide": "//",
    "remainder": "%",
    "pow": "**",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "bitwise_left_shift": "<<",
    "bitwise_right_shift": ">>",
}
_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_EXACT_UNARY = "negative positive floor ceil trunc isnan isinf isfinite logical_not bitwise_invert"
_REAL_MATHS = "log log1p log2 log10 expm1 sin cos tan tanh sinh cosh asin acos atan asinh atanh"
_OTHER_BINARY = (
    "maximum minimum logical_and logical_or logical_xor copysign nextafter hypot atan2 logaddexp"
)
_REAL = "biuf"
_TAKES_COMPLEX = ("add", "subtract", "multiply", "divide", "equal", "not_equal")
_ROUNDINGS = {
    **dict.fromkeys(("divide", "pow", "hypot", "atan2"), FUNCTION),
    **dict.fromkeys(("maximum", "minimum"), EQUAL),
    "floor_divide": rounding.FLOOR_DIVIDE,
    "logaddexp": rounding.LOGADDEXP,
}


def unary(draft):
    name = draft.favourite(f"{_EXACT_UNARY} abs square conj sign reciprocal exp sqrt", 6)
    x = draft.array()
    how = EXACT if name in _EXACT_UNARY.split() else FUNCTION
    _call(draft, name, [x], COMPLEX_FUNCTION if how is FUNCTION and "c" in draft.kinds(x) else how)


def maths(draft):
    _call(draft, draft.favourite(_REAL_MATHS), [draft.array(_REAL)], FUNCTION)


def round_off(draft):
    x = draft.array("iuf")
    draft.bind(
        f"xp.round({x}, {draft.pick([0, 0, 1, 3, -1])})", [x], rounding.ROUND, has_any_layout=True
    )


def binary(draft):
    groups = "add subtract multiply divide", *map(" ".join, (_OPERATORS, _COMPARISONS))
    name = draft.favourite(draft.pick([groups[0], *groups, _OTHER_BINARY]), 4)
    kinds = _kinds_for(draft, name)
    x = draft.array(kinds)
    operands = [x, draft.partner(x, kinds)][:: draft.pick([1, 1, -1])]
    how, symbol = _rounding_of(draft, name, operands), (_OPERATORS | _COMPARISONS).get(name)
    if symbol and draft.chance(0.6):
        draft.bind(f" {symbol} ".join(operands), operands, how)
    elif name in ("add", "multiply") and draft.chance(0.3):  # NumPy's ufunc, on either's arrays
        dtype = draft.dtype()
        how = COMPLEX_FUNCTION if np.dtype(dtype).kind == "c" else how
        draft.bind(
            f"np.{name}({', '.join(operands)}, dtype='{dtype}')", operands, how, has_any_layout=True
        )
    else:
        _call(draft, name, operands, how)


def update(draft):
    """An operator in place, which changes an array and rebinds a scalar."""
    name = draft.favourite(draft.pick(["add subtract multiply divide", " ".join(_OPERATORS)]), 4)
    kinds = _kinds_for(draft, name)
    x = draft.writable(kinds)
    y = draft.partner(x, kinds)
    draft.value(f"{x} {_OPERATORS[name]} {y}")  # NumPy stops halfway at a negative power
    draft.write(f"{x} {_OPERATORS[name]}= {y}", x, (x, y), _rounding_of(draft, name, (x, y)))


def choose(draft):
    if draft.chance(0.5):
        x = draft.array(_REAL)
        _call(draft, "clip", [x, draft.partner(x, _REAL), draft.partner(x, _REAL)], EQUAL)
    else:
        x = draft.array()
        operands = [draft.array_of(draft.value(x).shape), x, draft.partner(x)]
        draft.value(f"{x} + {operands[2]}")  # NumPy wraps a Python integer that clsize refuses
        is_converted = draft.kinds(operands[0]) != "b"
        draft.bind(f"xp.where({', '.join(operands)})", operands[1:], has_any_layout=is_converted)


def reduce(draft):
    names = "sum sum mean prod var std min max argmin argmax any all count_nonzero cumsum cumprod"
    name, x = draft.favourite(names, 5), draft.array()
    rank, terms = draft.value(x).ndim, draft.value(x).size
    options = {"axis": draft.axis(rank) if rank and draft.chance(0.7) else None}
    is_scan = name.startswith("cum")
    if rank > 1 and not (is_scan or name.startswith("arg")) and draft.chance(0.2):
        options["axis"] = tuple(draft.form.sample(range(rank), 2))
    if not is_scan and draft.chance(0.3):
        options["keepdims"] = True

    def total(values):
        return (np.cumsum if is_scan else np.sum)(values, **options)

    how = EQUAL
    if name in ("sum", "mean", "cumsum"):
        how = rounding.of_sums(lambda values: getattr(np, name)(values, **options), terms)
    elif name in ("prod", "cumprod"):
        how = rounding.of_products(total, terms)
    elif name in ("var", "std"):
        how = rounding.of_spreads(total, terms, 2 if name == "var" else 1)
    arguments = [f"{keyword}={value}" for keyword, value in options.items()]
    if name in ("sum", "prod", "cumsum") and draft.chance(0.2):
        arguments.append(f"dtype='{draft.dtype(draft.kinds(x).replace('b', 'iu'))}'")
    if name in ("var", "std") and draft.chance(0.3):
        arguments.append("ddof=1")
    call = f"xp.{name}({', '.join([x, *arguments])}"
    if name != "count_nonzero" and draft.chance(0.15):
        result = draft.value(f"{call})")
        out = draft.existing(lambda y: type(y) is np.ndarray and _are_alike(y, result))
        if out:
            return draft.write(f"{call}, out={out})", out, [x], how)
    return draft.bind(f"{call})", [x], how)


def product(draft):
    x = draft.array(least_rank=1)
    shape, columns = draft.value(x).shape, draft.extent()
    terms = shape[-1] + draft.plants_fault()
    forms = {
        "{} @ {}": draft.pick([(terms,), (terms, columns), (*shape[:-2], terms, columns)]),
        "xp.dot({}, {})": draft.pick([(terms,), (terms, columns)]),
        "xp.vecdot({}, {})": draft.pick([(terms,), (*shape[:-1], terms)]),
        "xp.outer({}, {})": (columns,),
        "xp.tensordot({}, {}, 1)": (terms, columns),
        "xp.einsum('...i,ij->j...', {}, {})": (shape[-1], columns),
    }
    form = draft.pick(["{} @ {}", *forms])
    y = draft.array_of(forms[form], draft.kinds(x) if draft.chance(0.8) else ANY_KIND)
    values = draft.value(x), draft.value(y)
    is_finite = all(np.isfinite(each).all() for each in values)
    if (
        form.startswith(("xp.dot", "xp.tensordot"))
        and min(map(np.size, values)) == 1
        and not is_finite
    ):
        raise NoStepError  # BLAS skips a product by one zero, and so loses its NaNs
    how = rounding.of_sums(eval(f"lambda a, b: {form.format('a', 'b')}", {"xp": np}), terms)
    if form == "{} @ {}" and draft.chance(0.3):
        out = draft.out(form.format(x, y))
        draft.write(f"xp.matmul({x}, {y}, out={out})", out, (x, y), how)
    else:
        draft.bind(form.format(x, y), (x, y), how, has_any_layout="einsum" in form)


def norm(draft):
    x = draft.array("fc", least_rank=1)
    axis, terms = draft.axis(draft.value(x).ndim), draft.value(x).size
    how = rounding.of_spreads(lambda values: np.sum(values, axis), terms, 1)
    draft.bind(f"xp.linalg.norm({x}, {draft.favourite('None 1', 1)}, {axis})", [x], how)


def factorise(draft):
    """On matrices of its own, which are well conditioned: elsewhere rounding decides too much."""
    name = draft.favourite("solve inv det cholesky eigvalsh svdvals pinv matrix_rank lstsq", 2)
    order, dtype = int(draft.favourite("1 2 3 4", 1)), draft.dtype("fc")
    random = np.random.default_rng(draft.data.getrandbits(32))
    stack = () if name == "lstsq" else draft.pick([(), (min(draft.batch, 6),)])
    matrices = random.uniform(-1, 1, (*stack, order, order)) + 2 * order * np.eye(order)
    if draft.plants_fault():
        matrices[(-1,) * len(stack)] = 0
    a = draft.bind(f"xp.asarray({literal(matrices.round(3).tolist())}, '{dtype}')")
    operands = [a + draft.pick(["", "", ".mT", "[..., ::-1, ::-1]"])]
    if name in ("solve", "lstsq"):
        sides = random.normal(size=draft.pick([(order,), (*stack, order, 2)])).round(3)
        operands.append(f"xp.asarray({literal(sides.tolist())}, '{dtype}')")
    call = f"xp.linalg.{name}({', '.join(operands)})" + "[0]" * (name == "lstsq")
    draft.bind(call, operands, Rounding(64, lambda *_: 1), has_any_layout=True)


def _kinds_for(draft, name):
    """NumPy orders complex numbers and clsize refuses to. Bits of floats are a fault."""
    if name.startswith("bitwise") and not draft.plants_fault():
        return "biu"
    return ANY_KIND if name in _TAKES_COMPLEX else _REAL


def _rounding_of(draft, name, operands):
    if name in ("multiply", "divide") and "c" in draft.kinds(*operands):
        return COMPLEX_FUNCTION
    return _ROUNDINGS.get(name, EXACT)


def _call(draft, name, operands, how):
    """A function of the namespace, sometimes with `out`."""
    call = f"xp.{name}({', '.join(operands)}"
    if draft.chance(0.3):
        out = draft.out(f"{call})")
        draft.write(f"{call}, out={out})", out, operands, how)
    else:
        draft.bind(f"{call})", operands, how)


def _are_alike(x, y):
    return (x.shape, x.dtype) == (y.shape, y.dtype)
