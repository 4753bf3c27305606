"""Compiles a kernel without Python's handling of negative indices, since it has none."""

from typing import Any

from numba import types
from numba.core.compiler import Compiler, run_frontend
from numba.core.ir import Assign, Expr, Global, SetItem
from numba.extending import intrinsic


@intrinsic
def _unsigned(typing: Any, index: Any) -> Any:
    is_tuple = isinstance(index, types.BaseTuple)
    kind = types.UniTuple(types.uintp, len(index)) if is_tuple else types.uintp
    return kind(index), lambda context, builder, _, args: context.cast(builder, *args, index, kind)


class NaturalIndices(Compiler):
    """A test of an index's sign would keep a loop from reading several entries at once."""

    def compile_extra(self, func: Any) -> Any:
        code = run_frontend(func)
        for block in code.blocks.values():
            for place, step in reversed([*enumerate(block.body)]):
                access = step.value if isinstance(step, Assign) else step
                if isinstance(step, SetItem) or getattr(access, "op", "") == "getitem":
                    cast, index = (block.scope.make_temp(step.loc) for _ in range(2))
                    call = Expr.call(cast, [access.index], (), step.loc)
                    access.index = index
                    block.body[place:place] = (
                        Assign(Global("_unsigned", _unsigned, step.loc), cast, step.loc),
                        Assign(call, index, step.loc),
                    )
        return self.compile_ir(code)
