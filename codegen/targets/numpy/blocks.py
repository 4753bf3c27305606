"""The lines that hand a large call over to be run in blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...passes.blocking import kept_arrays, passes, reduced_axes, sized_inputs, trailing_shapes
from ...passes.program import Program, split_at_output
from .bodies import expressions_of
from .syntax import WANTED

_NAMES_USED = re.compile(r"\b(BLOCK|Blocks|blocks|forward|vjp|backward)\b")


@dataclass(frozen=True, eq=False)
class BlockLines:
    forward: list[str] = field(default_factory=list)
    vjp: list[str] = field(default_factory=list)
    backward: list[str] = field(default_factory=list)


def block_lines(program: Program, code: Sequence[str]) -> BlockLines:
    """`code` is the rest of the functions, whose own names come first."""
    rule, graph = program.rule, reduced_axes(program.rule)
    axes = expressions_of(rule, graph) if graph else None
    if axes is None or _NAMES_USED.search(" ".join([*rule.arguments, *code])):
        return BlockLines()
    axes += [f"tuple(range(-len({name}), 0))" for name in trailing_shapes(rule)]
    arguments = ", ".join([*dict.fromkeys(axes), *(f"{x}={x}" for x in rule.arguments)])
    large = " or ".join(f"{name}.size > BLOCK" for name in sized_inputs(rule))
    large = f"({large})" if " or " in large else large

    def lines(call: str, is_worth_it: bool) -> list[str]:
        test = f"if {large} and (blocks := Blocks.of(_OP, {arguments})):"
        return [test, f"    return blocks.{call}"] * is_worth_it

    forward, pullback = (passes(rule, program.vjp, x) for x in split_at_output(program.vjp))
    stateless = passes(rule, program.stateless, program.stateless.nodes)
    kept = kept_arrays(rule, program.vjp)
    # Copying from blocks repays neither rows that are kept as the output, nor a product and a sum.
    has_its_rows = bool(axes) and kept == {program.vjp.results[0]}
    has_temporaries = not has_its_rows and (forward > 1 or pullback > 2 * len(rule.inputs))
    # One array for each input takes no more memory than copies of the inputs would.
    keeps_little = len(kept) <= len(sized_inputs(rule)) and not kept <= {*program.vjp.params}
    vjp = "vjp_of_each(vjp" if keeps_little else "vjp(forward, backward"
    # One pass for each result leaves no temporary to keep in the cache.
    return BlockLines(
        lines("forward(forward)", forward > 1),
        lines(f"{vjp}, {WANTED})", has_temporaries),
        lines(f"backward(backward, g, {WANTED})", stateless > len(rule.inputs)),
    )
