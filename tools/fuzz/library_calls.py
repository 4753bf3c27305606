"""Random calls of every library function that the compiler reads, from its real signature."""

import importlib
import inspect
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

import numpy as np

from vjpgen.frontend import rewrites
from vjpgen.frontend.library import rule_for
from vjpgen.frontend.spelling import Origin

_HOMES = (
    *("numpy", "numpy.linalg", "numpy.fft", "math", "scipy.special", "scipy.linalg"),
    *("scipy.spatial.distance", "scipy.fft", "scipy.signal", "scipy.stats"),
)
HEADER = "".join(f"import {home}\n" for home in _HOMES) + "import builtins, operator\n"
NAMESPACE: dict[str, Any] = {}
exec(HEADER, NAMESPACE)  # noqa: S102

# In an argument's text, @ stands for an array, and # for a number with a gradient.
_AXES = ["0", "-1", "1", "None", "(0, 1)", "-2"]
_FLAGS = ["True", "False"]
_COUNTS = ["0", "1", "2", "3", "-1"]
_SHAPES = ["(3, 3)", "-1", "(-1, 1)", "3", "(2, 3, 3)", "()"]
_CHOICES = {
    "axis axisa axisb axisc axis1 axis2 source destination start": _AXES,
    "axes": ["None", "(0, 1)", "(1, 0)", "(-1,)", "1", "(2, 0, 1)"],
    "dtype": ["None", "float", "numpy.float32", "int"],
    "out": ["None", "OUT"],
    "where": ["True", "numpy.array([True, False, True])", "numpy.eye(3) == 0"],
    "order": ["'C'", "'F'", "'K'", "'A'", "None"],
    "casting": ["'same_kind'", "'unsafe'", "'no'"],
    "like device signature": ["None"],
    "k n offset decimals kth shift num ndmin ndmax d obj window_shape edge_order": _COUNTS,
    "ddof correction ndigits workers trans tol": ["0", "1", "2"],
    "shape newshape new_shape s": _SHAPES,
    "reps repeats pad_width indices_or_sections": ["1", "2", "3", "(1, 2)", "[2, 0, 1]", "[2, 1]"],
    "indices": ["1", "[0, 0, 2]", "[[0, -1]]", "[4, -7]", "numpy.array([True, False])", "()"],
    "initial left right nan posinf neginf constant_values default period base": ["0", "0.75", "#"],
    "rcond rtol": ["None", "1e-9"],
    "ord": ["None", "1", "2", "3", "numpy.inf", "-numpy.inf", "'fro'", "'nuc'", "0", "#"],
    "mode": [
        *map(
            repr,
            [
                "full",
                "same",
                "valid",
                "wrap",
                "clip",
                "edge",
                "reflect",
                "constant",
                "r",
                "complete",
            ],
        )
    ],
    "norm": ["None", "'ortho'", "'forward'"],
    "kind": ["None", "'stable'", "'introselect'"],
    "method": ["'auto'", "'direct'", "'fft'"],
    "metric": ["'euclidean'", "'sqeuclidean'", "'cityblock'"],
    "assume_a": ["None", "'pos'", "'gen'", "'sym'"],
    "UPLO": ["'L'", "'U'"],
    "indexing": ["'xy'", "'ij'"],
    "force": ["'no'", "'tomatrix'", "'tovector'"],
    "key": ["None", "abs", "lambda v: -v"],
    "condition": ["numpy.array([True, False, True])", "@ > 1", "@"],
    "condlist": ["[@ > 1, @ < 2]"],
    "arrays tup choicelist": [
        "[@, @]",
        "(@, @)",
        "@",
        "[@]",
        "[@ for _ in range(len(str(#)) * 0 + 2)]",
    ],
    "iterable": ["@", "[#, 0.5, #]", "list(@)", "[@, @]", "(v for v in @)"],
    "c_and_lower": ["(@, True)", "(@, False)"],
    "l_and_u": ["(1, 1)", "(2, 0)"],
    "subscripts": ["'ij,jk'", "'i,i'", "'...i,j->j'", "'ij,k->'"],
    "weights b prepend append mean a_min a_max min max cov loc scale": ["@", "@", "1.5"],
}
_TEXTS = {name: texts for names, texts in _CHOICES.items() for name in names.split()}
# Where the library gives no signature, or one that hides the names.
_WRITTEN = {
    "builtins.max builtins.min": "iterable, /, *, key=0, default=0",
    "math.log": "x, base=0, /",
    "math.hypot": "x, y, /",
    "numpy.where": "condition, x, y, /",
    "numpy.einsum": "subscripts, a, c, /, *, out=0, optimize=0, dtype=0, order=0",
    "numpy.pad": "array, pad_width, mode=0, *, constant_values=0",
    "numpy.float32 numpy.float64": "x, /",
    "numpy.linspace": "begin, stop, /, num=0, endpoint=0, retstep=0, dtype=0, axis=0",
    "numpy.add.reduce numpy.logaddexp.reduce": "array, /, axis=0, dtype=0, out=0, keepdims=0, "
    "initial=0, where=0",
    "numpy.add.outer numpy.subtract.outer numpy.multiply.outer": "x, y, /, *, dtype=0, out=0",
    "numpy.ndarray.reshape": "self, shape, /, *, order=0, copy=0",
    "numpy.ndarray.transpose": "self, axes=0, /",
    "numpy.ndarray.item": "self, k=0, /",
}
_SIGNATURES = {name: text for names, text in _WRITTEN.items() for name in names.split()}
_UFUNC = "/, out=0, *, where=0, casting=0, order=0, dtype=0, subok=0"
# One gives None, and the other leaves a triangle undefined.
_AS_PHRASES = {"numpy.fill_diagonal", "scipy.linalg.cho_factor"}
_PHRASES = (
    "scipy.linalg.cho_solve(scipy.linalg.cho_factor(@), @)",
    *(f"@ {symbol} @" for symbol in ("+", "-", "*", "/", "**", "%")),
    *("numpy.dot(@, @)", "operator.matmul(@, @)", "numpy.asarray(@).flat[1::2]", "sum(@, #)"),
    *("max(@, @)", "min(@, @)", "max(@, 0)", "min(0.5, @)", "max(#, @, @)", "float(#) * @"),
    *("math.exp(#) * @", "numpy.r_[@, 1.0, @]", "numpy.c_[@, @]", "numpy.r_[#:3:4j]"),
    *("numpy.mgrid[0:#:3j]", "numpy.ogrid[#:3]", "numpy.arange(#, 4)", "numpy.r_['0,2', @, @]"),
    *(f"numpy.add.at(y := numpy.ones((3, 3)), {x}, @) or y" for x in ("[0, 0, 2]", "1", "(0, 1)")),
    "numpy.add.at(y := @ * 1.0, [0, 0], @) or y",
    *(f"numpy.fill_diagonal(y := @ * 1.0, @{x}) or y" for x in ("", ", True")),
    *(f"numpy.copyto(y := @ * 1.0, @{x}) or y" for x in ("", ", where=[True, False, True]")),
)


