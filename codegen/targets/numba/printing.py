"""The text of a kernel: its compiled functions, and the lines of Python that drive them."""

import ast
import builtins
import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from ..numpy.expressions import literal, negation, without_sign
from ..numpy.routine import comment
from ..numpy.syntax import fill, load, names_in
from .fusion import uses_of
from .kernels import Kernel
from .loops import (
    ZERO,
    Call,
    Exit,
    Expr,
    For,
    Load,
    Number,
    Run,
    Size,
    Slot,
    Statement,
    Store,
    bodies,
    call,
    each,
    read,
    written,
)
from .phases import Phase, entries_of, phases

_WIDTH = 88
_UPDATES = {f"_0 {symbol} _1": symbol for symbol in "+-*/"}
# A step that a driver runs itself must be as silent as a kernel.
_MAY_WARN = re.compile(r"\b(vector_\w+|np\.(log|exp|sqrt|power|arc|sin|cos|tan)\w*)\(")
_PYTHON_TYPES = {"b": "bool", "i": "int", "f": "float"}


@dataclass(frozen=True)
class KernelText:
    driver: list[str]  # which ends by returning the results
    functions: list[str]
    globals: set[str]


def _lifetimes(statements: Sequence[Statement]) -> dict[Slot, range]:
    """A variable that a loop shares with what is outside it lives throughout that loop."""
    spans, clock = dict[Slot, range](), count()

    def visit(body: Sequence[Statement]) -> None:
        for statement in body:
            first = next(clock)
            own = [x.slot for x in (*read(statement), *written(statement))]
            for inner in bodies(statement):
                visit(inner)
            if isinstance(statement, For):
                own += (x for x in uses_of(statement.body).places if spans[x].start < first)
            last = next(clock)
            spans.update(
                {x: range(min(spans.get(x, range(first, 0)).start, first), last) for x in own}
            )

    visit(statements)
    return spans


def _names(
    statements: Sequence[Statement], fixed: Mapping[Slot, str], taken: Collection[str]
) -> dict[Slot, str]:
    """Two variables share a name only if they have one type, and never live at once."""
    spans, found = _lifetimes(statements), dict(fixed)
    holders, unusable = (
        defaultdict[str, list[Slot]](list),
        {*taken, *fixed.values(), *dir(builtins)},
    )

    def is_free(name: str, slot: Slot) -> bool:
        return (
            name not in unusable
            and not keyword.iskeyword(name)
            and all(
                (x.dtype, len(x.shape)) == (slot.dtype, len(slot.shape))
                and not slot.shape
                and (spans[x].stop <= spans[slot].start or spans[slot].stop <= spans[x].start)
                for x in holders[name]
            )
        )

    for slot in sorted(
        spans.keys() - fixed.keys(),
        key=lambda x: (not x.is_named, not x.is_carried, spans[x].start, x.serial),
    ):
        numbered = (f"{slot.names[0]}_{i}" for i in count(2))
        found[slot] = next(x for x in chain(slot.names, numbered) if is_free(x, slot))
        holders[found[slot]].append(slot)
    return found


