"""Every generated module, at calls drawn from its rule. A new rule needs no code here.

For one op: pytest tests/generated/test_every_module.py --ops softmax
"""

import copy
import inspect
import re
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from programs import load

import vjpgen
from tools.calls import gauge
from tools.calls.call import Call, inner, leaves, mapped, narrowed, widened
from tools.calls.references import NoValue, expected, library_of
from tools.calls.trials import search
from vjpgen.registry.registry import built_in_rules

DOUBLE, SINGLE = 2e-7, 5e-4
LEFT_OUT = r"out|overwrite_\w+|check_finite"


@pytest.fixture(scope="module")
def found(op, seed):
    return search(built_in_rules()[op], seed)


@pytest.fixture
def trials(found):
    assert found.trials, "no valid call was found; give the rule `examples`"
    return found.trials


@contextmanager
def showing(call):
    # NumPy warns at the mean of no entries, even if the result has none either.
    try:
        with np.errstate(invalid="ignore" if call.is_empty else "warn"):
            yield call
    except BaseException as error:
        error.add_note(f"at {call}")
        raise


def assert_close(got, wanted, tolerance=1e-10):
    assert isinstance(got, tuple | list) == isinstance(wanted, tuple | list)
    assert [np.shape(x) for x in leaves(got)] == [np.shape(x) for x in leaves(wanted)]
    for x, y in zip(map(widened, leaves(got)), map(widened, leaves(wanted)), strict=True):
        if not np.abs(x - y).max(initial=0) <= tolerance * np.abs(y).max(initial=1):
            raise AssertionError(f"got\n{x!r}\nin place of\n{y!r}")


def dtypes(tree):
    """The width of a count, such as the rank that `lstsq` gives, is not held to NumPy's."""
    found = (np.asarray(x) for x in leaves(tree))
    return [np.dtype(int) if x.dtype.kind == "i" and not x.ndim else x.dtype for x in found]


def overlap(first, second):
    return any(np.shares_memory(x, y) for x in leaves(first) for y in leaves(second))


def cotangent_for(trial, out):
    """The trial's, in the precision of this output."""
    return mapped(lambda g, x: narrowed(g) if np.asarray(x).dtype.char in "fF" else g, trial.g, out)


def check_gradients(trial, call, gradients, tolerance):
    gradients = call.unpacked(gradients)
    assert type(gradients) is tuple
    assert mapped(type, gradients) == mapped(lambda _: np.ndarray, call.inputs)
    assert mapped(np.shape, gradients) == mapped(np.shape, call.inputs)
    assert dtypes(gradients) == dtypes(call.inputs)
    for name, *row in zip(call.slots, gradients, trial.directions, trial.slopes, strict=True):
        gradient, direction, slope = row
        got, wanted = inner(gradient, direction), inner(trial.g, slope)
        size = 1 + np.sqrt(inner(slope, slope))
        assert abs(got - wanted) <= tolerance * size, f"the gradient of {name} is wrong"


def check_derivatives(trial, call, tolerance):
    out, pullback = call.run("vjp")
    assert_close(out, trial.out, tolerance / 10 if tolerance == SINGLE else 1e-10)
    assert_close(call.run("forward"), out, tolerance / 100)
    assert dtypes(call.run("forward")) == dtypes(out)
    g = cotangent_for(trial, out)
    check_gradients(trial, call, pullback(g), tolerance)
    check_gradients(trial, call, call.run("backward", g), tolerance)
    return out


def check_tangent(trial, call, tolerance):
    tangents = mapped(lambda v, x: v.astype(x.dtype), trial.directions, call.inputs)
    out, tangent = call.run("jvp", call.packed(tangents))
    assert_close(out, trial.out, tolerance)
    pairs = zip(dtypes(tangent), dtypes(out), strict=True)
    assert all(x == y for x, y in pairs if y.kind in "fc")
    assert not overlap(tangent, [out, call.inputs])
    assert overlap(out, call.inputs) or not overlap(tangent, tangents)
    total = mapped(lambda *slopes: sum(slopes), *trial.slopes)
    assert_close(gauge.fixed(call, trial.out, tangent), total, tolerance)
    gradients = call.unpacked(call.run("backward", cotangent_for(trial, out)))
    size = 1 + np.sqrt(inner(total, total))
    assert abs(inner(trial.g, tangent) - inner(gradients, tangents)) <= tolerance * size


