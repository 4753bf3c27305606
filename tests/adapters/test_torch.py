"""`to_torch`, judged by PyTorch's own checker and its own ops."""

import pytest
from adapter_calls import CALLS, arguments, module

import vjpgen
from vjpgen.adapters import to_torch

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script:DeprecationWarning")


def variable(values, **options):
    return torch.tensor(values, requires_grad=True, **options)


@pytest.mark.parametrize("name", CALLS)
def test_gradcheck_passes_in_both_modes(name):
    op, (call, arrays) = to_torch(module(name)), arguments(name)
    inputs = [variable(x) for x in arrays]
    assert torch.autograd.gradcheck(lambda *x: call(op, *x), inputs, check_forward_ad=True)


def test_float32_stays_and_only_what_needs_a_gradient_gets_one():
    a, b = variable([[1.0, 2.0]]), torch.tensor([[3.0], [4.0]])
    out = to_torch(module("matmul"))(a, b)
    out.sum().backward()
    assert (out.dtype, out.item(), a.grad.tolist(), b.grad) == (torch.float32, 11, [[3, 4]], None)


def test_the_output_may_be_changed_in_place_but_not_an_input():
    x = variable([0.5, -1.0])
    to_torch(module("exp"))(x).mul_(2).sum().backward()
    torch.testing.assert_close(x.grad, 2 * x.detach().exp())
    y = x * 1
    out = to_torch(module("square"))(y)
    y += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        out.sum().backward()


def test_a_second_derivative_is_an_error_and_not_a_zero():
    x = variable([0.5])
    (dx,) = torch.autograd.grad(to_torch(module("exp"))(x).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="exp: to_torch gives first derivatives only"):
        (x + dx).sum().backward()


def test_a_param_that_wants_a_gradient_is_refused():
    op, x = to_torch(module("leaky_relu")), variable([-2.0])
    assert op(x, torch.tensor(0.5)).item() == -1
    with pytest.raises(ValueError, match="no gradient for negative_slope"):
        op(x, variable(0.5))


def test_what_numpy_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="x is on meta"):
        to_torch(module("exp"))(torch.ones(1, device="meta"))
    with pytest.raises(TypeError, match="a dtype that NumPy has"):
        to_torch(module("exp"))(torch.ones(1, dtype=torch.bfloat16))


def both(layers, x):
    return {"sum": layers["w"] @ x + layers["b"], "product": layers["w"] * layers["b"]}


def test_a_compiled_function_takes_and_gives_dicts():
    op, x = to_torch(vjpgen.compile(both)), torch.tensor([1.0, 2.0], dtype=torch.float64)
    inputs = [variable(x, dtype=torch.float64) for x in ([3.0, 4.0], 5.0)]

    def call(w, b):
        return tuple(op({"b": b, "w": w}, x).values())

    assert call(*inputs)[0].item() == 16
    assert torch.autograd.gradcheck(call, inputs, check_forward_ad=True)
