"""Random NumPy functions, as source, that use most of what the compiler reads."""

import importlib.util
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from .expressions import Expressions, Option
from .themes import Theme

HEADER = """\
import numpy as np

WEIGHTS = np.array([0.5, -1.0, 2.0])
GAIN = 0.6


def blend(a, b, share=0.25):
    if share > 0.5:
        return a
    return share * a + (1 - share) * np.sin(b)


def bump(target, amount):
    target += amount
    return target


def first_large(values, limit):
    for value in values:
        if value > limit:
            return value
    return values[0] * 0.5


def getter(value):
    return lambda: value


def symlog(z):
    return np.sign(z) * np.log1p(np.abs(z))


def softplus(z):
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def sigmoid(z):
    small = np.exp(-np.abs(z))
    return np.where(z >= 0, 1 / (1 + small), small / (1 + small))


def huber(z):
    return np.where(np.abs(z) <= 1, 0.5 * z**2, np.abs(z) - 0.5)


def positive_logs(z):
    return np.sum(np.log(z)[z > 0.1])


def patched(z, keep):
    z[~keep] = 0.5
    return z

"""
PARAMETERS = ("x", "M", "p", "s", "c", "D", "k", "keep", "holes", "n", "flag", "extra")

Lines = list[str]


class Author(Expressions):
    """The "owned" vectors may be changed in place; they are never an argument or a global."""

    def __init__(self, seed: int, theme: Theme) -> None:
        super().__init__(seed, theme)
        self.aliases = theme in (Theme.ALIASES, Theme.VIEWS)
        # A statement may raise, which the compiled function need only do if its result is used.
        self.may_raise = theme in (Theme.DTYPES, Theme.KINDS)
        self.depth = 1 if self.aliases else 2  # of expressions
        self.count = 0
        self.loops = 0

    def fresh(self, kind: str) -> str:
        self.count += 1
        self.names[kind].append(name := f"{kind}{self.count}")
        return name

    def local(self, kind: str) -> list[str]:
        return [name for name in self.names[kind] if name[-1].isdigit()]

    def used(self, line: str, name: str) -> Lines:
        return [line, *[f"seen = seen + np.sum(np.sin({name}))"] * self.may_raise]

    def stored(self) -> str:
        """A vector that may be changed in place."""
        if not (self.aliases and self.names["owned"] and self.chance(0.8)):
            return f"1.0 * {self.vector(self.random.randint(1, self.depth))}"
        a, b = self.name("owned"), self.name("owned")
        views = [f"{a}[::-1]", f"{a}.reshape(3)", f"np.asarray({a})", f"{a}[:]"]
        views += [f"{grid}[{self.index()}]" for grid in self.local("matrix")]
        return self.pick(
            *[a] * (12 if self.theme is Theme.VIEWS else 4),
            *self.held()[-2:],
            lambda: f"({a} if {self.test()} else {b})",
            lambda: f"bump({a}, {self.scalar(0)})",
            *views * (self.theme is Theme.VIEWS),
        )

    def assignment(self, *kinds: str) -> Lines:
        kind = self.pick(*kinds or ("vector", "vector", "scalar", "matrix"))
        if kind == "vector":
            value = self.stored()
        else:
            value = (
                self.scalar(self.depth) if kind == "scalar" else f"1.0 * {self.matrix(self.depth)}"
            )
        own = self.local(kind)
        name = self.pick(*own) if own and self.chance(0.5) else self.fresh(kind)
        if kind == "vector" and name not in self.names["owned"]:
            self.names["owned"].append(name)
        return self.used(f"{name} = {value}", name)

    def change(self) -> Lines:
        kinds = [kind for kind in ("owned", "owned", "scalar", "matrix") if self.local(kind)]
        if not kinds:
            return self.assignment()
        kind = self.pick(*kinds)
        a, s, v, i = self.pick(*self.local(kind)), self.scalar(1), self.vector(1), self.index()
        b = self.pick(*self.local(kind))
        options: dict[str, list[Option]] = {
            "scalar": [f"{a} += {s}", f"{a} *= np.cos({s})", f"{a} = {b}"],
            "owned": [
                f"{a} += {v}",
                f"{a} -= {v}",
                f"{a} *= np.cos({s})",
                f"{a} /= 2 + np.cos({v})",
                f"{a}[{i}] {self.pick('=', '+=')} {s}",
                f"{a}[1:] {self.pick('=', '-=')} ({v})[:2]",
                f"{a}[{self.pick('c > 0', 'keep')}] {self.pick('=', '*=')} {s}",
                f"{a}[[0, 2, 0]] {self.pick('=', '+=')} {v}",
                f"{a}[0], {a}[1] = {a}[1], {a}[0]",
                f"{a}, {b} = {b}, {a}",
                f"bump({a}, {s})",
                f"np.add.at({a}, [0, 2, 0], {v})",
                f"np.multiply({a}, np.cos({v}), out={a})",
            ],
            "matrix": [
                f"{a}[{i}] = {v}",
                f"{a}[{i}][{self.index()}] += {s}",
                f"{a}[:, {i}] *= np.cos({v})",
                f"{a} += {v}",
            ],
        }
        if self.theme is Theme.DTYPES and self.chance(0.15):
            grown = self.pick(f"{a} += ({v})[None]", f"{a}[:1] += {v}", f"{a}[:] += ({v})[None]")
            whole = self.pick("k.copy()", "np.arange(3)", "keep.copy()", "n", "k[0]")
            step = self.pick("+= 1", "+= k", "*= keep", "/= 2", "+= 0.5", "//= 2")
            lines = [f"whole = {whole}", *self.used(f"whole {step}", "1.0 * whole")]
            return self.used(grown, a) if kind == "owned" and self.chance(0.3) else lines
        return self.used(self.pick(*options[kind]), a)

    def container(self) -> Lines:
        a, s = self.stored(), self.scalar(1)
        makers = {
            "list": f"[{a}]",
            "dict": f"{{'a': {a}}}",
            "pair": f"({a}, {s})",
            "nest": self.pick(f"[[{a}]]", f"[({a}, {s})]"),
            "getter": f"getter({a})",
        }
        kind = self.pick("list", "list", "list", "dict", *makers)
        if not self.names[kind] or kind in ("pair", "getter") or self.chance(0.1):
            name = self.fresh(kind)
            return [f"{name} = {makers[kind]}", *self.kept(name, kind)]
        name = self.name(kind)
        if self.aliases and kind != "dict" and self.chance(0.3):
            return self.rearrangement(name, kind, a, s)
        options: dict[str, list[Option]] = {
            "list": [
                *[f"{name}.append({a})"] * 3,
                f"{name} += [{a}]",
                f"{name}.extend([{a}, 1.0 * x])",
                f"{name} = {name} + [{a}]",
                f"{name}[0] = {a}",
                f"{name}[-1] += {s}",
                f"{name}[0][{self.index()}] = {s}",
                f"{name} = [np.sin(item) for item in {name}] + [1.0 * x]",
                lambda: f"{self.fresh('vector')}_ = np.stack({name}).mean(0)",
            ],
            "dict": [
                f"{name}[{self.pick(repr('a'), repr('b'), 'str(n)')}] = {a}",
                f"{name}['a'] *= np.cos({s})",
                lambda: f"{self.fresh('vector')}_ = sum({name}.values()) / len({name})",
            ],
            "nest": [f"{name}.append([{a}])", f"{name}.append(({a}, {s}))"],
        }
        line = self.pick(*options[kind])
        if line.startswith("vector"):  # its name marks it as one that is not assigned again
            self.names["vector"][-1] += "_"
        return [line, *self.kept(name, kind)]

    def rearrangement(self, name: str, kind: str, a: str, s: str) -> Lines:
        """Statements that move a list's items about, or change them where they are."""
        item, last = ("item", "[-1]") if kind == "list" else ("item[0]", "[-1][0]")
        return self.pick(
            f"for item in {name}:\n    {item}[{self.index()}] *= np.cos({s})",
            f"{name}{last}[1:] += {s}",
            f"bump({name}{last}, {s})",
            f"{name}[0], {name}[-1] = {name}[-1], {name}[0]",
            f"{name}.append({name}[0])",
            f"{name}.reverse()",
            f"{name} = {name}[-2:]",
            f"{name} = {name}[:1] + {name}",
            f"{name} = [item for item in {name}]",
            f"{name} = {name}.copy()",
            f"if len({name}) > 1:\n    {name}.pop(0)",
            f"seen += np.sum({name}{last} * {a})",
        ).split("\n")

    def kept(self, name: str, kind: str) -> Lines:
        """A use of all that a statement on a container computed."""
        return [f"seen = seen + np.sum(np.sin({self.whole(name, kind)}))"] * self.may_raise

    def whole(self, name: str, kind: str) -> str:
        """An array of all that a name holds."""
        ways = {
            "list": "np.array({})",
            "dict": "sum({}.values())",
            "pair": "({0}[0] + {0}[1])",
            "nest": "np.array([entry[0] for entry in {}])",
            "getter": "{}()",
        }
        return ways.get(kind, "{}").format(name)

    def nested(self, depth: int, first: Sequence[str] = (), **bound: str) -> Lines:
        names = {kind: list(x) for kind, x in self.names.items()}
        for kind, name in bound.items():
            self.names[kind].append(name)
        lines = [*first, *self.block(self.random.randint(1, 3), depth - 1)]
        self.names = names
        return ["    " + line for line in lines]

    def branch(self, depth: int) -> Lines:
        lines = [f"if {self.test()}:", *self.nested(depth)]
        early = f"return {self.scalar(1)} + s + seen, 1.0 * x"
        jumps = [early, *["break", "continue"] * 2 * bool(self.loops)]
        lines += ["    " + self.pick(*jumps)] * self.chance(0.4)
        if self.chance(0.3):
            lines += [f"elif {self.test()}:", *self.nested(depth)]
        return lines + (["else:", *self.nested(depth)] if self.chance(0.4) else [])

    def loop(self, depth: int) -> Lines:
        self.count += 1
        i, row = f"i{self.count}", f"row{self.count}_"
        header = self.pick(
            f"for {i} in range({self.pick('n', '3', '1, n + 1')}):",
            f"for {i} in reversed(range(n)):",
            f"for {i}, {row} in enumerate(np.sin({self.matrix()})):",
            f"for {i}, {row} in zip(range(n), p['rows']):",
            f"for {i}, {row} in [(0, x), (2, c)]:",
            f"while {i} < n and {self.scalar(0)} < 0.9:",
        )
        counts = header.startswith("while")
        bound = {"counter": i, "vector": row} if row in header else {"counter": i}
        self.loops += 1
        lines = [*[f"{i} = 0"] * counts, header]
        lines += self.nested(depth, [f"{i} += 1"] * counts, **bound)
        self.loops -= 1
        return lines + (["else:", *self.nested(depth)] if self.chance(0.1) else [])

    def block(self, count: int, depth: int) -> Lines:
        kinds: list[Callable[[], Lines]] = [self.assignment, self.change, self.change]
        kinds += [self.container] * (1 + self.aliases)
        kinds += [lambda: self.branch(depth), lambda: self.loop(depth)] * bool(depth)
        return [line for _ in range(count) for line in self.random.choice(kinds)()]

    def function(self) -> str:
        """It returns a number that most of its variables go into, and one of them as it is."""
        lines = ["seen = 0.0", *self.assignment("vector"), *self.assignment()]
        if self.aliases:
            lines += [*self.assignment("vector"), *self.container(), *self.container()]
            lines += self.loop(2)
        lines += self.block(self.random.randint(2, 4 if self.theme is Theme.KINDS else 7), 2)
        arrays = [
            self.whole(name, kind)
            for kind, names in self.names.items()
            for name in names
            if kind != "owned" and name not in ("c", "D") and self.chance(0.8)
        ]
        total = "".join(f" + np.sum(np.sin({x} + {j}))" for j, x in enumerate(arrays))
        lines += [f"return seen + s{total}, {self.name('owned')}"]
        names, body = ", ".join(PARAMETERS), textwrap.indent("\n".join(lines), "    ")
        total = f"def total({names}):\n    y, z = function({names})\n    return y + np.sum(z**2)\n"
        return f"{HEADER}\ndef function({names}):\n{body}\n\n\n{total}"


def load(source: str, folder: Path, name: str = "program") -> ModuleType:
    """The module with this source, from a file in the folder."""
    path = folder / f"{name}.py"
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