class _Printer:
    def __init__(self, names: Mapping[Slot, str], is_generic: bool) -> None:
        self._is_generic = is_generic
        self._names, self.words = names, set[str]()

    def spelt(self, text: str) -> str:
        return re.sub(r"(np\.)?\bfloat32\b", "real", text) if self._is_generic else text

    def opening(self, params: Sequence[Slot], lines: Sequence[str]) -> list[str]:
        """The lines, after one that names the precision of the call if they need that."""
        if not (self._is_generic and any(re.search(r"\breal\b", x) for x in lines if "#" not in x)):
            return [*lines]
        model = max((x for x in params if x.dtype.name == "float32"), key=lambda x: len(x.shape))
        name = self._names[model]
        return [f"real = {name}.dtype.type" if model.shape else f"real = type({name})", *lines]

    def _size(self, size: Size) -> str:
        text = ""
        for monomial, factor in sorted(size.terms, key=lambda x: x[1] < 0):
            words = [str(abs(factor))] * (abs(factor) != 1 or not monomial)
            term = " * ".join([*words, *map(self._names.__getitem__, monomial)])
            text += ("-", " - ")[bool(text)] + term if factor < 0 else " + " * bool(text) + term
        return text or "0"

    def _tree(self, expr: Expr) -> ast.expr:
        if isinstance(expr, Call):
            expr = replace(expr, template=self.spelt(expr.template))
            self.words |= names_in(fill(expr.template, *[ast.Constant(0)] * len(expr.args)))
            args = [*map(self._tree, expr.args)]
            positive = without_sign(args[1]) if expr.template == "_0 + _1" else None
            return fill("_0 - _1", args[0], positive) if positive else fill(expr.template, *args)
        if isinstance(expr, Load):
            index = ", ".join(map(self._size, expr.index))
            return load(self._names[expr.slot] + f"[{index}]" * bool(index))
        return literal(expr.value) if isinstance(expr, Number) else fill(self._size(expr))

    def text(self, expr: Expr) -> str:
        return ast.unparse(self._tree(expr))

    def _failing(self, test: Expr) -> str:
        match test:
            case Call("_0 <= _1", (Size() as small, Size() as large)):
                gap = large - small
                less = Size(tuple(x for x in gap.terms if x[1] > 0))
                return f"{self._size(less)} < {self._size(less - gap)}"
            case Call(template, (Size() as size,)) if template.startswith("_0 <= "):
                return self._size(size) + template.replace("_0 <=", " >")
        return ast.unparse(negation(self._tree(test), as_truth=True))

    def _store(self, step: Store, is_vector: bool) -> str:
        target, value = self.text(step.target), step.value
        if (
            step.adds
            and is_vector
            and not step.target.index
            and step.target.slot.dtype.name == "float64"
        ):
            return f"{target} = {self.text(call('add_unordered(_0, _1)', step.target, value))}"
        if step.adds:
            value = call("_0 + _1", step.target, value)
        if isinstance(value, Call) and value.template in _UPDATES and value.args[0] == step.target:
            symbol, more = _UPDATES[value.template], value.args[1]
            tree = self._tree(more)
            positive = without_sign(tree) if symbol == "+" else None
            return f"{target} {'-' if positive else symbol}= {ast.unparse(positive or tree)}"
        return f"{target} = {self.text(value)}"

    def _header(self, loop: For) -> str:
        if loop.stop is None:
            return "while True:"
        bounds = [*[loop.start] * (loop.start != ZERO or loop.step < 0), loop.stop]
        words = ", ".join([*map(self._size, bounds), *["-1"] * (loop.step < 0)])
        return f"for {self._names[loop.counter]} in range({words}):"

    def lines(
        self, body: Sequence[Statement], depth: int, is_vector: bool = False, quoted: str = ""
    ) -> Iterator[str]:
        tests = list[str]()
        for place, step in enumerate(body):
            quotes = [x.quote for x in each([step]) if isinstance(x, Store | Run) and x.quote]
            is_one_line = len({*quotes}) == 1 and (
                not bodies(step) or getattr(step, "is_map", False)
            )
            if is_one_line and quotes[0] != quoted:
                yield from comment(quoted := quotes[0], _WIDTH - 4 * depth)
            if isinstance(step, Exit):
                tests.append(self._failing(step.value))
                if not (step.declines and getattr([*body, None][place + 1], "declines", False)):
                    self.words.update(["Declined"] * step.declines)
                    either = " or ".join(
                        f"({x})" if len(tests) > 1 and (" if " in x or " and " in x) else x
                        for x in tests
                    )
                    yield from (
                        f"if {either}:",
                        "    raise Declined" if step.declines else "    break",
                    )
                    tests = []
            elif isinstance(step, Store | Run):
                yield (
                    self._store(step, is_vector)
                    if isinstance(step, Store)
                    else self.text(step.value)
                )
            else:
                is_loop = isinstance(step, For)
                headers = (
                    [self._header(step)]
                    if isinstance(step, For)
                    else [f"if {self.text(step.value)}:", "else:"]
                )
                is_long = (
                    isinstance(step, For) and step.is_map and ((step.stop or ZERO).number or 99) > 8
                )
                for header, inner in zip(headers, bodies(step), strict=True):
                    found = [
                        *self.lines(
                            inner,
                            depth + 1,
                            is_long if is_loop else is_vector,
                            quoted * is_one_line,
                        )
                    ]
                    yield from (
                        [header, *(f"    {x}" for x in found or ["pass"])]
                        if found or header != "else:"
                        else ()
                    )
                quoted *= is_one_line

    def function(
        self,
        name: str,
        params: Sequence[Slot],
        body: Sequence[Statement],
        results: Sequence[Slot],
        ending: str = "",
    ) -> str:
        kinds = [
            x.dtype.name + f"[{', '.join(':' * len(x.shape))}]" * bool(x.shape) for x in params
        ]
        self.words |= {"kernel", "Any"}
        annotated = ", ".join(f"{self._names[x]}: {_annotation(x)}" for x in params)
        returned = [f"return {', '.join(self._names[x] for x in results)}{ending}"] * bool(results)
        lines = [
            f"def {name}({annotated}) -> {'Any' if results else 'None'}:",
            *self.opening(params, [*self.lines(body, 1)]),
            *returned,
        ]
        return f"@kernel({self.spelt(', '.join(kinds))!r})\n" + "\n    ".join(lines)


def _annotation(slot: Slot) -> str:
    return "Any" if slot.shape else _PYTHON_TYPES[slot.dtype.kind]


