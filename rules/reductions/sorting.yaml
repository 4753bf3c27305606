sort:
  summary: The entries in ascending order along an axis. Equal ones share their gradients evenly.
  inputs: [a]
  params:
    axis: -1
    kind: {default: None, choices: [None, quicksort, mergesort, heapsort, stable]}
    stable: {default: None, kind: flag}
  signature: a, axis, kind, *, stable
  complex: true
  integer: true
  definition: sort(a, axis, kind)
  output_shape: (a.size,) if axis is None else a.shape
  backward:
    a: |
      if axis is None:
          return reshape(unsort_by(g, reshape(a, -1), 0), a.shape)
      unsort_by(g, a, axis)
  tangent: sort_by(reshape(a_dot, -1), reshape(a, -1), 0) if axis is None else sort_by(a_dot, a, axis)

partition:
  summary: The entries with those at `kth` in their sorted places. Equal ones share their gradients.
  inputs: [a]
  params:
    kth: {kind: index, samples: [0, 1, -1, "0, 2"]}
    axis: -1
  complex: true
  integer: true
  # NumPy may leave equal entries in a fixed order, and then sharing is not the derivative.
  domain: diff(sort(a, axis), 1, -1 if axis is None else axis) != 0
  definition: partition(a, kth, axis)
  # NumPy does not say where the other entries go, but sorting the output gives the sorted input.
  backward:
    a: |
      if axis is None:
          return reshape(unsort_by(sort_by(g, out, 0), reshape(a, -1), 0), a.shape)
      unsort_by(sort_by(g, out, axis), a, axis)
  tangent: |
    if axis is None:
        return unsort_by(sort_by(reshape(a_dot, -1), reshape(a, -1), 0), out, 0)
    unsort_by(sort_by(a_dot, a, axis), out, axis)

median:
  summary: The middle entry over axes, or the mean of the middle two. Ties split the gradient evenly.
  inputs: [a]
  params: {axis: None, keepdims: false}
  signature: a, axis, *, keepdims
  complex: true
  definition: |
    lower = middle_entry(a, axis, keepdims)
    upper = middle_entry(a, axis, keepdims, upper=True)
    lower / 2 + upper / 2

middle_entry:
  summary: The lower or the upper of the two middle entries over axes.
  module: false
  inputs: [a]
  params: {axis: None, keepdims: false, upper: false}
  complex: true
  definition: middle_entry(a, axis, keepdims, upper)
  backward:
    a: |
      kept = reduced_shape(a.shape, axis, True)
      hits = a == reshape(out, kept)
      ties = sum(hits, axis, g.dtype, keepdims=True)
      where(hits, reshape(g, kept) / ties, 0)

sort_by:
  summary: An array in the order of its keys along an axis. Entries whose keys tie share their mean.
  module: false
  inputs: [x, keys]
  params: {axis: -1}
  complex: true
  definition: sort_by(x, keys, axis)
  backward:
    x: unsort_by(g, keys, axis)
    keys: zeros_like(keys)

unsort_by:
  summary: For each key, the mean of the entries of x at the ranks that it ties for.
  module: false
  inputs: [x, keys]
  params: {axis: -1}
  complex: true
  definition: unsort_by(x, keys, axis)
  backward:
    x: sort_by(g, keys, axis)
    keys: zeros_like(keys)
