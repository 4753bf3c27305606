"""How a compiled file says a primitive in NumPy's own words, and so needs no support code.

Each function takes a call on arrays of known ranks, and gives a template, or "" if none is short.
In a template of several statements, `_` is the result.
"""

from string import ascii_letters

from ..support.equations import label_axes
from . import shapes
from .container_types import PATH, is_basic
from .type_rules import Call, axes_given, shape_given, size_given
from .types import Is


def times(call: Call) -> str:
    if any(x.rank for x in call.args):
        return "np.where(_0 == 0, 0, _0 * _1)"
    is_numpys = call.args[0].is_(Is.NUMPY)
    return "_0 * (_1 if _0 else 0)" if is_numpys else "np.multiply(_0, _1 if _0 else 0)"


def masked_matmul(call: Call) -> str:
    match call.constant("slot"), call.args[0].rank, call.args[1].rank:
        case 1, _, 1:
            again = "np.where(_1 == 0, 0, _0) @ _1"
        case 1, 1, 2:
            again = "np.where(_1 == 0, 0, _0[:, None] * _1).sum(0)"
        case 1, _, _:
            again = "np.where(~np.isfinite(_0) @ (_1 != 0), _, np.nan_to_num(_0) @ _1)"
        case _, _, 1:
            again = "np.where(_0 == 0, 0, _0 * _1).sum(-1)"
        case _:
            again = "np.where((_0 != 0) @ ~np.isfinite(_1), _, _0 @ np.nan_to_num(_1))"
    return f"_ = _0 @ _1\nif np.isnan(_).any(): _ = {again}"


def einsum(call: Call) -> str:
    operands, place = call["operands"].items or (), call.op.places["operands"]
    if not (call["subscripts"].constant and operands and all(x.is_(Is.NUMERIC) for x in operands)):
        return ""
    return f"np.einsum(_0, *_{place}{', optimize=True' * (len(operands) > 1)})"


def _usual_equation(call: Call) -> str:
    """One on which NumPy's einsum gives a new array of the shape that is asked for, if any."""
    operands, wanted = call["operands"].inner, shapes.exact_sizes(shape_given(call["shape"]))
    sizes = [x.sizes for x in operands if x.sizes is not None]
    if not einsum(call) or wanted is None or not 1 < len(sizes) == len(operands):
        return ""
    equation = call.constant("subscripts")
    try:
        terms, output = label_axes(equation, tuple(map(len, sizes)), len(wanted))
    except ValueError:  # a mistake is reported where it runs
        return ""
    found = {pair for both in zip(terms, sizes, strict=True) for pair in zip(*both, strict=True)}
    for label, size in zip(output, wanted, strict=True):
        if output.count(label) > 1 or size is None or {y for x, y in found if x == label} != {size}:
            return ""
    spare = [x for x in ascii_letters if x not in equation]  # for the axes of an ellipsis
    words = ["".join(x if isinstance(x, str) else spare[x] for x in y) for y in (*terms, output)]
    return repr(f"{','.join(words[:-1])}->{words[-1]}")


def einsum_onto(call: Call) -> str:
    equation = _usual_equation(call)
    return equation and einsum(call).replace("_0", equation)


def masked_einsum(call: Call) -> str:
    if not (equation := _usual_equation(call)) or len(call["operands"].inner) != 2:
        return ""
    slot = call.constant("slot")
    order = -1 if slot else 1
    reached = ", ".join([f"_3[{slot}] != 0", f"~np.isfinite(_3[{1 - slot}])"][::order])
    finite = ", ".join([f"_3[{slot}]", f"np.nan_to_num(_3[{1 - slot}])"][::order])
    again = f"np.where(np.einsum({equation}, {reached}), _, np.einsum({equation}, {finite}))"
    return f"_ = {einsum_onto(call)}\nif np.isnan(_).any(): _ = {again}"


def cross_product(call: Call) -> str:
    are_of_three = all(x.sizes and shapes.as_number(x.sizes[-1]) == 3 for x in call.args)
    return "np.cross(_0, _1)" * are_of_three


def on_diagonal(call: Call) -> str:
    is_matrix = len(call.args[0].items or ()) == 2
    is_upright = (call.constant("axis1"), call.constant("axis2")) == (0, 1)
    return "np.eye(*_0, k=_1, dtype=bool)" * (is_matrix and is_upright)


