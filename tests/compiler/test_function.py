"""`vjpgen.Function`."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from scipy.special import struve
from trees import flat, random_like, slope

import vjpgen

RNG = np.random.default_rng(0)
V, W = RNG.normal(size=(2, 3)), RNG.normal(size=(3, 3))


def graph(v, w, labels=None):
    z = v @ w
    own = struve(1, np.ravel(v))
    return {"z": z, "loss": np.sum(np.log(z**2)), "order": np.argsort(z), "own": own}


F = vjpgen.Function(graph)


def test_forward_keeps_what_backward_needs():
    state, outputs = F.forward({"v": V, "w": W}, outputs=["z"], keep_for_backward={"z"})
    assert list(outputs) == ["z"]
    np.testing.assert_allclose(outputs["z"], V @ W)
    assert list(F.backward(state, {"z": V}, {"w"})) == ["w"]
    found = F.backward(state, V)
    np.testing.assert_allclose(found["w"], V.T @ V)
    np.testing.assert_allclose(found["v"], V @ W.T)


def test_only_what_is_asked_is_computed():
    state, _ = F.forward({"v": 0 * V, "w": W}, ["z"])  # the logarithm would warn
    assert state is None
    assert list(F.forward({"v": V, "w": W})[1]) == ["z", "loss", "order", "own"]
    np.testing.assert_array_equal(F.forward({"v": V}, "own")[1]["own"], struve(1, V.ravel()))


def test_a_lone_argument_may_be_bare_and_hold_integers():
    square = vjpgen.Function(lambda x: {"y": x * x})
    state, _ = square.forward(np.array([1, 2]), keep_for_backward=["y"])
    np.testing.assert_array_equal(square.backward(state, np.ones(2), ["x"])["x"], [2.0, 4.0])


def test_a_mistake_is_named():
    state, _ = F.forward({"v": V, "w": W}, keep_for_backward=["z", "order", "own"])
    for call, cause in [
        (
            lambda: F.forward({"v": V, "ww": W}),
            "'ww' is not a parameter of graph; did you mean 'w'",
        ),
        (lambda: F.forward({"v": V}), "needs the argument w"),
        (lambda: F.forward({"v": V, "w": W}, ["los"]), "'los' is not an output"),
        (lambda: F.forward(V), "pass a dict of the arguments v, w"),
        (lambda: F.backward(None, {"z": V}, ["w"]), "the state is None"),
        (lambda: F.backward(state, {"loss": 1.0}, ["w"]), "not an output that forward kept"),
        (lambda: F.backward(state, {"z": V}, ["u"]), "'u' is not a parameter"),
        (lambda: F.backward(state, {"z": V[0]}, ["w"]), r"output 'z' has shape \(3,\)"),
        (lambda: F.backward(state, {"z": V, "order": V}, ["w"]), "order does not depend .* on w"),
        (lambda: F.backward(state, {"own": V.ravel()}, ["v"]), "struve has no gradient rule"),
        (lambda: vjpgen.Function(graph).backward(state, {"z": V}), "this Function's forward"),
        (lambda: vjpgen.Function(graph, sequences=["x"]), "'x', which is no parameter"),
        (lambda: vjpgen.Function(lambda x: (x, x)), "must return a dict"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            call()


def test_an_output_without_a_rule_does_not_spoil_the_others():
    state, _ = F.forward({"v": V, "w": W}, keep_for_backward=["z", "own"])
    np.testing.assert_allclose(F.backward(state, {"z": V}, ["v"])["v"], V @ W.T)


def recurrent(x, params, h0):
    h, states = h0, []
    for t in range(x.shape[0]):
        h = np.tanh((x[[t]] @ params["E"])[0] + h @ params["U"])
        states.append(h)
    return {"states": np.stack(states), "h": h}


PARAMS, H0 = {"E": RNG.normal(size=(3, 2)), "U": RNG.normal(size=(2, 2))}, RNG.normal(size=2)
BATCH = [RNG.normal(size=(length, 3)) for length in (1, 4, 2)]


def test_a_minibatch_of_sequences_gives_lists_and_summed_gradients():
    function, point = (
        vjpgen.Function(recurrent, sequences=["x"]),
        {"x": BATCH, "params": PARAMS, "h0": H0},
    )

    def states(point):
        return [recurrent(x, point["params"], point["h0"])["states"] for x in point["x"]]

    state, outputs = function.forward(point, keep_for_backward=["states"])
    np.testing.assert_allclose(flat(outputs["states"]), flat(states(point)))
    g, direction = random_like(RNG, outputs["states"]), random_like(RNG, point)
    found = function.backward(state, {"states": g}, list(point))
    assert [x.shape for x in found["x"]] == [x.shape for x in BATCH]
    assert flat(found) @ flat(direction) == pytest.approx(flat(g) @ slope(states, point, direction))


def test_sequences_may_be_sparse():
    function, found = vjpgen.Function(recurrent, sequences=["x"]), []
    for kind in (np.asarray, scipy.sparse.csr_array, scipy.sparse.csr_matrix):
        batch = [kind(np.eye(3)[words]) for words in ([0, 2, 2], [1])]
        state, _ = function.forward({"x": batch, "params": PARAMS, "h0": H0}, ["h"], ["h"])
        found.append(flat(function.backward(state, {"h": [H0, H0]}, ["params"])))
    np.testing.assert_allclose(found[1:], [found[0]] * 2)
    with pytest.raises(ValueError, match="x is a constant"):
        function.backward(state, {"h": [H0, H0]}, ["x"])


def test_state_is_carried_between_minibatches_and_no_gradient_crosses():
    function = vjpgen.Function(recurrent, sequences=["x"], carry={"h0": "h"})
    shared = {"params": PARAMS, "h0": H0}
    with pytest.raises(ValueError, match="sequence 1 continues, but none has run"):
        function.forward({"x": BATCH[:2], **shared}, sequence_starts=[True, False])
    _, first = function.forward({"x": BATCH[:2], **shared}, sequence_starts=[True, True])
    first["h"][1][:] = np.nan  # the Function has its own copy
    function = pickle.loads(pickle.dumps(function))
    state, second = function.forward(
        {"x": BATCH[1:], **shared}, ["states"], ["states"], sequence_starts=[True, False]
    )
    whole = recurrent(np.vstack(BATCH[1:]), PARAMS, H0)["states"]
    np.testing.assert_allclose(second["states"][0], whole[:4])
    np.testing.assert_allclose(second["states"][1], whole[4:])

    def states(point):
        fresh = recurrent(BATCH[1], point["params"], point["h0"])
        return [fresh["states"], recurrent(BATCH[2], point["params"], whole[3])["states"]]

    g, direction = random_like(RNG, second["states"]), random_like(RNG, shared)
    found = function.backward(state, {"states": g}, list(shared))
    assert flat(found) @ flat(direction) == pytest.approx(
        flat(g) @ slope(states, shared, direction)
    )