def test_enough_calls_are_found(found):
    assert not found.shortfalls(), "give the rule `examples`, as docs/development.md says"


def test_output_and_gradients_match_the_reference(trials):
    for trial in trials:
        with showing(trial.call) as call:
            assert dtypes(check_derivatives(trial, call, DOUBLE)) == dtypes(trial.out)


def test_the_tangent_matches_the_reference_and_the_backward(trials):
    for trial in trials:
        with showing(trial.call) as call:
            check_tangent(trial, call, DOUBLE)
            check_tangent(trial, call.converted(narrowed), SINGLE)


def test_single_precision_stays_single_unless_the_reference_widens_it(op, trials):
    for trial in trials:
        with showing(trial.call.converted(narrowed)) as call:
            out = check_derivatives(trial, call, SINGLE)
            single = mapped(lambda x: narrowed(x) if x.dtype.kind in "fc" else x, trial.out)
            if dtypes(out) != dtypes(single):
                assert library_of(op), f"the output is {dtypes(out)}"
                assert dtypes(out) == dtypes(expected(call))


def test_half_precision_is_single_precision_rounded_once(trials):
    def results(call, trial):
        out, pullback = call.run("vjp")
        tangents = call.packed(mapped(np.ones_like, call.inputs))
        return call.run("forward"), out, call.run("jvp", tangents), pullback(trial.g)

    for trial in [x for x in trials if not x.call.is_complex and "dtype" not in x.call.arguments]:
        with showing(trial.call.converted(lambda x: x.astype(np.float16))) as call:
            *single, gradients = results(call.converted(narrowed), trial)
            wanted = [np.asarray(x) for x in leaves([single, gradients, gradients])]
            wanted = [x.astype(np.float16) if x.dtype == np.float32 else x for x in wanted]
            got = leaves([results(call, trial), call.run("backward", trial.g)])
            assert dtypes(got) == dtypes(wanted)
            assert_close(got, wanted, 2e-3)


def test_each_gradient_keeps_its_own_dtype_among_mixed_inputs(trials):
    for count, trial in enumerate(x for x in trials if len(leaves(x.call.inputs)) > 1):
        arrays = leaves(trial.call.inputs)
        one = arrays[count % len(arrays)]
        with showing(trial.call.converted(lambda x, y=one: narrowed(x) if x is y else x)) as call:
            check_derivatives(trial, call, SINGLE)


def test_complex_inputs_are_refused_unless_the_rule_takes_them(op, trials):
    call = trials[0].call
    if not call.rule.declaration.spec.complex:
        with pytest.raises(TypeError, match=f"{op}: .* real numbers"):
            call.converted(lambda x: x + 0.5j).run("vjp")


def test_integers_give_the_references_output_and_float64_gradients(op, trials):
    for trial in [x for x in trials if not x.call.is_complex][:4]:
        with showing(trial.call.converted(lambda x: np.array(np.ceil(x), int))) as call:
            floats = call.converted(widened)
            try:
                # NumPy's reciprocal of an integer is 0, which has no use here.
                wanted = expected(floats if op == "reciprocal" else call)
                expected(floats)
                floats.run("forward")
            except (NoValue, np.linalg.LinAlgError):  # SciPy solves some singular systems anyhow
                continue
            out = call.run("forward")
            assert_close(out, wanted)
            assert dtypes(out) == dtypes(wanted) or not library_of(op)
            with np.errstate(all="ignore"):  # whole numbers are often poles of a slope
                out, pullback = floats.run("vjp")
                g = mapped(np.ones_like, out)
                try:
                    on_floats = leaves(pullback(g))
                except (ValueError, np.linalg.LinAlgError):
                    continue
                for gradients in (call.run("vjp")[1](g), call.run("backward", g)):
                    assert set(dtypes(gradients)) == {np.dtype(float)}
                    for got, same in zip(leaves(gradients), on_floats, strict=True):
                        np.testing.assert_allclose(got, same, rtol=1e-8, atol=1e-10)


def strided(x):
    spaced = np.empty((*x.shape, 2), x.dtype)[..., 0]
    spaced[...] = x
    return spaced


FORMS = [
    lambda x: x.tolist() if x.size else x,
    strided,
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.array(x, order="F"),
    lambda x: x.astype(x.dtype.newbyteorder(">")),
]


