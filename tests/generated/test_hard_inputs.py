"""Ordinary modules at inputs where the textbook formula cancels, overflows or gives NaN."""

import numpy as np
import pytest
import scipy.special
import scipy.stats
from mpmath import mp
from rightness import WEIGHTS, module, right

import vjpgen
from vjpgen.support.arrays import sum_rows
from vjpgen.support.sums import broadcast_sum

DTYPES = [np.float32, np.float64]
SMALL = scipy.special.expit(-44.0)
SATURATED, WINNER = np.array([[0.0, 44.0]]), np.array([[0.0, 1.0]])


def gradients(name, g, *args, **params):
    """By both ways, which must agree."""
    found = module(name).backward(g, *args, **params)
    right(module(name).vjp(*args, **params)[1](g), found, rtol=1e-5, atol=0)
    return found


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("rows", [1, 40_000])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "softmax2d"])
def test_a_saturated_row_among_others(name, rows, dtype):
    x, g = np.zeros((rows + 2, 2), dtype), np.tile(WINNER, (rows + 2, 1))
    x[0, 0], x[-1] = np.nan, SATURATED
    second = 2 if name == "softmax2d" else 1  # the channels, or the axis
    right(gradients(name, g[1:], x[1:], second)[-1], [-SMALL, SMALL], rtol=1e-5, atol=0)
    right(module(name).backward(g, x, second)[-1], [-SMALL, SMALL], rtol=1e-5, atol=0)
    right(module(name).jvp(g, x, second)[1][-1, 1], SMALL, rtol=1e-5, atol=0)


@pytest.mark.parametrize("gap", [3, 5, 8, 12, 16, 20, 30, 36, 40, 60])
@pytest.mark.parametrize("dtype", DTYPES)
def test_softmax_on_the_way_to_saturation(gap, dtype):
    x, g = np.array([0, 1, gap + 1], dtype), np.array([0.25, -1.0, 3.0], dtype)
    with mp.workdps(60):
        weights = np.array([mp.exp(float(entry)) for entry in x])
        p = weights / weights.sum()
        wanted = (p * (g.astype(float) - p @ g.astype(float))).astype(float)
    right(gradients("softmax", g, x), wanted, rtol=300 * np.finfo(dtype).eps, atol=0)


def test_losses_and_attention_when_saturated():
    wanted = [[SMALL, -SMALL]]
    right(gradients("cross_entropy", 1.0, SATURATED, WINNER), wanted, atol=0)
    right(gradients("cross_entropy2d", 1.0, SATURATED, WINNER, 2), wanted, atol=0)
    smoothed = gradients("cross_entropy", 1.0, SATURATED, [1], WINNER[0], label_smoothing=0.5)
    right(smoothed, 0.75 * np.array(wanted), atol=0)
    dkey = gradients("scaled_dot_product_attention", [[1.0]], [[1.0]], SATURATED.T, WINNER.T)[1]
    right(dkey, [[-SMALL], [SMALL]], atol=0)
    right(module("logsumexp").forward([0.0, -44.0]), SMALL, atol=0)


def test_a_compiled_softmax_when_saturated():
    def f(x):
        return scipy.special.softmax(x)[1]

    right(vjpgen.compile(f).grad(SATURATED[0]), [-SMALL, SMALL], atol=0)
    right(vjpgen.compile(f).hvp(WINNER[0], SATURATED[0]), [SMALL, -SMALL], atol=0)


def test_infinite_scores_share_the_probability():
    x = np.array([[np.inf, 1.0, -np.inf], [np.inf, 2.0, np.inf], [0.0, 0.0, -np.inf]])
    p = np.array([[1, 0, 0], [0.5, 0, 0.5], [0.5, 0.5, 0]])
    right(module("logsumexp").forward(x, 1), [np.inf, np.inf, np.log(2)])
    right(gradients("logsumexp", np.ones(3), x, 1), p)
    right(module("softmax").forward(x, 1), p)
    right(np.exp(module("log_softmax").forward(x, 1)), p)
    right(gradients("log_softmax", np.ones((3, 3)), x, 1), 1 - 3 * p)
    right(module("cross_entropy").forward(x, [0, 0, 0], reduction="none"), -np.log(p[:, 0]))
    right(gradients("cross_entropy", 3.0, x, [0, 0, 0]), p - [1, 0, 0])


def test_logsumexp_of_a_number_keeps_one_axis():
    out, pullback = module("logsumexp").vjp(2.0, keepdims=True)
    right((out, pullback([3.0])), (scipy.special.logsumexp(2.0, keepdims=True), 3.0))


