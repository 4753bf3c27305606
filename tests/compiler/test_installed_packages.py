"""The Python of installed packages is read as it stands, and so is what it is written with."""

import collections
import dataclasses
import itertools
import typing

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from commands import vjpgen as command
from rightness import WEIGHTS, X3, compiled, original, right
from sklearn.utils import check_array

import vjpgen
from tools.walk.subjects import Subject
from tools.walk.trials import judged, smooth_call, walked

OFF = np.False_


def identity_of_a_length(x):
    return np.sum(np.identity(len(x)) * x**2 * WEIGHTS)


def inverted_flag(x):
    return np.sum(x**2 * ~OFF)


def polynomials(x):
    return (np.poly1d(x) * np.poly1d([1.0, 2.0])).deriv()(0.7)


def validated(x):
    xp = x.__array_namespace__()
    return xp.sum(check_array(np.array(WEIGHTS * x, copy=np._CopyMode.IF_NEEDED), copy=True) ** 2)


def spectrum(x):
    return scipy.signal.welch(np.outer(x, X3).ravel(), nperseg=4)[1] @ X3


def method_on_data(x):
    return x @ x * scipy.stats.gaussian_kde(X3).integrate_box_1d(0, 2)


class Pair(typing.NamedTuple):
    first: np.ndarray
    second: float


def matched(x):
    match Pair(x, x[0]):
        case Pair(first, second):
            return np.sum(first * second)


@dataclasses.dataclass(frozen=True)
class State:
    pair: Pair
    act: typing.Callable = np.tanh

    def after(self, row):
        first, second = self.pair
        return State(Pair(self.act(first + second * row), first @ row))


def history(x):
    states = [State(Pair(x, 1.0))]
    for row in WEIGHTS:
        states.append(states[-1].after(row * x))
    return sum(state.pair.first[0] * state.pair.second for state in states[1:]) / len(states)


def least_tuple(x):
    size, place, weight = min((row @ x, i, x[i] ** 2) for i, row in enumerate(WEIGHTS[::-1]))
    return size * weight + np.sum(np.ravel(x, order="K")[:place])


def by_indices(x):
    table = (WEIGHTS * x).astype([np.float32, np.float64][int(x[0] > 0)])
    return sum(table[index] ** 2 * index[1] for index in np.ndindex(*table.shape))


def iterators(x):
    total = sum(a * b for a, b in zip((v * v for v in x), itertools.cycle([1, 2]), strict=False))
    total += sum(a * b for a, b in itertools.zip_longest(x, [2.0], fillvalue=3.0))
    total += sum(a * b**2 * c for a, b, c in itertools.combinations_with_replacement(x, 3))
    total += sum(a * b**2 for a, b in itertools.permutations(x, 2))
    return total + sum(v * i[0] for i, v in np.ndenumerate(WEIGHTS * x)) + np.multiply(*x[:2])


def tables(x):
    sums = collections.defaultdict(float)
    for key, value in zip("aba", [x[0], x[1], x[2]], strict=True):
        sums[key] += value**2
    return sum(sums[key] for key in sums.keys() - {"b"}) * collections.OrderedDict(c=x[1])["c"]


def by_rows(x):
    return np.vectorize(lambda row, c: c * row @ row, signature="(n),()->()")(WEIGHTS * x, x) @ X3


class Doubling:
    def __init__(self, **attributes):
        self.__dict__.update(attributes)

    def __getattribute__(self, name):
        found = object.__getattribute__(self, name)
        return 2 * found if name == "weight" else found


def hooked(x):
    return np.sum(Doubling(weight=x).weight ** 2)


@pytest.mark.parametrize(
    "function",
    [
        *(identity_of_a_length, inverted_flag, polynomials, validated, spectrum, method_on_data),
        *(matched, history, by_indices, least_tuple, iterators, tables, by_rows, hooked),
    ],
)
def test_it_agrees_with_differences(function):
    right(compiled(function, X3), original(function, X3))


@pytest.mark.parametrize("use", [np.shape, lambda pairs: pairs, lambda pairs: (1, 2) in pairs])
def test_a_list_of_objects_is_never_taken_for_its_tuples(use):
    with pytest.raises(vjpgen.CompileError, match="list or dict of objects"):
        vjpgen.compile(lambda x: (x, use([Pair(v, v) for v in x]))).forward(X3)


def test_a_dict_of_attributes_that_is_out_of_date_is_refused():
    def outdated(x):
        made = Doubling(scale=x)
        attributes = vars(made)
        made.scale = 2 * x
        return np.sum(attributes["scale"])

    with pytest.raises(vjpgen.CompileError, match="read it again"):
        compiled(outdated, X3)


def test_the_only_path_that_uses_the_input_gives_its_own_refusal():
    def mostly_unread(x):
        return 0.0 if x.size == 0 else eval("x")

    with pytest.raises(vjpgen.CompileError, match="`eval` cannot"):
        compiled(mostly_unread, X3)


def test_a_refusal_in_a_library_starts_at_the_users_line_and_its_advice_works():
    def score(x, test=scipy.stats.shapiro):
        return test(x)[0] + x @ x

    with pytest.raises(vjpgen.CompileError, match=r"(?s)^\S*test_installed.*opaque.*swilk\("):
        compiled(score, X3)
    statistic = vjpgen.opaque(lambda x: scipy.stats.shapiro(x).statistic)
    statistic.backward(lambda g, out, x: g * original(statistic, x)[1])
    x = X3**2
    right(compiled(lambda x: statistic(x) + x @ x, x), original(score, x), rtol=1e-4)


def test_the_command_takes_a_module_and_a_method(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = "class Line:", "    def at(self, x):", "        return self.slope * x**2"
    (tmp_path / "line.py").write_text("\n".join(lines))
    written = {}
    for source in ("scipy.optimize:rosen", "line.py:Line.at"):
        assert command("compile", source, "-o", "out.py").exit_code == 0
        exec((tmp_path / "out.py").read_text(), written.setdefault(source, {}))
    right(written["scipy.optimize:rosen"]["grad"](X3), scipy.optimize.rosen_der(X3))
    right(written["line.py:Line.at"]["grad"](collections.namedtuple("Line", "slope")(3), 2.0), 12)


@pytest.mark.parametrize(
    ("package", "only"),
    [("sklearn", r"kernels\.|Scaler\.|squared_error"), ("scipy", r"distance\.")],
)
def test_a_sample_of_the_walk_is_right(package, only):
    found = [x.verdict for x in walked(package, only, seed=0, most=4)]
    assert "wrong" not in found
    assert found.count("right") >= 3


def test_the_walk_tells_a_wrong_gradient_from_a_refusal():
    def held(x):
        return x * vjpgen.stop_gradient(x)

    def unread(x):
        return eval("x")

    for function, verdict in ((held, "wrong"), (unread, "refused")):
        trial = smooth_call(Subject("", lambda function=function: function))
        assert judged(trial, seconds=20).verdict == verdict