@dataclass(frozen=True)
class Call:
    """`text` reads the arrays `x`, which has the gradient, and `data`, and the `options`."""

    target: str
    text: str
    data: int
    options: tuple[str, ...]

    @property
    def source(self) -> str:
        names = ["x", *(f"d{i}" for i in range(self.data))]
        names += [f"o{i}" for i in range(len(self.options))]
        return f"def function({', '.join(names)}):\n    return {self.text}\n"


def _resolved(name: str) -> Any:
    root, _, rest = name.partition(".")
    return operator.attrgetter(rest)(NAMESPACE[root])


@cache
def targets() -> list[str]:
    """Every function and method that a gradient can pass through, and some phrases."""
    found = {x if "." in x else f"builtins.{x}" for x in (*rewrites.BY_NAME, *rewrites.MOVING)}
    for home in _HOMES:
        for name, value in vars(importlib.import_module(home)).items():
            members = ["pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "pmf", "logpmf", "entropy"]
            dotted = [f"{name}.{x}" for x in members] if home == "scipy.stats" else [name]
            if callable(value):
                found.update(f"{home}.{x}" for x in dotted if rule_for(Origin(home, x)))
    methods = (x for x in dir(np.ndarray) if f"numpy.{x}" in found or x in rewrites.METHODS)
    found.update([f"numpy.ndarray.{x}" for x in methods if callable(getattr(np.ndarray, x))])
    found -= {f"numpy.ndarray.{x}" for x in ("sort", "partition", "resize")}  # they give None
    return [*sorted(found - _AS_PHRASES), "builtins.sum", "builtins.round", *_PHRASES]


def _signature(target: str) -> inspect.Signature:
    function, text = _resolved(target), _SIGNATURES.get(target)
    owner = getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        gufunc = "/, out=0, *, axis=0, keepdims=0, dtype=0"
        inputs = "".join(f"x{i}, " for i in range(function.nin))
        text = inputs + (gufunc if function.signature else _UFUNC)
        if target.startswith("scipy."):  # SciPy's own ufuncs corrupt memory under a mask
            text = text.replace("where=0, ", "")
    elif hasattr(owner, "shapes"):
        shapes = "".join(f"shape{i}, " for i in range(getattr(owner, "numargs", 0)))
        text = f"x, {shapes}/, loc=0" + ", scale=0" * hasattr(owner, "pdf")
    elif target.startswith("numpy.ndarray.") and not text:
        own = function.__name__ in rewrites.METHODS
        function = function if own else getattr(np, function.__name__)
    try:
        return inspect.signature(eval(f"lambda {text}: 0") if text else function)
    except ValueError:  # older versions of NumPy give fewer
        return inspect.signature(lambda x, /: 0)


def _choices(target: str, parameter: inspect.Parameter, place: int) -> Sequence[str]:
    name, is_required = parameter.name, parameter.default is parameter.empty
    if parameter.kind is parameter.VAR_POSITIONAL:
        return ["@", "@, @"] if place == 0 else ["@", "0.5"]
    if target.startswith(("builtins.", "math.")) and name == "start":
        return ["2", "#"]
    if name == "out" and isinstance(_resolved(target), np.ufunc):
        return ["OUT"]
    if name in _TEXTS and not (is_required and name in ("b", "s")):
        return _TEXTS[name]
    return ["@"] if is_required else _FLAGS


def _arguments(target: str, rng: Random) -> list[str]:
    parameters = [x for x in _signature(target).parameters.values() if x.kind != x.VAR_KEYWORD]
    optional = [x for x in parameters if x.default is not x.empty or x.kind is x.VAR_POSITIONAL]
    given = {x.name for x in rng.sample(optional, min(len(optional), rng.choice([0, 1, 1, 2, 3])))}
    if "where" in given and isinstance(_resolved(target), np.ufunc):
        given.add("out")  # or the other entries are whatever memory held
    texts, by_place = list[str](), rng.random() < 0.5
    last = max((i for i, x in enumerate(parameters) if x.name in given), default=0)
    for place, parameter in enumerate(parameters):
        named = parameter.kind is parameter.KEYWORD_ONLY or (
            parameter.kind is parameter.POSITIONAL_OR_KEYWORD and place > 0 and not by_place
        )
        text = rng.choice(_choices(target, parameter, place))
        if parameter in optional and parameter.name not in given and place > 0:
            if named or place > last or parameter.kind is parameter.VAR_POSITIONAL:
                continue
            if isinstance(parameter.default, int | str | None) and not _SIGNATURES.get(target):
                text = repr(parameter.default) if parameter.name != "out" else "None"
        texts.append(f"{parameter.name}=" * named + text)
    return texts


def draw_call(target: str, rng: Random) -> Call:
    options, text = list[str](), target
    if target not in _PHRASES:
        texts = _arguments(target, rng)
        for i, given in enumerate(texts):
            name, _, value = given.partition("=") if "=" in given.split("(")[0] else ("", "", given)
            if not set(value) & set("@#:") and value not in ("OUT", "abs") and rng.random() < 0.3:
                texts[i] = f"{name}=" * bool(name) + f"o{len(options)}"
                options.append(value)
        if target.startswith("numpy.ndarray."):
            text = f"numpy.asarray({texts.pop(0)}).{target.rpartition('.')[2]}"
        text = f"{text}({', '.join(texts)})"
    # NumPy's cumulative functions crash on an `out` without axes.
    shape = rng.choice(["1" if "cum" in target else "()", "3", "(3, 3)", "(2, 3)"])
    text = text.replace("OUT", f"numpy.ones({shape}, {rng.choice(['float', 'numpy.float32'])})")
    first, *rest = text.replace("#", "(0.7 + numpy.sum(x) / 9)").split("@")
    chosen, data = rng.randrange(max(len(rest) + ("#" in text), 1)), 0
    for i, tail in enumerate(rest):
        if i == chosen or rng.random() < 0.15:
            first += "x" + tail
        else:  # as an item, a list is not converted on its way in
            first += rng.choice([f"d{data}", f"[d{data}, 0][len(numpy.shape(x)) * 0]"]) + tail
            data += 1
    return Call(target, first, data, tuple(options))


def _entries(rng: np.random.Generator, shape: tuple[int, ...], style: str) -> Any:
    x = rng.uniform(0.1, 0.9, shape)
    if style == "definite" and len(shape) > 1 and shape[-1] == shape[-2]:
        return x + np.swapaxes(x, -1, -2) + 4 * np.eye(shape[-1])
    if style == "rising" and shape:
        return np.cumsum(x + 0.6, -1)
    if style == "simplex" and shape:
        return x / np.sum(x, 0)
    if style == "ties":
        return rng.integers(-1, 3, shape) * 1.0
    if style == "extreme":
        return rng.choice([-128.0, 0.0, 1.0, 20.0, 127.0], shape)
    if style == "nan":
        return np.where(rng.random(shape) < 0.4, np.nan, x)
    return x * {"signed": 3 * rng.choice([-1, 1], shape), "unit": 1}.get(style, 5)


def draw_arguments(call: Call, rng: Random) -> list[Any]:
    numbers = np.random.default_rng(rng.getrandbits(32))
    shapes = [(), (3,), (3,), (3, 3), (3, 3), (2, 3), (2, 3, 3), (3, 1), (1,), (4, 2)]
    styles = ["signed", "signed", "unit", "positive", "definite", "rising", "ties", "simplex"]
    shape, style = rng.choice(shapes), rng.choice(styles)
    x = _entries(numbers, shape, style if rng.random() < 0.97 else "nan")
    found = [np.asarray(x, rng.choice([*["float64"] * 5, "float32", "float32", "float16"]))]
    for _ in range(call.data):
        own = rng.choice([style, rng.choice([*styles, "extreme", "nan"])])
        data = np.asarray(_entries(numbers, rng.choice([shape, rng.choice(shapes)]), own))
        kinds = [
            "float64",
            "float64",
            "float32",
            "float16",
            "list",
            "uint8",
            "int8",
            "int64",
            "bool",
        ]
        if call.target.startswith("scipy.stats"):  # which itself overflows in narrow types
            kinds = ["float64", "list", "float64", "list", "float64", "int64"]
        kind = rng.choice(kinds[: 5 if own == "nan" else None])
        whole = data.astype(int) if kind[0] in "uib" else data
        found.append(data.tolist() if kind == "list" else whole.astype(kind))
    return [*found, *(eval(text, NAMESPACE) for text in call.options)]
