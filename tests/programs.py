"""Random NumPy functions, as source, that use most of what the compiler reads."""

import importlib.util
import random
import textwrap

HEADER = """\
import numpy as np

WEIGHTS = np.array([0.5, -1.0, 2.0])


def blend(a, b, share=0.25):
    if share > 0.5:
        return a
    return share * a + (1 - share) * np.sin(b)


def bump(target, amount):
    target += amount


def first_large(values, limit):
    for value in values:
        if value > limit:
            return value
    return values[0] * 0.5

"""
SIGNATURE = "x, M, p, s, c, n, flag, extra=None"


class Author:
    """Vectors have three entries, matrices are 3 by 3, and every name keeps its kind.

    With `aliases`, names may share memory with what is changed in place.
    """

    def __init__(self, seed, aliases):
        self.random = random.Random(seed)
        self.aliases = aliases
        self.names = {
            "vector": ["x", "c"],
            "matrix": ["M"],
            "scalar": ["s"],
            "list": [],
            "dict": [],
        }
        self.owned = []  # vectors that may be changed in place
        self.counters = []
        self.count = 0
        self.loops = 0

    def pick(self, *options):
        chosen = self.random.choice(options)
        return chosen() if callable(chosen) else chosen

    def name(self, kind):
        return self.random.choice(self.names[kind])

    def index(self):
        return self.pick("0", "1", "-1", *(f"{i} % 3" for i in self.counters))

    def scalar(self, depth=2):
        if not depth:
            return self.pick(self.name("scalar"), "0.7", f"x[{self.index()}]", "p['gain']")
        s, v = (lambda: self.scalar(depth - 1)), (lambda: self.vector(depth - 1))
        return self.pick(
            s,
            lambda: f"np.tanh({s()} {self.pick('+', '-', '*')} {s()})",
            lambda: f"({v()}).{self.pick('sum', 'mean', 'max')}()",
            lambda: f"({v()})[{self.index()}]",
            lambda: f"np.sin({v()} @ {v()})",
            lambda: f"({s()} if {self.test()} else {s()})",
            lambda: f"max({s()}, {s()})",
            lambda: f"first_large({v()}, 0.4)",
            lambda: f"sum(np.cos(item) * k for k, item in enumerate({v()}) if k != 1)",
            lambda: f"np.sum(({v()})[c > 0])",
            lambda: f"({self.matrix(depth - 1)})[{self.index()}, {self.index()}]",
        )

    def vector(self, depth=2):
        if not depth:
            held = [f"{x}[-1]" for x in self.names["list"]] + [
                f"{x}['a']" for x in self.names["dict"]
            ]
            return self.pick(*self.names["vector"], *held, "p['rows'][0]", "WEIGHTS", "x")
        s, v = (lambda: self.scalar(depth - 1)), (lambda: self.vector(depth - 1))
        return self.pick(
            v,
            lambda: f"({v()} {self.pick('+', '-')} {self.pick(s, v)})",
            lambda: f"np.tanh({v()} * {self.pick(s, v)})",
            lambda: f"({v()} / (2 + np.cos({v()})))",
            lambda: f"np.sin({self.matrix(depth - 1)} @ {v()})",
            lambda: f"({v()})[{self.pick('::-1', '[0, 0, 2]', 'np.array([2, 1, 1])')}]",
            lambda: f"({self.matrix(depth - 1)})[{self.pick('', ':, ')}{self.index()}]",
            lambda: f"np.where({v()} > 0.2, {v()}, {s()})",
            lambda: f"np.array([{s()}, {s()}, 1.0])",
            lambda: f"np.concatenate([({v()})[:2], ({v()})[2:]])",
            lambda: f"blend({v()}, {v()}{self.pick('', ', share=0.75', ', abs(s)')})",
            lambda: f"(lambda a, b=2: a / b)({v()})",
            lambda: f"np.array([a * b for a, b in zip({v()}, np.sin({v()}))])",
            lambda: f"({self.matrix(depth - 1)}).mean(axis={self.pick('0', '-1')})",
            lambda: f"({v()} if extra is None else extra * {v()})",
        )

    def matrix(self, depth=1):
        if not depth:
            return self.name("matrix")
        v, m = (lambda: self.vector(depth - 1)), (lambda: self.matrix(depth - 1))
        return self.pick(
            m,
            lambda: f"({m()}).T",
            lambda: f"np.tanh(({v()})[:, None] * {v()} + {m()})",
            lambda: f"np.stack([{v()}, {v()}, {v()}], axis={self.pick('0', '1')})",
            lambda: f"np.diag({v()})",
        )

    def test(self):
        def simple():
            counted = [f"{i} == 1" for i in self.counters]
            return self.pick("flag", "n > 1", "extra is None", f"{self.scalar(0)} > 0.13", *counted)

        return self.pick(simple, simple, f"{simple()} and not s > 0.4", f"{simple()} or {simple()}")

    def fresh(self, kind, prefix):
        self.count += 1
        self.names[kind].append(name := f"{prefix}{self.count}")
        return name

    def assignment(self):
        kind = self.pick("vector", "vector", "scalar", "matrix")
        value = getattr(self, kind)(self.pick(1, 2))
        own = [name for name in self.names[kind] if name[-1].isdigit()]
        if kind == "vector" and not self.aliases:
            value = f"1.0 * {value}"
        if kind == "vector" and self.aliases:  # never an argument's or a constant's memory
            value = self.pick(
                f"1.0 * {value}", *self.owned[-2:], *(f"{x}[::-1]" for x in self.owned[-1:])
            )
        if kind == "matrix":
            value = f"1.0 * {value}"
        name = self.pick(*own) if own and self.random.random() < 0.5 else self.fresh(kind, kind[0])
        self.owned += [name] * (kind == "vector" and name not in self.owned and name[0] == "v")
        return [f"{name} = {value}"]

    def change(self):
        numbers = [name for name in self.names["scalar"] if name[-1].isdigit()]
        grids = [name for name in self.names["matrix"] if name[-1].isdigit()]
        options = [lambda: f"{self.pick(*numbers)} += {self.scalar(1)}"] * bool(numbers)
        if self.owned:
            v = self.pick(*self.owned)
            options += [
                lambda: f"{v} {self.pick('+=', '-=')} {self.vector(1)}",
                lambda: f"{v} *= np.cos({self.scalar(1)})",
                lambda: f"{v}[{self.index()}] {self.pick('=', '+=')} {self.scalar(1)}",
                lambda: f"{v}[1:] = ({self.vector(1)})[:2]",
                lambda: f"{v}[c > 0] = {self.scalar(1)}",
                lambda: f"{v}[[0, 2, 0]] {self.pick('=', '+=')} {self.vector(1)}",
                lambda: f"{v}[0], {v}[1] = {v}[1], {v}[0]",
                lambda: f"bump({v}, {self.scalar(1)})",
            ]
        if grids:
            m = self.pick(*grids)
            options += [
                lambda: f"{m}[{self.index()}] = {self.vector(1)}",
                lambda: f"{m}[{self.index()}][{self.index()}] += {self.scalar(1)}",
                lambda: f"{m}[:, {self.index()}] *= np.cos({self.vector(1)})",
            ]
        return [self.pick(*options)] if options else self.assignment()

    def stored(self):
        return self.pick(*self.owned) if self.aliases and self.owned else f"1.0 * {self.vector(1)}"

    def container(self):
        options = [
            lambda: (lambda value: f"{self.fresh('list', 'items')} = [{value}]")(self.stored()),
            lambda: (lambda value: f"{self.fresh('dict', 'table')} = {{'a': {value}}}")(
                self.stored()
            ),
        ]
        if self.names["list"]:
            items = self.name("list")
            options += [
                *[lambda: f"{items}.append({self.stored()})"] * 3,
                lambda: f"{items}[0] = {self.stored()}",
                lambda: f"{items}[-1] += {self.scalar(1)}",
                lambda: f"{items} = [np.sin(item) for item in {items}] + [1.0 * x]",
                lambda: f"{self.fresh('vector', 'w')} = np.stack({items}).mean(0)",
            ]
        if self.names["dict"]:
            table = self.name("dict")
            options += [
                lambda: f"{table}[{self.pick(repr('a'), repr('b'), 'str(n)')}] = {self.stored()}",
                lambda: f"{self.fresh('vector', 'w')} = sum({table}.values()) / len({table})",
            ]
        return [self.pick(*options)]

    def nested(self, depth, more=(), **bound):
        names, owned = {kind: list(x) for kind, x in self.names.items()}, list(self.owned)
        for kind, name in bound.items():
            self.names[kind].append(name)
        lines = [*more, *self.block(self.pick(1, 2, 3), depth - 1)]
        self.names, self.owned = names, owned
        return ["    " + line for line in lines]

    def branch(self, depth):
        lines = [f"if {self.test()}:", *self.nested(depth)]
        jumps = [f"return {self.scalar(1)} + s", *["break", "continue"] * 2 * bool(self.loops)]
        lines += ["    " + self.pick(*jumps)] * (self.random.random() < 0.4)
        if self.random.random() < 0.3:
            lines += [f"elif {self.test()}:", *self.nested(depth)]
        return lines + (["else:", *self.nested(depth)] if self.random.random() < 0.4 else [])

    def loop(self, depth):
        self.count += 1
        i, row = f"i{self.count}", f"row{self.count}_"
        header, bound, first = self.pick(
            ([f"for {i} in range({self.pick('n', '3', '1, n + 1')}):"], {}, []),
            ([f"for {i} in reversed(range(n)):"], {}, []),
            ([f"for {i}, {row} in enumerate(np.sin({self.matrix()})):"], {"vector": row}, []),
            ([f"for {i}, {row} in zip(range(n), p['rows']):"], {"vector": row}, []),
            ([f"for {i}, {row} in [(0, x), (2, c)]:"], {"vector": row}, []),
            ([f"{i} = 0", f"while {i} < n and {self.scalar(0)} < 0.9:"], {}, [f"{i} += 1"]),
        )
        self.counters.append(i)
        self.loops += 1
        lines = [*header, *self.nested(depth, first, **bound)]
        self.loops -= 1
        self.counters.pop()
        return lines + (["else:", *self.nested(depth)] if self.random.random() < 0.1 else [])

    def block(self, count, depth):
        kinds = [self.assignment, self.change, self.change, self.container]
        kinds += [lambda: self.branch(depth), lambda: self.loop(depth)] * bool(depth)
        return [line for _ in range(count) for line in self.pick(*kinds)]

    def function(self):
        lines = [*self.assignment(), *self.assignment(), *self.block(self.random.randint(3, 8), 2)]
        arrays = [*self.names["vector"], *self.names["matrix"], *self.names["scalar"]]
        arrays += [f"np.array({x})" for x in self.names["list"]]
        arrays += [f"{x}['a']" for x in self.names["dict"]]
        kept = [x for x in arrays if self.random.random() < 0.7] or arrays
        total = " + ".join(f"np.sum(np.sin({x} + {k}))" for k, x in enumerate(kept))
        body = textwrap.indent("\n".join([*lines, f"return {total}"]), "    ")
        return f"{HEADER}\ndef function({SIGNATURE}):\n{body}\n"


def load(source, folder, name="program"):
    """The module with this source, from a file in the folder."""
    path = folder / f"{name}.py"
    path.write_text(textwrap.dedent(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
