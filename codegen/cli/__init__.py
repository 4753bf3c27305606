"""The `vjpgen` command."""

import atexit
import gc
import os

# Imports and proofs make millions of small objects that stay. Looking them over costs a fifth of
# a run, and seconds more at its end.
gc.set_threshold(1_000_000, 20)
atexit.register(gc.freeze)
# Rules run on all cores already, and on small arrays, where BLAS's idle threads only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
