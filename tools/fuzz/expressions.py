"""Random expressions, as source. Vectors have three entries, and matrices are 3 by 3."""

import random
from collections.abc import Callable
from functools import partial

from .themes import Theme

Option = str | Callable[[], str]


class Expressions:
    """Every name keeps its kind."""

    def __init__(self, seed: int, theme: Theme) -> None:
        self.random = random.Random(seed)
        self.theme = theme
        self.names: dict[str, list[str]] = {
            "vector": ["x", "c"],
            "matrix": ["M", "D"],
            "scalar": ["s"],
            **{kind: [] for kind in ("list", "dict", "pair", "nest", "getter", "owned", "counter")},
        }

    def pick(self, *options: Option) -> str:
        chosen = self.random.choice(options)
        return chosen() if callable(chosen) else chosen

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def name(self, kind: str) -> str:
        return self.random.choice(self.names[kind])

    def index(self) -> str:
        return self.pick("0", "1", "-1", *(f"{i} % 3" for i in self.names["counter"]))

    def held(self) -> list[str]:
        """The vectors that containers and closures hold."""
        ways = {
            "list": ("[-1]", "[0]"),
            "dict": ("['a']",),
            "pair": ("[0]",),
            "nest": ("[-1][0]",),
            "getter": ("()",),
        }
        return [name + way for kind in ways for name in self.names[kind] for way in ways[kind]]

    def test(self) -> str:
        def simple() -> str:
            counted = [f"{i} == 1" for i in self.names["counter"]]
            return self.pick("flag", "n > 1", "extra is None", f"{self.scalar(0)} > 0.13", *counted)

        return self.pick(simple, simple, f"{simple()} and not s > 0.4", f"{simple()} or {simple()}")

    def scalar(self, depth: int = 2) -> str:
        if not depth:
            return self.pick(self.name("scalar"), "0.7", f"x[{self.index()}]", "p['gain']", "GAIN")
        s, v = partial(self.scalar, depth - 1), partial(self.vector, depth - 1)
        themed: dict[Theme, list[Option]] = {
            Theme.DTYPES: [
                lambda: f"np.sum(k * {v()})",
                lambda: f"({s()} * k[{self.index()}])",
                lambda: f"({s()} * p['count'] + k[p['count']])",
                lambda: f"np.mean({v()} > 0.1)",
                "n",
                "flag",
            ],
            Theme.KINDS: [
                lambda: f"np.{self.pick('sum', 'mean', 'std', 'max')}(c * {v()})",
                lambda: f"({v()} - c).{self.pick('sum', 'mean', 'var')}()",
                lambda: f"np.sum({v()} * (c == 0.3))",
                "len(c + c)",
            ],
            Theme.TIES: [
                lambda: f"abs({s()}) ** 2",
                lambda: f"min({s()}, {s()})",
                lambda: f"np.linalg.norm({v()}) ** 2",
                lambda: f"np.prod({v()})",
            ],
            Theme.HOLES: [
                lambda: f"np.sum((({v()} - holes) ** 2)[keep])",
                lambda: f"np.sum(np.sin({v()} * holes)[{self.pick('::2', '[0, 2]', '0')}])",
                lambda: f"np.sum(np.tanh({v()} * holes), where=keep)",
                lambda: f"positive_logs({v()})",
                lambda: f"np.sum(np.triu({s()} / (c[:, None] - c), 1))",
            ],
        }
        if self.theme in themed and self.chance(0.4):
            return self.pick(*themed[self.theme])
        return self.pick(
            s,
            lambda: f"np.tanh({s()} {self.pick('+', '-', '*')} {s()})",
            lambda: f"({v()}).{self.pick('sum', 'mean', 'max')}()",
            lambda: f"({v()})[{self.index()}]",
            lambda: f"np.sin({v()} @ {v()})",
            lambda: f"({s()} if {self.test()} else {s()})",
            lambda: f"max({s()}, {s()})",
            lambda: f"first_large({v()}, 0.4)",
            lambda: f"sum(np.cos(item) * j for j, item in enumerate({v()}) if j != 1)",
            lambda: f"np.sum(({v()})[{self.pick('c > 0', 'keep')}])",
            lambda: f"({self.matrix(depth - 1)})[{self.index()}, {self.index()}]",
        )

    def vector(self, depth: int = 2) -> str:
        if not depth:
            return self.pick(*self.names["vector"], *self.held(), "p['rows'][0]", "WEIGHTS", "x")
        s, v = partial(self.scalar, depth - 1), partial(self.vector, depth - 1)
        themed: dict[Theme, list[Option]] = {
            Theme.DTYPES: [
                lambda: f"({v()}).astype(np.float32)",
                lambda: f"({v()} {self.pick('+', '-', '*')} {self.pick('k', 'keep')})",
                lambda: f"({v()} / (k + 1))",
                lambda: f"(k + 1) ** np.tanh({v()})",
                lambda: f"np.sin({v()}) ** k",
                lambda: f"np.full(3, {s()}, np.float32)",
            ],
            Theme.KINDS: [
                lambda: f"(D @ {v()})",
                lambda: f"({v()} {self.pick('+', '-', '*')} c)",
                lambda: f"(D * {v()}).sum({self.pick('0', '1')})",
                lambda: f"(np.asarray(c) * {v()})",
            ],
            Theme.TIES: [
                lambda: f"np.{self.pick('maximum', 'minimum')}({v()}, {self.pick('0', v)})",
                lambda: f"{self.pick('symlog', 'softplus', 'sigmoid', 'huber')}({v()})",
                lambda: f"np.abs({v()}) ** {self.pick('2', '3')}",
                lambda: f"({v()}) ** {self.pick('0', '1', '2')}",
                lambda: f"np.cumprod({v()})",
            ],
            Theme.HOLES: [
                lambda: f"np.where(keep, {v()} * holes, {s()})",
                lambda: f"np.where(np.isfinite(holes), np.sin({v()} + holes), 0.0)",
                lambda: f"patched({v()} * holes, keep)",
                lambda: f"({v()} / keep)[[0, 2, 2]]",
            ],
        }
        if self.theme in themed and self.chance(0.4):
            return self.pick(*themed[self.theme])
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
            lambda: f"({self.matrix(depth - 1)}).reshape(-1)[{self.pick('1::3', '2:5')}]",
            lambda: f"np.take({self.matrix(depth - 1)}, {self.index()}, axis=1)",
        )

    def matrix(self, depth: int = 1) -> str:
        if not depth:
            return self.name("matrix")
        v, m = partial(self.vector, depth - 1), partial(self.matrix, depth - 1)
        return self.pick(
            m,
            lambda: f"({m()}).T",
            lambda: f"np.tanh(({v()})[:, None] * {v()} + {m()})",
            lambda: f"np.stack([{v()}, {v()}, {v()}], axis={self.pick('0', '1')})",
            lambda: f"np.diag({v()})",
        )