def test_the_form_of_an_argument_changes_nothing(trials):
    for trial in trials:
        with showing(trial.call):
            out, pullback = trial.call.run("vjp")
            gradients = pullback(trial.g)
        for form in FORMS:
            arguments = trial.call.converted(form).arguments
            for name in trial.call.rule.params.keys() & arguments.keys():
                if isinstance(arguments[name], np.ndarray):
                    arguments[name] = form(arguments[name])
            with showing(Call(trial.call.rule, arguments)) as call:
                other_out, other_pullback = call.run("vjp")
                assert_close(other_out, out)
                assert_close(
                    other_pullback(mapped(lambda g, f=form: f(np.asarray(g)), trial.g)), gradients
                )


def test_gradients_own_their_memory_and_nothing_else_changes(trials):
    for trial, writeable in ((x, y) for x in trials for y in (True, False)):
        with showing(trial.call.converted(np.array)) as call:
            g = mapped(np.array, trial.g)
            for x in leaves([call.inputs, g]):
                x.flags.writeable = writeable
            out, pullback = call.run("vjp")
            given = [call.inputs, g, out]
            before, first = mapped(np.copy, given), mapped(np.copy, pullback(g))
            seen = leaves(given)
            for run in (pullback, pullback, partial(call.run, "backward")):
                gradients = run(g)
                assert_close(gradients, first)
                for gradient in leaves(gradients):
                    assert not overlap(gradient, seen)
                    gradient[...] = np.nan
                    seen.append(gradient)
            call.run("forward")
            assert_close(given, before, 0)


def test_a_pullback_stays_at_its_point_when_the_arguments_and_the_output_change(trials):
    for trial in trials:
        arguments = copy.deepcopy(trial.call.arguments)
        with showing(Call(trial.call.rule, arguments)) as call:
            out, pullback = call.run("vjp")
            for x in leaves([out, *arguments.values()]):
                if isinstance(x, np.ndarray) and x.flags.writeable:
                    x[...] = np.nan if x.dtype.kind in "fc" else x == 0
            check_gradients(trial, trial.call, pullback(trial.g), DOUBLE)


def test_forward_is_a_view_just_where_the_references_is(op, trials):
    for trial in trials if library_of(op) else ():
        with showing(trial.call) as call:
            assert overlap(call.run("forward"), call.inputs) == overlap(trial.out, call.inputs)


def test_wrt_takes_names_positions_and_tuples(op, trials):
    for trial in {tuple(x.call.slots): x for x in trials if not x.is_empty}.values():
        with showing(trial.call) as call:
            names, everything = list(call.slots), call.unpacked(call.run("backward", trial.g))
            for run in (
                lambda wrt, x=trial: x.call.run("vjp", wrt=wrt)[1](x.g),
                lambda wrt, x=trial: x.call.run("backward", x.g, wrt=wrt),
            ):
                for index, name in enumerate(names):
                    assert_close(run(name), everything[index])
                    assert_close(run(index), everything[index])
                    assert_close(run((name,)), (everything[index],))
                assert_close(run((*names[:0:-1], 0)), everything[::-1])
                assert run(()) == ()
                for wrong in ("nothing", len(names), -1, (0, names[0])):
                    with pytest.raises(ValueError, match=f"{op}: wrt"):
                        run(wrong)


def test_a_cotangent_is_never_broadcast(op, trials):
    for trial in trials:
        with showing(trial.call) as call:
            pullback, first = call.run("vjp")[1], leaves(trial.g)[0]
            for shape in {(), (1,), (1, *first.shape), (1,) * first.ndim} - {first.shape}:
                g = mapped(lambda x, y=first, z=shape: np.ones(z) if x is y else x, trial.g)
                for run in (pullback, partial(call.run, "backward")):
                    with pytest.raises(ValueError, match=op) as error:
                        run(g)
                    assert str(shape) in str(error.value)
                    assert str(first.shape) in str(error.value)


def test_none_stands_for_a_cotangent_of_zeros(trials):
    for trial in (x for x in trials if isinstance(x.g, tuple)):
        with showing(trial.call) as call:
            for kept in trial.g:
                sparse = tuple(g if g is kept else None for g in trial.g)
                dense = tuple(g if g is kept else mapped(np.zeros_like, g) for g in trial.g)
                assert_close(call.run("vjp")[1](sparse), call.run("backward", dense))


def is_plain(default):
    """Libraries mark 'not given' with objects of their own."""
    return default is inspect.Parameter.empty or type(default) in (bool, int, float, str, tuple)