def split_like(call: Call) -> str:
    template = "np.split(_0, np.cumsum([*map(np.shape, _1)], 0)[:-1, _2], _2)"
    return template * (type(call.constant("axis")) is int)


def unpadded(call: Call) -> str:
    width, rank = call.constant("pad_width"), len(call.args[0].items or ())
    is_one = rank and type(width) is int and width > 0
    return f"np.s_[{', '.join([f'{width}:-{width}'] * rank)}]" if is_one else ""


def floating_dtype(call: Call) -> str:
    places = "".join(f"_{i}, " for i in range(len(call.args)))
    return f"np.result_type({places}1.0)" * all(x.is_(Is.NUMERIC) for x in call.args)


def require_floats(call: Call) -> str:
    error = "TypeError('an array of integers would round what is assigned; make it float')"
    return f"if _1.dtype.kind not in 'fc':\n    raise {error}" * call.args[1].is_(Is.ARRAY)


def opposite(call: Call) -> str:
    return "-_0" * (call.args[0].is_python and call.args[0].is_integer)


def scatter_add(call: Call) -> str:
    values, index = call.args[:2]
    step = "_[_1] = _0" if is_basic(index) else "np.add.at(_, _1, _0)"
    return f"_ = np.zeros(_2, _0.dtype)\n{step}" * (values.is_floating and index.keys != PATH)


def euclidean_norm(call: Call) -> str:
    """`hypot` is slow, but has no squares that could leave the range of floats."""
    if not (call.args[0].is_floating and call.args[0].rank):
        return ""
    more = ", keepdims=_2" * (call.constant("keepdims") is not False)
    axis = ", axis=_1" * (not call["axis"].is_(Is.NONE))
    return (
        f"_ = np.sqrt(np.sum(_0**2{axis}{more}))\n"
        "if not np.all((_ > np.finfo(_0.dtype).tiny ** 0.25) & (_ < np.inf)):\n"
        f"    _ = np.hypot.reduce(_0, axis=_1{more}, initial=0)"
    )


def triangular_solve(call: Call) -> str:
    if not (call.args[0].is_floating and all(x.rank in (1, 2) for x in call.args[:2])):
        return ""
    trans = ", trans=_2" * (call.constant("trans") not in (0, "N"))
    unit = ", unit_diagonal=_4" * (call.constant("unit_diagonal") is not False)
    return f"solve_triangular(_0, _1{trans}, lower=_3{unit}, check_finite=False)"


def differences(call: Call) -> str:
    """Those of `np.diff`, and of its backward."""
    n, axes, sizes = call.constant("n"), axes_given(call), call.args[0].sizes
    if type(n) is not int or not (axes and sizes and -len(sizes) <= axes[0] < len(sizes)):
        return ""
    axis, length = axes[0] % len(sizes), size_given(call["length"])
    options = f", {n}" * (n != 1) + f", axis={axis}" * (axis < len(sizes) - 1)
    if call.constant("lagging") is False and length and length == shapes.trimmed(sizes[axis], n):
        return f"np.diff(_0{options})"
    if call.constant("lagging") is True and length and sizes[axis] == shapes.trimmed(length, n):
        widths = [(n, n) if i == axis else (0, 0) for i in range(len(sizes))]
        return f"np.diff(np.pad(_0, {widths if sizes[1:] else n}){options})[{':, ' * axis}:_3]"
    return ""


def diagonal_places(call: Call) -> str:
    rows, columns = map(size_given, call.args[:2])
    size = "_0" if rows and rows == columns else "min(_0, _1)"
    return f"np.diag_indices({size})" if call.constant("offset") == 0 else ""


def _is_reduced(call: Call) -> list[bool]:
    """For each axis of a shape, if that is known."""
    rank, axes = len(shapes.exact_sizes(shape_given(call.args[0])) or ()), axes_given(call)
    if call["axis"].is_(Is.NONE):
        return [True] * rank
    is_valid = axes and all(-rank <= x < rank for x in axes)
    return [i in axes or i - rank in axes for i in range(rank)] if axes and is_valid else []


def reduced_shape(call: Call) -> str:
    gone, keeps = _is_reduced(call), call.constant("keepdims")
    sizes = ("1, " * (keeps is True) if x else f"_0[{i}], " for i, x in enumerate(gone))
    return f"({''.join(sizes)})" if gone and type(keeps) is bool else ""


def reduced_size(call: Call) -> str:
    return " * ".join(f"_0[{i}]" for i, is_gone in enumerate(_is_reduced(call)) if is_gone)
