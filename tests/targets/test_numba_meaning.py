"""Lists, integers, views and errors in kernels, against the functions themselves."""

import logging

import numba
import numpy as np
import pytest
from compiled_checks import CLOSE
from trees import slope

import vjpgen
from vjpgen.targets.numba import replaying

X = np.array([0.3, -0.5, 0.8, 0.6, -0.2, 0.9, 0.4])


@pytest.fixture(autouse=True)
def refusals(caplog, monkeypatch, tmp_path):
    """Why kernels left calls to NumPy. They test each index here, and none may be out of range."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    caplog.set_level(logging.DEBUG, "vjpgen")
    return lambda: [
        x.exc_info[0].__name__ for x in caplog.records if "without kernels" in x.message
    ]


def native(function):
    return vjpgen.compile(function, target="numba")


def assert_has_the_slope_of_its_text(function):
    model, direction = native(function), np.cos(np.arange(len(X)))
    value, gradient = model.value_and_grad(X)
    assert value == pytest.approx(function(X), rel=1e-12)
    np.testing.assert_allclose(gradient @ direction, slope(function, X, direction), **CLOSE)
    assert "run in NumPy" not in " ".join(model.source_for(X).split())


def trajectory(x):
    states = [x]
    for _ in range(len(x) * 3):
        states.append(states[-1] - 0.1 * states[-1] * states[-1] * states[-1])
    return np.sum(states[-1] * states[2])


def test_a_list_of_states_gives_its_slope_when_the_tape_is_kept_in_segments(monkeypatch, refusals):
    monkeypatch.setattr(replaying, "MOST_SAVED", 0)
    assert_has_the_slope_of_its_text(trajectory)
    assert refusals() == ["Declined"]  # by the kernel that keeps the whole tape


def unevenly_appended(x):
    found = [1.0]
    for i, entry in enumerate(x):
        found.append(entry * found[i])
        if entry > 0:
            found.append(entry)
        found.append(entry * entry)
    return np.sum(np.array(found) ** 2)


def test_a_list_has_room_for_all_that_a_trip_appends(refusals):
    assert_has_the_slope_of_its_text(unevenly_appended)
    assert not refusals()


def halved_and_listed(x):
    weights = []
    for k in range(len(x)):
        weights.append(0.5**k)
    early = np.array(weights)
    for k in range(len(x)):
        weights.append(weights[k] / 2)
    return x * weights[-1], early, weights


def test_a_list_keeps_pythons_numbers_and_an_array_of_it_keeps_its_length(refusals):
    x = X.astype(np.float32)
    scaled, early, weights = found = native(halved_and_listed)(x)
    np.testing.assert_equal(found, halved_and_listed(x))
    assert (scaled.dtype, len(early), type(weights[0])) == (np.float32, len(x), float)
    assert not refusals()


def whole_numbers(x, first, count):
    products = [1]
    for k in range(count):
        products.append(products[-1] * (k + 1))
    for k in range(first, first + 2):
        x = x + k * k * k
    return x + products[-1]


def test_pythons_integers_never_wrap_around(refusals):
    model = native(whole_numbers)
    for first, count in ((1, 5), (3_000_000, 5), (-3_000_000, 5), (1, 25)):
        assert model(0.5, first, count) == whole_numbers(0.5, first, count)
    assert refusals() == ["Declined"] * 3


def changed_through_views(x, i):
    a = np.exp(x) * x
    a.ravel()[4] = x[0, 1]
    np.multiply(x[0], 2, out=a[i])
    return np.sum(a * a)


def test_a_change_through_a_reshaped_array_is_seen_only_where_numpy_makes_a_view():
    model, x = native(changed_through_views), np.linspace(0, 1, 9).reshape(3, 3)
    for given in (x, x.T):
        assert model(given, 0) == pytest.approx(changed_through_views(given, 0), rel=1e-13)


def first_square_above(x, least):
    for entry in x:
        if entry > least:
            found = entry * entry
            break
    return 2 * found


def added_to_a_part(x, more):
    a = 2 * x
    a[1:] += more
    return np.sum(a * a)


def test_what_is_an_error_in_numpy_gives_no_number():
    with pytest.raises(UnboundLocalError):
        native(first_square_above)(X, 1.0)
    with pytest.raises(ValueError, match="broadcast"):
        native(added_to_a_part)(X, np.ones((1, len(X) - 1)))


def with_aux(x):
    grown = np.exp(x) * x
    return np.sum(grown), grown


def test_aux_comes_out_beside_a_kernels_results():
    _, pullback, aux = vjpgen.compile(with_aux, has_aux=True, target="numba").vjp(X)
    np.testing.assert_allclose([aux, pullback(1.0)], np.exp(X) * [X, X + 1], rtol=1e-13)


def kept_through_empty_loops(x, counts):
    rows = np.zeros((len(counts), len(x)))
    for i in range(len(counts)):
        for j in range(counts[i]):
            latest = x * (i + j + 1)
        rows[i] = latest
    return rows


def test_an_array_outlasts_the_trips_that_do_not_assign_it(refusals):
    model, counts = native(kept_through_empty_loops), np.array([2, 0, 1, 0])
    np.testing.assert_array_equal(model(X, counts), kept_through_empty_loops(X, counts))
    assert not refusals()
    with pytest.raises(UnboundLocalError):
        model(X, counts[1:])


def rolled_into_rows(x, count):
    rows = np.zeros((count, len(x)))
    for i in range(len(x)):
        if x[i] > 0:
            rows[i] = np.concatenate([2 * x[1:], x[:1]])
    return rows


def test_a_row_is_not_written_before_its_index_is_tested(refusals):
    with pytest.raises(IndexError):
        native(rolled_into_rows)(X, 2)
    assert refusals() == ["Declined"]


def with_tests_of_lists(x):
    zeros, total = [], 0.0
    for entry in x[:1]:
        zeros.append(0 * entry)
    for entry in x:
        if zeros:
            total += entry
        if zeros[:1]:
            total *= entry
    return total


def with_flags_that_become_numbers(x):
    mask = x > 0
    for _ in x:
        mask = (mask + mask) * x
    return np.sum(mask)


def with_flags_of_two_kinds(x):
    flag, total = True, 0.0
    for entry in x:
        total += entry * (flag + flag)
        flag = entry > 0
    return total


@pytest.mark.parametrize(
    "function", [with_tests_of_lists, with_flags_that_become_numbers, with_flags_of_two_kinds]
)
def test_lists_and_flags_are_not_taken_for_numbers(function):
    assert native(function)(X) == pytest.approx(function(X), rel=1e-13)


def named_like_support_code(x, y):
    x = np.sort(x)
    for _ in range(len(y)):
        x *= y
        in_place = x + y
        x = in_place * x
    return x, in_place


def test_a_kernels_variable_hides_nothing_from_the_numpy_lines(refusals):
    y = np.ones(1)  # which the kernel does not broadcast
    np.testing.assert_allclose(native(named_like_support_code)(X, y), named_like_support_code(X, y))
    assert refusals()
