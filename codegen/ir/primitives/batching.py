"""How the primitives that are linear in an argument take many directions of it at once.

An elementwise one needs nothing here. For any other that is left out, a Jacobian loops over the
directions, and a sparse one takes each entry of the result to depend on all of the arguments.
"""

from typing import Any

from .. import batch_rules as rules
from .record import EVERY, PRIMITIVES, Kind


def _set(names: str, **fields: Any) -> None:
    for name in names.split():
        vars(PRIMITIVES[name]).update(fields)


def _moving(names: str, **fields: Any) -> None:
    _set(names, moves=True, **{"batch": rules.as_it_is} | fields)


def declare_batching() -> None:
    for op in PRIMITIVES.values():
        op.batch = op.batch or (rules.by_entry if op.by_entry else None)
        op.reads_form |= op.kind is Kind.STATIC and op.measures
    _set("len einsum_shape", reads_form=True)

    _moving("copy writable deep_copy alias like in_place named_outputs tuple reversed")
    _moving("getitem unpack take_out split_last split_items split_like stack concatenate")
    _moving("reshape broadcast_to expand_dims swapaxes moveaxis flip squeeze unstack split")
    _moving("take repeat roll resized fftshift ifftshift")
    _moving("pack chain pack_list chain_lists append", entry_places=EVERY)
    _moving("pack_dict", entry_places=EVERY[1:])
    _moving("like_items", entry_places=(1,))
    _moving("setitem replaced", entry_places=(0, 2))
    _moving("array asarray", batch=rules.array)
    _moving("transpose", batch=rules.transpose)
    _moving("matrix_transpose", batch=rules.matrix_transpose)
    _moving("diagonal", batch=rules.diagonal)
    _moving("take_along_axis tile tril triu with_columns pick_class unfold", batch=None)
    _moving("pad", batch=None, entry_places=(0, 2))

    _set("accumulate", batch=rules.accumulate, entry_places=EVERY, links="link_sum")
    _set("add_at", batch=rules.as_it_is, entry_places=(0, 2), links="link_at")
    _set("scatter_add", batch=rules.as_it_is, links="link_scattered")
    _set("scatter_along_axis", links="link_along_axis")
    _set("unbroadcast unbroadcast_copy", batch=rules.as_it_is, links="link_to_shape")
    _set("fit_like", batch=rules.as_it_is, links="link_like")
    _set("sum mean", batch=rules.as_it_is, links="link_reduced")
    _set("broadcast_sum", batch=rules.as_it_is, lane="axis")
    _set("trace", batch=rules.as_it_is, links="link_trace")
    _set("cumsum", batch=rules.as_it_is, links="link_running")
    _set("reverse_cumsum", batch=rules.as_it_is, links="link_running_back")
    _set("differences", batch=rules.as_it_is, links="link_differences")
    _set("fft ifft rfft irfft", batch=rules.as_it_is, lane="axis")
    _set("sort_by unsort_by carried_sum", lane="axis")
    _set("weighted_gaps gap_products", lane=-1)
    _set("cross_product", batch=rules.of_vectors, entry_places=(0, 1), lane=-1)

    _set("matmul masked_matmul dot", batch=rules.product, entry_places=(0, 1), links="link_product")
    _einsum = {"batch": rules.contraction, "links": "link_contraction"}
    _set("einsum", entry_places=(1,), **_einsum)
    _set("einsum_onto", entry_places=(2,), **_einsum)
    _set("masked_einsum", entry_places=(3,), **_einsum)
    _set("solve triangular_solve banded_solve", batch=rules.solution, entry_places=(1,), lane=-2)
    _set("sparse_solve", batch=rules.solution, entry_places=(1,), lane=-2)
    _set("sparse_matmul", batch=rules.solution, entry_places=(0, 1), links="link_sparse_product")
    _set("sparse_outer", entry_places=(0, 1), links="link_sparse_outer")
    _set("polynomial", batch=rules.polynomial)
    _set("convolve signal_convolve", entry_places=(0, 1), links="link_convolved")
    _set("convolution", entry_places=(0, 1), links="link_convolution")
    _set("correlation", entry_places=(0, 1), links="link_correlation")
