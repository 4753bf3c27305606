"""What a rule's module has for the target `numba`, beside its NumPy code."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...passes.blocking import passes, sized_inputs
from ...passes.program import Program
from ...registry.rule import Rule
from ..numpy.blocks import BlockLines
from ..numpy.module import Additions
from ..numpy.syntax import WANTED
from .driver import reserved_names
from .forms import Form, forms_of
from .kernels import Kernel
from .loops import Inexpressible
from .printing import kernel_text
from .rule_kernels import RuleKernels, rule_kernels

_OWN_NAMES = {"g", "math", "around_axes", "pullback", "found"}


def kernels_of(program: Program) -> list[RuleKernels]:
    """One pass over each array is what NumPy makes too, so it needs no kernel."""
    rule, found = program.rule, []
    is_worth_it = passes(rule, program.vjp, program.vjp.nodes) > len(rule.inputs)
    if is_worth_it and (_OWN_NAMES | reserved_names()).isdisjoint(rule.arguments):
        for form in forms_of(rule):
            with suppress(Inexpressible):
                found.append(rule_kernels(program, form))
    return found


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def _function(name: str, parameters: Sequence[str], lines: Sequence[str]) -> str:
    header = f"def {name}({', '.join(f'{x}: Any' for x in parameters)}) -> Any:"
    return "\n".join([header, *_indented(lines)])


def _driven(kernel: Kernel, name: str, arguments: Sequence[str]) -> list[str]:
    text = kernel_text(kernel, name, arguments, reserved_names())
    return [*text.functions, _function(name, arguments, text.driver)]


def _operands(form: Form) -> str:
    return ", ".join(x + f".reshape({y.shape})" * bool(y.shape) for x, y in form.operands.items())


def _call(rule: Rule, own: RuleKernels, function: str) -> list[str]:
    """The lines that answer a call of this form."""
    form, first = own.form, sized_inputs(rule)[0]
    shaped = f".reshape({first}.shape)" * bool(form.leading)
    inputs = [x for x in rule.inputs if x in form.operands]
    gradients = ", ".join(f"_d{x}" for x in inputs)

    def delivered(size: str) -> str:
        each = (
            f"_d{x}" + f".reshape({size.format(x)})" * bool(form.operands[x].shape)
            if x in inputs
            else "None"
            for x in rule.inputs
        )
        return f"return {WANTED}.deliver({', '.join(each)})"

    def cotangent(shape: str, dtype: str) -> str:
        return (
            f"g = _OP.cotangent(g, {shape}, {dtype})"
            + f".reshape({form.operands[first].shape})" * bool(form.leading)
        )

    if function == "forward":
        return [f"return _forward_{form.name}({_operands(form)}){shaped}"]
    if function == "backward":
        shape = f"{first}.shape" if form.leading else "np.shape(g)"
        return [
            cotangent(shape, f"{first}.dtype"),
            f"{gradients} = _backward_{form.name}(g, {_operands(form)})",
            delivered("{}.shape"),
        ]
    shapes = [x for x in inputs if form.operands[x].shape]
    pullback = [
        "g = _OP.cotangent(g, _shape, _dtype)" + ".reshape(_own_shape)" * bool(form.leading),
        f"{gradients} = _pullback_{form.name}(g, *_kept)",
        delivered("_{}_shape"),
    ]
    return [
        f"_out, *_kept = _vjp_{form.name}({_operands(form)})",
        f"_shape, _dtype = {first if form.leading else '_out'}.shape, _out.dtype",
        *["_own_shape = _out.shape"] * bool(form.leading),
        *(f"_{x}_shape = {x}.shape" for x in shapes),
        "",
        "def pullback(g: Any) -> Any:",
        *_indented(pullback),
        "",
        f"return _out{shaped}, pullback",
    ]


def _dispatch(rule: Rule, kernels: Sequence[RuleKernels], function: str) -> Iterator[str]:
    yield '"""None for a call that no kernel takes."""'
    yield "try:"
    for own in kernels:
        count = sum(x in own.form.operands for x in rule.inputs)
        has_all = [f"len({WANTED}) == {count}"] * (function != "forward" and count > 1)
        yield f"    if {' and '.join([*own.form.tests, *has_all])}:"
        yield from _indented(_indented(_call(rule, own, function)))
    yield from ("except NO_ANSWER as error:", "    note_refusal(error)", "return None")


def additions(rule: Rule, kernels: Sequence[RuleKernels], note: str) -> Additions:
    texts, first_lines = list[str](), {}
    for own in kernels:
        operands, name = [*own.form.operands], own.form.name
        texts += _driven(own.forward, f"_forward_{name}", operands)
        texts += _driven(own.vjp, f"_vjp_{name}", operands)
        texts += _driven(own.pullback, f"_pullback_{name}", ["g", *own.kept])
        texts += _driven(own.backward, f"_backward_{name}", ["g", *operands])
    for function in ("forward", "vjp", "backward") if kernels else ():
        arguments = [
            *["g"] * (function == "backward"),
            *rule.arguments,
            *[WANTED] * (function != "forward"),
        ]
        texts.append(
            _function(f"_{function}_in_kernels", arguments, [*_dispatch(rule, kernels, function)])
        )
        found = f"(found := _{function}_in_kernels({', '.join(arguments)})) is not None"
        is_real = f"{sized_inputs(rule)[0]}.dtype.char in 'fd'"
        first_lines[function] = [f"if {is_real} and {found}:", "    return found"]
    return Additions(BlockLines(**first_lines), "\n\n\n".join(texts), note)
