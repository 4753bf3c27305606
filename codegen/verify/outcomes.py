"""The two ways in which a proof ends early."""


class Unproved(Exception):
    """An obligation does not hold as far as the algebra can see, so look for a counterexample."""


class OutOfReach(Exception):
    """The rule uses something that the provers do not model, or their steps ran out."""