def _flows(
    phase: Phase, known: Collection[Slot], later: Collection[Slot]
) -> tuple[list[Slot], list[Slot]]:
    """What a phase takes, and what it gives back."""
    uses = uses_of(phase.statements)
    made = {
        x.target.slot for x in each(phase.statements) if isinstance(x, Store) and not x.target.index
    }
    return [x for x in uses.places if x in known], [
        x for x in uses.places if x in made and x in later
    ]


def kernel_text(
    kernel: Kernel, name: str, arguments: Sequence[str], reserved: Collection[str]
) -> KernelText:
    """The driver has these arguments, and leaves them as they are."""
    doors = [
        (x, argument)
        for own, argument in zip(kernel.entrances, arguments, strict=True)
        for x in own
    ]
    inputs = [x.slot for x, _ in doors]
    fixed = {x.slot: argument for x, argument in doors if x.spelling == "_0"}
    opening = [
        Store(Load(x.slot), call(x.spelling.replace("_0", y, 1)))
        for x, y in doors
        if x.slot not in fixed
    ]
    in_rows = [
        Store(Load(x), call("np.ascontiguousarray(_0)", Load(x)))
        for x in inputs
        if x in kernel.contiguous
    ]
    steps = phases([*in_rows, *kernel.statements], kernel.outputs)
    start, stop = Slot(("start",)), Slot(("stop",))
    flat = [y for x in steps for y in (x.statements if isinstance(x, Phase) else [x])]
    around = Run(call("", *map(Load, (*inputs, start, stop))), ())
    names = _names(
        [around, *flat, around, Run(call("", *map(Load, kernel.outputs)), ())],
        fixed,
        {*reserved, *arguments},
    )
    printer, known, functions = _Printer(names, kernel.is_generic), {*inputs}, list[str]()
    driver, several = list[str](), sum(isinstance(x, Phase) for x in steps) > 1
    waiting, passed = list[Statement](), set[Slot]()

    def listed(slots: Sequence[Slot]) -> str:
        return ", ".join(names[x] for x in slots)

    def passing(slots: Sequence[Slot]) -> str:
        """A float32 comes out of a kernel as one of Python's floats."""
        narrow = {x for x in slots if x.dtype.name == "float32" and not (x.shape or x.is_input)}
        return ", ".join(
            printer.text(call("np.float32(_0)", Load(x))) if x in narrow else names[x]
            for x in slots
        )

    for place, step in enumerate(steps):
        if not isinstance(step, Phase):
            waiting.append(step)
            known |= uses_of([step]).changed
            continue
        driver, waiting = [*driver, *printer.lines(waiting, 2)], []
        rest = uses_of(
            y for x in steps[place + 1 :] for y in (x.statements if isinstance(x, Phase) else [x])
        )
        params, results = _flows(step, known, {*rest.places, *kernel.outputs})
        params = params if len(steps) > 1 else inputs
        own = f"{name}_kernel" + f"_{len(functions) + 1}" * several
        known.update(results)
        passed.update(params)
        if step.loop is None:
            functions.append(printer.function(own, params, step.statements, results))
            driver.append(f"{listed(results)} = " * bool(results) + f"{own}({passing(params)})")
            continue
        sums, totals = ([x for x in step.totals if bool(x.shape) == y] for y in (False, True))
        *scratch, loop = step.statements
        assert isinstance(loop, For)
        body = [*scratch, replace(loop, start=Size.of(start), stop=Size.of(stop))]
        used = uses_of(body).places
        params = [x for x in params if x not in step.totals and x in used]
        first = [Store(Load(x), Number(0.0)) for x in sums]
        functions.append(
            printer.function(
                own, [start, stop, *params, *totals], [*first, *body], sums, "," * (len(sums) == 1)
            )
        )
        sizes = ", ".join(printer.text(x) for x in (loop.stop or ZERO, entries_of(loop)))
        more = f", ({listed(totals)},)" * bool(totals)
        printer.words.add("in_parts")
        driver.append(
            "sums = " * bool(sums)
            + f"in_parts({own}, {sizes}, ({passing(params)}{',' * (len(params) == 1)}){more})"
        )
        driver += (f"{names[x]} += sums[{i}]" for i, x in enumerate(sums))
    # A kernel tests what it is given, but these reach none.
    unseen = [
        Exit(call(f"is_kind(_0, np.{x.dtype.name}, {len(x.shape)})", Load(x)))
        for x in inputs
        if x not in passed
    ]
    ending = [
        *printer.lines([*waiting, *unseen], 2),
        f"return {', '.join(map(printer.text, kernel.results))}",
    ]
    lines = [*driver, *ending]
    if any(_MAY_WARN.search(x.partition("#")[0]) for x in lines):
        lines = ['with np.errstate(all="ignore"):', *(f"    {x}" for x in lines)]
    return KernelText(
        [*printer.lines(opening, 2), *printer.opening(inputs, lines)],
        functions,
        printer.words - {*arguments} | {"np"},
    )