@pytest.mark.parametrize("columns", [8, 14, 17])
@pytest.mark.parametrize("dtype", [*DTYPES, np.complex64])
def test_lstsq_fits_as_closely_as_numpy(columns, dtype):
    a = np.vander(np.linspace(0, 1, 30), columns).astype(dtype)
    b = a @ np.ones(columns, dtype)
    ours, numpys = module("lstsq").forward(a, b), np.linalg.lstsq(a, b)
    misses = [np.abs(a @ x[0].astype(complex) - b).max() for x in (ours, numpys)]
    assert misses[0] <= 10 * misses[1] + 1e-13
    assert ours.rank == numpys[2]
    right(ours.residuals, numpys[1], rtol=1e-4, atol=1e-25)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("dtype, far", [(np.float32, 1e3), (np.float64, 1e11)])
def test_distances_of_close_points_far_from_the_rest(metric, dtype, far):
    points = np.array([[far, far], [far + 3e-3, far + 4e-3], [0, 0]], dtype)
    gap = (points[0] - points[1]).astype(float)
    slope = gap / np.linalg.norm(gap) if metric == "euclidean" else 2 * gap
    right(gradients("pdist", [1.0, 0, 0], points, metric), [slope, -slope, [0, 0]], atol=0)
    first, second = gradients("cdist", [[1.0, 0]], points[:1], points[1:], metric)
    right((first, second), ([slope], [-slope, [0, 0]]), atol=0)
    tangent = np.array([[0.375, 0.875], [0, 0], [0, 0]])
    right(module("pdist").jvp(tangent, points, metric)[1][0], slope @ tangent[0], atol=0)


def test_an_infinite_point_spoils_no_other_pair():
    found = gradients("cdist", [[1.0, 0]], [[3.0, 4.0]], [[0, 0], [np.inf, 0]])
    right(found, ([[0.6, 0.8]], [[-0.6, -0.8], [0, 0]]))


def standardised(x):
    return (x - x.mean()) / np.sqrt(np.mean((x - x.mean()) ** 2))


