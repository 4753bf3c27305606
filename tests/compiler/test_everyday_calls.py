"""The calls that are listed in tools/calls, and what makes an imitation safe."""

import numpy as np
import pytest
import scipy
from mpmath import mp

import vjpgen
from tools.calls import distributions, everyday
from vjpgen.frontend import rewrites


def test_an_imitation_that_comes_to_another_value_is_an_error(monkeypatch):
    monkeypatch.setitem(rewrites.IMITATIONS, "numpy.ptp", lambda a: np.max(a))
    model = vjpgen.compile(lambda x: np.ptp(x))
    assert model.forward(np.array([1.0, 4.0])) == 3
    with pytest.raises(ValueError, match=r"np\.ptp has no gradient for these arguments"):
        model.vjp(np.array([1.0, 4.0]))


def test_an_option_that_an_imitation_lacks_is_refused():
    with pytest.raises(vjpgen.CompileError, match="'where' is not modelled"):
        vjpgen.compile(lambda x: np.fmod(x, 3, where=x > 2)).vjp(np.arange(8.0))


def test_the_value_and_the_errors_are_the_librarys_own():
    x = np.random.default_rng(0).normal(size=50).astype(np.float32)
    out, pullback = vjpgen.compile(lambda x: np.cov(x, dtype=np.float32)).vjp(x)
    assert out == np.cov(x, dtype=np.float32)
    assert out.dtype == pullback(1.0).dtype == np.float32
    with pytest.raises(ValueError, match="infs or NaNs"):
        vjpgen.compile(lambda a: scipy.linalg.eigvalsh(a)).vjp(np.full((2, 2), np.nan))


def test_a_long_signal_is_filtered_without_a_matrix():
    x = np.zeros(200_000)
    model = vjpgen.compile(lambda x: scipy.signal.lfilter([1.0], [1, -0.5], x)[-1])
    np.testing.assert_allclose(model.grad(x)[-30:], 0.5 ** np.arange(30)[::-1])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "call",
    [
        "np.sum(special.gammaincinv(w, p) + special.kv(a, w) + special.erfinv(p))",
        "np.sum(special.ellipk(a - 1.7) + special.boxcox(w, a - 1.7))",
        "special.wofz(x + 1j * w).real",
        "(lambda z: np.real(z + z * z) * 2)(1j * x + 1)",
        "np.polyfit(t, y, 2)",
        "stats.multivariate_normal(v, S).logpdf(X)",
        "stats.norm(a, b).interval(0.9)",
        "interpolate.CubicSpline(t, y)(points)",
        "interpolate.make_interp_spline(t, X, bc_type='natural')(w, 1)",
    ],
)
def test_calls_agree_with_their_differences(call):
    everyday.compare(call, thorough=call.startswith("np.sum"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("case", "method"),
    [
        ("genextreme 0.0", "logpdf"),
        ("genpareto 0.0", "ppf"),
        ("gamma 0.6", "logsf"),
        ("beta 2.3 1.6", "cdf"),
        ("skewnorm 0.0", "logcdf"),
        ("truncnorm 9.0 12.0", "logpdf"),
        ("nbinom 3.5 0.4", "logsf"),
    ],
)
def test_a_distribution_is_right_in_its_tails_and_outside_its_support(case, method):
    distributions.compare(case, method)


def test_invalid_parameters_give_nan_and_no_zero_gradient():
    model = vjpgen.compile(lambda c: scipy.stats.weibull_min.logpdf([-1.0, 2.0], c)[0])
    assert model.value_and_grad(2.0) == (-np.inf, 0)
    assert np.isnan(model.value_and_grad(-2.0)).all()


PRIOR = scipy.stats.lognorm(0.5, scale=2.0)
CURVE = scipy.interpolate.CubicSpline([0.0, 1, 2, 3], [0.0, 1, 8, 27])


class Ramp(scipy.stats.rv_continuous):
    def _pdf(self, x, c):
        return c * x ** (c - 1)


RAMP = Ramp(a=0, b=1)


def test_objects_from_outside_the_function():
    assert vjpgen.compile(lambda x: PRIOR.logpdf(x)).grad(2.0) == pytest.approx(-0.5)
    assert vjpgen.compile(lambda x: CURVE(x)).grad(1.5) == pytest.approx(3 * 1.5**2)
    assert vjpgen.compile(lambda c: RAMP.logpdf(0.5, c)).grad(2.0) == pytest.approx(0.5 - np.log(2))


@pytest.mark.parametrize(("a", "x"), [(1e-3, 5.0), (2.5, 1e-30), (2.5, 300.0), (3e4, 3.02e4)])
def test_the_gradient_in_a_shape_has_nine_digits(a, x):
    with mp.workdps(40):
        if x > a:
            exact = -mp.diff(lambda s: mp.gammainc(s, x, mp.inf, regularized=True), a)
        else:
            exact = mp.diff(lambda s: mp.gammainc(s, 0, x, regularized=True), a)
    found = vjpgen.compile(lambda a, x: scipy.special.gammainc(a, x), 0).grad(a, x)
    assert found == pytest.approx(float(exact), rel=1e-9, abs=0)
