"""The graph that every stage works on, and the primitives at its leaves."""

from . import spectral as spectral