LAYERS = {
    "layer_norm": ((1, 4), ((4,),), {"eps": 0}, standardised),
    "group_norm": ((1, 4), (1,), {"eps": 0}, standardised),
    "batch_norm": ((4, 1), (None, None), {"eps": 0, "training": True}, standardised),
    "rms_norm": ((1, 4), ((4,),), {"eps": 0}, lambda x: x / np.sqrt(np.mean(x * x))),
    "normalize": ((1, 4), (), {"eps": 0}, lambda x: x / np.sqrt(np.sum(x * x))),
    "local_response_norm": (
        *((1, 4, 1), (7,), {"alpha": 1, "beta": 0.5, "k": 0}),
        lambda x: x / np.sqrt(np.sum(x * x) / 7),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize(
    "dtype, unit",
    [(np.float32, x) for x in (1e-30, 1e20, 1e30, 3e38)] + [(float, x) for x in (1e-200, 1.7e308)],
)
def test_a_normalising_layer_does_not_depend_on_the_unit(name, dtype, unit):
    shape, args, params, plain = LAYERS[name]
    x, g = np.array([0.75, 1, -1, 0.5]).reshape(shape), np.array([4.0, -8, 16, 8]).reshape(shape)
    moves = 1e-30j * np.eye(4).reshape(4, *shape)
    slopes = np.reshape([np.sum(g * plain(x + move)).imag * 1e30 for move in moves], shape)
    overflows = name == "batch_norm" or unit / np.finfo(dtype).max.item() > 0.5  # a sum may
    with np.errstate(all="ignore" if overflows else None):
        out, pullback = module(name).vjp((x * unit).astype(dtype), *args, **params)
        dx = pullback((g, None, None) if name == "batch_norm" else g)
    right(out[0] if name == "batch_norm" else out, plain(x), rtol=1e-5)
    right(dx.astype(float) * unit, slopes, rtol=1e-4, atol=1e-4)


def test_a_huge_row_leaves_the_others_their_eps():
    x = np.array([[3e30, -4e30, 1e30], [3e-3, -4e-3, 1e-3]])
    wanted = x / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    right(module("layer_norm").forward(x.astype(np.float32), 3), wanted, rtol=1e-5)


def test_a_batchs_variance_whose_sum_is_out_of_range():
    x = np.tile(np.float32([[1e19], [-1e19]]), (50, 1))
    found = module("batch_norm").forward(x, None, None, training=True).running_var
    right(found, x.astype(float).var(0, ddof=1), rtol=1e-5)


@pytest.mark.parametrize("cov", [-1.0, 0.0, [1.0, -1.0]])
@pytest.mark.parametrize("name", ["logpdf", "pdf", "entropy"])
def test_a_variance_that_is_not_positive_is_refused(name, cov):
    args = [np.ones(2)] * (name != "entropy") + [np.zeros(2), cov]
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        module(f"multivariate_normal_{name}").forward(*args)


@pytest.mark.parametrize("cov", [2.0, np.eye(3), WEIGHTS @ WEIGHTS.T])
def test_a_normal_density_is_zero_at_infinity(cov):
    x, mean = np.array([[np.inf, 1, 2], [np.inf, -np.inf, 0], [1, 2, 3]]), np.zeros(3)
    last = scipy.stats.multivariate_normal.logpdf(x[2], mean, cov)
    right(module("multivariate_normal_logpdf").forward(x, mean, cov), [-np.inf, -np.inf, last])
    right(module("multivariate_normal_pdf").forward(x, mean, cov), [0, 0, np.exp(last)])
    for name, g in (("pdf", [1.0, 1, 1]), ("logpdf", [0.0, 0, 1])):
        dx, *others = gradients(f"multivariate_normal_{name}", g, x, mean, cov)
        alone = gradients(f"multivariate_normal_{name}", 1.0, x[2], mean, cov)
        right((dx[:2], dx[2], *others), (np.zeros((2, 3)), *alone))
    assert np.isnan(module("multivariate_normal_logpdf").forward([np.nan, 0, 0], mean, cov))


def test_the_slope_of_a_log_density_at_infinity_is_infinite():
    dx, _, dcov = gradients("multivariate_normal_logpdf", 1.0, [np.inf, 1], [0, 0], [1.0, 1.0])
    right((dx, dcov), ([-np.inf, -1], [np.inf, 0]))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("others", [(), (2,), (130,), (2, 2)])
def test_nearest_interpolation_reads_the_entries_that_pytorch_does(mode, dtype, others):
    torch = pytest.importorskip("torch")
    wishes = [(old, {"size": (*others, new)}) for old in (2, 14, 26) for new in range(1, 100)]
    wishes += [(10, {"scale_factor": (*[1.0] * len(others), x)}) for x in (0.7, 1.05, 1.1, 2.05)]
    for old, wish in wishes:
        x = np.zeros((1, 1, *others, old), dtype) + np.arange(old, dtype=dtype)
        wanted = torch.nn.functional.interpolate(torch.tensor(x), mode=mode, **wish).numpy()
        out, pullback = module("interpolate").vjp(x, mode=mode, **wish)
        assert np.array_equal(out, wanted), (old, wish)
        counts = np.bincount(wanted.astype(int).ravel(), minlength=old)
        assert np.array_equal(pullback(np.ones_like(out)).reshape(-1, old).sum(0), counts)


@pytest.mark.parametrize("repeats", [2, 3])
def test_interp_at_a_knot_given_more_than_once(repeats):
    xp = np.array([0.0, *[1.0] * repeats, 2.0])
    right(gradients("interp", np.ones(3), [0.5, 1.0, 1.5], xp, 3 * xp, wrt="x"), [3, 3, 3])
    right(gradients("interp", 1.0, 1.0, xp, xp * xp, wrt="x"), 1.0)


def test_interp_at_a_knot_beside_an_infinite_value():
    with np.errstate(invalid="ignore"):
        right(module("interp").forward([0, 1, 1.5], [0, 1, 2], [0, 1, np.inf]), [0, 1, np.inf])


def test_interp_without_knots():
    out, pullback = module("interp").vjp([], [], [], left=0.0, right=1.0)
    right((out, *pullback(out)), ([], [], [], []))
    with pytest.raises(ValueError, match="xp is empty"):
        module("interp").forward([1.0], [], [])


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_sum_warns_just_where_numpys_does(dtype):
    for shape in [(rows, columns) for rows in range(2, 12) for columns in range(2, 12)]:
        x = np.full(shape, np.inf, dtype)
        with np.errstate(all="raise"):
            for total in (broadcast_sum(x, 0), broadcast_sum(x, 1), sum_rows(x), sum_rows(x[None])):
                assert (total == np.inf).all()
    with pytest.warns(RuntimeWarning, match="invalid"):
        broadcast_sum(np.array([np.inf, -np.inf], dtype), 0)
