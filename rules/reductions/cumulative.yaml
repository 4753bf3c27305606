cumsum:
  summary: The running sum along an axis, or along the flattened array.
  inputs: [a]
  params: {axis: None, dtype: None}
  complex: true
  integer: true
  definition: cumsum(a, axis, dtype)
  backward:
    a: reshape(reverse_cumsum(g, 0 if axis is None else axis), a.shape)

reverse_cumsum:
  summary: The running sum from the end of an axis.
  module: false
  inputs: [a]
  params: {axis: {kind: axis}}
  complex: true
  definition: reverse_cumsum(a, axis)
  backward:
    a: cumsum(g, axis)

cumprod:
  summary: The running product along an axis. Its gradient divides by nothing, so it holds at zeros.
  inputs: [a]
  params: {axis: None, dtype: None}
  complex: true
  integer: true
  definition: cumprod(a, axis, dtype)
  # An entry's slope is the product of those before it, times that of those from it to the output.
  backward:
    a: |
      over = 0 if axis is None else axis
      factors = conj(reshape(a if dtype is None else as_dtype(a, dtype), g.shape))
      later = carried_sum(g * factors, factors, over, backwards=True)
      reshape(times(product_before(factors, over), g + later), a.shape)
  tangent: |
    over = 0 if axis is None else axis
    factors = reshape(a if dtype is None else as_dtype(a, dtype), out.shape)
    own = reshape(a_dot, out.shape) * product_before(factors, over)
    own + carried_sum(own, factors, over, backwards=False) * factors

product_before:
  summary: For each entry, the product of those before it along an axis.
  module: false
  inputs: [a]
  params: {axis: -1}
  complex: true
  definition: product_before(a, axis)
  backward:
    a: times(conj(out), carried_sum(g, conj(a), axis, backwards=True))

carried_sum:
  summary: For each entry, the sum of those before or after it, each times the factors in between.
  module: false
  inputs: [x, factors]
  params: {axis: -1, backwards: false}
  complex: true
  definition: carried_sum(x, factors, axis, backwards)
  backward: |
    dx = carried_sum(g, conj(factors), axis, not backwards)
    dx, dx * conj(out)

cumulative_sum:
  summary: The running sum along an axis, which may start with the empty sum.
  inputs: [x]
  params: &array_api
    axis: {default: None, single: true}
    dtype: None
    include_initial: false
  signature: x, *, axis, dtype, include_initial
  domain: axis is not None or x.ndim <= 1
  complex: true
  integer: true
  definition: |
    sums = cumsum(x, axis, dtype)
    if not include_initial:
        return sums
    over = 0 if axis is None else axis
    concatenate((zeros_like(resized(sums, reduced_shape(sums.shape, over, True))), sums), over)

cumulative_prod:
  summary: The running product along an axis, which may start with the empty product.
  inputs: [x]
  params: *array_api
  signature: x, *, axis, dtype, include_initial
  domain: axis is not None or x.ndim <= 1
  complex: true
  integer: true
  definition: |
    products = cumprod(x, axis, dtype)
    if not include_initial:
        return products
    over = 0 if axis is None else axis
    first = ones_like(resized(products, reduced_shape(products.shape, over, True)))
    concatenate((first, products), over)
