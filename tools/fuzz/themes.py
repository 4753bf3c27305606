"""What a program and its calls dwell on. The seed decides it."""

import enum


class Theme(enum.Enum):
    PLAIN = enum.auto()
    ALIASES = enum.auto()  # several names and containers hold an array that is changed
    VIEWS = enum.auto()  # the same, with views of it
    DTYPES = enum.auto()  # float32, integers and flags, and `+=` that NumPy may refuse
    KINDS = enum.auto()  # lists, pandas objects and subclasses of arrays as data
    TIES = enum.auto()  # exact zeros and equal entries
    HOLES = enum.auto()  # NaN and infinity in entries that are discarded
    STATE = enum.auto()  # globals change after compiling, and arguments before a pullback


_SHARING = "shares memory with|changes what it loops over"
# The causes for which a program of each theme may be refused.
REFUSALS = {
    Theme.ALIASES: _SHARING,
    Theme.VIEWS: _SHARING,
    Theme.DTYPES: "would round",
    Theme.KINDS: "list|tuple|pandas|Series|DataFrame|[Mm]ask|matrix",
}


def theme_of(seed: int) -> Theme:
    return list(Theme)[seed % len(Theme)]
