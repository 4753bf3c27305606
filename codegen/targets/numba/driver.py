"""The function that tries a kernel, and runs the same steps in NumPy if the kernel declines."""

from collections.abc import Collection, Sequence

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
    found = KernelText([], [], {"NO_ANSWER", "note_refusal"})
    for own, suffix in ((kernel, ""), (kernel.in_segments, "_in_segments")):
        if own:
            text = kernel_text(own, name + suffix, arguments, {*reserved_names(), *taken})
            found.driver.extend(["try:", *(f"    {line}" for line in text.driver)])
            found.driver.extend(["except NO_ANSWER as error:", "    note_refusal(error)"])
            found.functions.extend(text.functions)
            found.globals.update(text.globals)
    return found
