"""The calls that are listed in tools/calls, and what makes an imitation safe."""

import numpy as np
import pytest
import scipy.linalg
import scipy.signal

import vjpgen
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
