"""What a table is asked for, and its Markdown."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

# The headings, then each row. The first heading is the table's title.
Table = Iterator[Sequence[str]]


@dataclass(frozen=True)
class Options:
    only: str  # a part of the name of each row to run
    rounds: int
    tuned: bool
    threads: int = 1

    @property
    def suffix(self) -> str:
        """Of a table's title."""
        return f", {self.threads} threads" * (self.threads > 1)

    @property
    def clock(self) -> Callable[[], float]:
        return time.process_time if self.threads == 1 else time.perf_counter


def ratio(value: float) -> str:
    return f"{value:.2f}" if value < 2 else f"{value:.1f}"


def megabytes(count: int) -> str:
    return f"{count / 1e6:.1f}"


def markdown(table: Table) -> Iterator[str]:
    """Its lines, each as soon as it is measured; none if it has no rows."""
    headings = next(table)
    for place, row in enumerate(table):
        if not place:
            yield f"| {' | '.join(headings)} |"
            yield "|---|" + "--:|" * (len(headings) - 1)
        yield f"| {' | '.join(row)} |"


def with_table(page: str, lines: Sequence[str]) -> str:
    """The page, with these lines in place of the table of the same title, or else at its end."""
    title, text = lines[0].split(" | ")[0], "".join(f"{line}\n" for line in lines)
    old = re.search(rf"^{re.escape(title)} \|.*\n(\|.*\n)+", page, re.MULTILINE)
    return page[: old.start()] + text + page[old.end() :] if old else f"{page}\n{text}"
