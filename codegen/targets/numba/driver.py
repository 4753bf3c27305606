"""The function that tries a kernel, and runs the same steps in NumPy if the kernel declines."""

from collections.abc import Collection, Iterator, Sequence

from ..numpy.imports import HELPERS
from ..numpy.vendoring import support_homes
from .kernels import Kernel
from .printing import KernelText, kernel_text

_BUILTINS = ("abs", "float", "len", "max", "min", "range", "Exception")


def reserved_names() -> set[str]:
    """Those that the text of a kernel may need for something else."""
    own = (name for name, home in support_homes().items() if home.startswith(".native_"))
    return {*own, *HELPERS.keys() & {"np", "Any"}, *_BUILTINS, "error", "real", "sums"}


def attempt(
    kernel: Kernel, name: str, arguments: Sequence[str], taken: Collection[str] = ()
) -> KernelText:
    """Its driver goes on to the lines that follow it, unless it returns."""
    text = kernel_text(kernel, name, arguments, {*reserved_names(), *taken})

    def lines() -> Iterator[str]:
        yield "try:"
        yield from (f"    {line}" for line in text.driver)
        yield from ("except Exception as error:", "    note_refusal(error)")

    return KernelText([*lines()], text.functions, text.globals | {"note_refusal"})