def test_the_signature_is_the_references(op, trials):
    call, library = trials[0].call, library_of(op)
    ours = inspect.signature(call.module.forward).parameters
    for function, first in (("vjp", []), ("backward", ["g"]), ("jvp", ["tangents"])):
        names = list(inspect.signature(getattr(call.module, function)).parameters)
        assert names == [*first, *ours, *["wrt"] * (function != "jvp")]
    if not library or not library.signature:
        return
    theirs = library.signature.parameters
    by_position = [x for x in theirs.values() if x.kind <= x.VAR_POSITIONAL]
    by_position = [x for x in by_position if not re.fullmatch(LEFT_OUT, x.name)]
    takes_any_keyword = any(x.kind is x.VAR_KEYWORD for x in theirs.values())
    for place, mine in enumerate(ours.values()):
        if mine.kind is mine.KEYWORD_ONLY or (takes_any_keyword and place >= len(by_position)):
            same = theirs.get(mine.name)
            assert same or takes_any_keyword, mine
        elif any(x.kind is x.VAR_POSITIONAL for x in by_position[: place + 1]):
            continue
        else:
            assert place < len(by_position), f"{library} takes no {mine.name} by position"
            same = by_position[place]
            assert same.name == mine.name or same.kind is same.POSITIONAL_ONLY, (mine, same)
        if same and is_plain(same.default) and same.kind is not same.POSITIONAL_ONLY:
            filled_in = call.rule.declaration.spec.defaults.get(mine.name, mine.default)
            assert filled_in == same.default, (mine, same)
    args, keywords = call.spread()
    for lacking in theirs.values():
        if lacking.name not in ours and lacking.kind in (
            lacking.POSITIONAL_OR_KEYWORD,
            lacking.KEYWORD_ONLY,
        ):
            with pytest.raises(TypeError, match=re.escape(lacking.name)):
                call.module.forward(*args, **keywords, **{lacking.name: None})


def source_of(call):
    """A function that makes this call as a user would, and the arguments to pass it."""
    library, given = library_of(call.rule.name), {}
    if call.rule.name.startswith("dirichlet"):  # SciPy's refuses a trial that is off the simplex
        library = None

    def spelt(value):
        if isinstance(value, np.ndarray):
            given[f"x{len(given)}"] = value
            return f"x{len(given) - 1}"
        if isinstance(value, np.generic):
            return spelt(np.asarray(value))
        if isinstance(value, list | tuple):
            items = "".join(f"{spelt(item)}, " for item in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if isinstance(value, slice):
            return f"slice{value.start, value.stop, value.step}"
        if value is ...:
            return "..."
        if isinstance(value, type):
            return f"numpy.{value.__name__}"
        return repr(value).replace("inf", "numpy.inf") if type(value) is float else repr(value)

    args, keywords = call.spread()
    text = ", ".join([*map(spelt, args), *(f"{x}={spelt(y)}" for x, y in keywords.items())])
    if library:
        head, body = f"import {library.home}", f"return {library}({text})"
    else:
        head = f"from vjpgen.generated import {call.rule.name}"
        body = f"return {call.rule.name}.forward({text})"
    if library and library.function is np.fill_diagonal:
        body = f"x0 = x0.copy()\n    {library}({text})\n    return x0"
    return f"import numpy\n{head}\n\ndef function({', '.join(given)}):\n    {body}\n", given


def test_it_works_inside_a_compiled_function(trials, seed, tmp_path):
    def richness(trial):
        inputs = leaves(trial.call.inputs)
        is_telling = not trial.is_empty and max(x.size for x in inputs) > 3
        return is_telling, not trial.call.is_complex, len(trial.call.arguments)

    trial = trials[seed % len(trials)] if seed else max(trials, key=richness)
    with showing(trial.call) as call:
        source, given = source_of(call)
        print(source)
        wrt = tuple(x for y in leaves(call.inputs) for x in given if given[x] is y)
        model = vjpgen.compile(load(source, tmp_path).function, wrt, allow_unused=True)
        out, pullback = model.vjp(*given.values())
        assert_close(out, trial.out)
        assert_close(list(pullback(trial.g)), leaves(call.run("backward", trial.g)), 1e-9)
        tangent = model.jvp(tuple(leaves(trial.directions)), *given.values())[1]
        wanted = call.run("jvp", call.packed(trial.directions))[1]
        if call.rule.name == "cho_factor":  # compiled, its flag has no tangent
            tangent, wanted = tangent[0], wanted[0]
        assert_close(tangent, wanted, 1e-9)
