"""Takes in arrays of declared shapes with a few lines of NumPy, for a file that is to be short."""

from collections.abc import Collection, Sequence

from ..ir.argument_types import is_plain_pattern, shape_of
from ..ir.types import DType, Holds, Is, Type
from ..targets.request import Request
from .intake import Intake


def is_declared(request: Request, needed: Collection[str]) -> bool:
    """Whether only some functions are asked for, and each of these parameters has a shape."""
    optional = (x.name for x in request.reading.parameters if x.may_be_none)
    has_all = request.shapes.keys() >= {*needed} and request.shapes.keys().isdisjoint(optional)
    return request.is_brief and has_all and all(map(is_plain_pattern, request.shapes.values()))


def described_shapes(request: Request) -> str:
    names = (x.name for x in request.reading.parameters if x.name in request.shapes)
    words = {name: request.shapes[name].split() for name in names}
    return ", ".join(f"{name} ({', '.join(x)}{',' * (len(x) == 1)})" for name, x in words.items())


def _shapes_differ(patterns: Sequence[Sequence[str]]) -> str:
    tests, sizes = [], dict[str, str]()
    for i, words in sorted(enumerate(patterns), key=lambda x: -len(x[1])):
        known = [word if word.isdigit() else sizes.get(word) for word in words]
        if words and None not in known:
            tests.append(f"_{i}.shape != ({''.join(f'{x}, ' for x in known)})")
            continue
        tests.append(f"_{i}.ndim != {len(words)}" if words else f"np.ndim(_{i})")
        for axis, word in enumerate(words):
            own = f"_{i}.shape[{axis}]" if axis else f"len(_{i})"
            size = word if word.isdigit() else sizes.setdefault(word, own)
            tests += [f"{own} != {size}"] * (size != own)
    return " or ".join(tests)


def take_declared(intake: Intake, request: Request, not_lists: Collection[str]) -> None:
    names = {
        i: x.name for i, x in enumerate(request.reading.parameters) if x.name in request.shapes
    }
    places, given = [*names], "".join(f"_{i}, " for i in range(len(names)))

    def refuse(error: str, message: str, test: str) -> None:
        text = f"{request.reading.name}: {message}"
        intake.check(f"raise {error}({text!r}) if {test} else None", places)

    # Tables, masked arrays and matrices claim the operators by their priority.
    is_foreign = "getattr(given, '__array_priority__', 0) > 0"
    is_foreign += " or isinstance(given, list)" * any(x in not_lists for x in names.values())
    refuse(
        "TypeError",
        "takes plain arrays; use np.asarray",
        f"any({is_foreign} for given in ({given}))",
    )
    for place, name in names.items():
        shape, floats = shape_of(request.shapes[name]), name in request.wrt
        dtype = DType(Holds.FLOAT if floats else Holds.ANY, frozenset([name]))
        if shape and shape.sizes:
            text, kind = "np.asarray(_0)", Is.ARRAY
        else:  # a Python number stays one, and so leaves float32 as it is
            text, kind = "_0", Is.NUMBER | Is.SCALAR if floats else Is.NUMERIC
        intake.convert(text + " * 1.0" * floats, [place], [Type(kind, dtype, shape)])
    if not request.takes_complex:
        refuse("TypeError", "takes real numbers", f"np.result_type({given}).kind not in 'biuf'")
    patterns = [request.shapes[name].split() for name in names.values()]
    refuse("ValueError", f"needs {described_shapes(request)}", _shapes_differ(patterns))
