"""`to_torch` under PyTorch's hooks, checkpoints and tracers."""

import pickle
import weakref

import numpy as np
import pytest
from adapter_calls import RANDOM, compiled, module, random_op
from rightness import right

from vjpgen.adapters import to_torch

torch = pytest.importorskip("torch")
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*torch.jit:DeprecationWarning", "ignore:Output nr 1. of the|Trace had nondeterministic"
)

X = np.array([1.0, 2.0, 3.0])


def sine(x):
    return np.sin(x)


@pytest.fixture(params=["module", "compiled"])
def sin(request):
    return to_torch(module("sin") if request.param == "module" else compiled(sine))


def output_and_gradient(f, values):
    x = torch.tensor(values, requires_grad=True)
    out = f(x)
    out.sum().backward()
    return out.detach().numpy(), x.grad.numpy()


def test_a_saved_tensor_may_be_changed_where_pytorch_allows_it(sin):
    def changing(x):
        out = sin(h := x * 1)
        h.mul_(3)
        return out

    with torch.autograd.graph.allow_mutation_on_saved_tensors():
        right(output_and_gradient(changing, X), (np.sin(X), np.cos(X)))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        output_and_gradient(changing, X)


def test_the_gradient_comes_from_what_a_hook_unpacks(sin):
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.detach() * 2, lambda x: x):
        right(output_and_gradient(sin, X), (np.sin(X), np.cos(2 * X)))


def test_a_checkpoint_frees_the_input(sin):
    buffers = []

    def block(x):
        buffers.append(weakref.ref((h := 2 * x).untyped_storage()))
        return sin(h)

    out = checkpoint(block, x := torch.tensor(X, requires_grad=True), use_reentrant=False)
    assert buffers[0]() is None
    right(torch.autograd.grad(out.sum(), x)[0], 2 * np.cos(2 * X))


def exported(f, x):
    model = type("Model", (torch.nn.Module,), {"forward": lambda self, x: f(x)})
    return torch.export.export(model(), (x,)).module()


TRACERS = {
    "trace": lambda f, x: torch.jit.trace(lambda x: f(x), x),
    "make_fx": lambda f, x: make_fx(lambda x: f(x))(x),
    "symbolic": lambda f, x: make_fx(lambda x: f(x), tracing_mode="symbolic")(x),
    "export": exported,
    "compile": lambda f, x: torch.compile(lambda x: f(x * 1) * 1, backend="aot_eager"),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_op_follows_its_input(sin, tracer):
    traced = TRACERS[tracer](sin, zeros := torch.zeros(3, dtype=torch.float64))
    traced(zeros)
    right(output_and_gradient(traced, X), (np.sin(X), np.cos(X)))


@pytest.mark.parametrize("mode", ["real", "fake"])
def test_a_traced_gradient_follows_its_input(sin, mode):
    example = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    traced = make_fx(lambda x: torch.autograd.grad(sin(x).sum(), x)[0], tracing_mode=mode)(example)
    right(traced(torch.tensor(X)), np.cos(X))


def large(x):
    return x[x > 9]


def test_an_exported_op_keeps_imaginary_parts_and_refuses_another_shape():
    traced = exported(to_torch(module("eigvals")), torch.eye(2))
    right(traced(torch.tensor([[0.0, -1.0], [1.0, 0.0]])).imag.sort().values, [-1, 1])
    for trace in (exported, TRACERS["make_fx"]):
        with pytest.raises(ValueError, match="Its shape depends on the values"):
            trace(to_torch(compiled(large)), torch.zeros(2))(torch.tensor([1.0, 10.0]))


def test_several_outputs_keep_their_names_and_pickle():
    op, a = to_torch(module("eigh")), torch.tensor([[2.0, 1.0], [1.0, 2.0]])
    right(pickle.loads(pickle.dumps(op(a))).eigenvalues, [1, 3])
    right(exported(lambda a: tuple(op(a)), torch.eye(2))(a)[0], [1, 3])


@pytest.mark.parametrize(
    ("name", "tracer"),
    [(x, None) for x in [*RANDOM, "compiled unseeded"]]
    + [(x, y) for x in ("unseeded", "generator", "compiled noise") for y in ("trace", "export")],
)
def test_a_gradient_has_the_draws_of_its_call_and_the_next_call_has_others(name, tracer):
    op, ones = random_op(to_torch, name), np.ones(64)
    op = TRACERS[tracer](op, torch.tensor(ones)) if tracer else op
    (first, gradient), (second, _) = output_and_gradient(op, ones), output_and_gradient(op, ones)
    right(gradient, first)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("name", RANDOM)
def test_a_tangent_has_the_draws_of_its_call(name):
    dual = torch.autograd.forward_ad
    with dual.dual_level():
        out = random_op(to_torch, name)(dual.make_dual(torch.ones(64), torch.ones(64)))
        right(*dual.unpack_dual(out))


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_draws_the_same_mask_or_is_refused(reentrant):
    def squared(name):
        op = random_op(to_torch, name)
        return lambda x: checkpoint(lambda x: op(x) ** 2, x, use_reentrant=reentrant)

    out, gradient = output_and_gradient(squared("unseeded"), np.ones(64))
    right(gradient, 2 * out)
    for name in ("generator", "compiled noise", "compiled unseeded"):
        with pytest.raises(ValueError, match="another dropout mask"):
            output_and_gradient(squared(name), np.ones(64))


def test_a_numpy_argument_may_be_reused_before_the_backward():
    def reusing(x):
        out = to_torch(module("multiply"))(x, batch := X.copy())
        batch[:] = 0
        return out

    right(output_and_gradient(reusing, np.ones(3)), (X, X))
