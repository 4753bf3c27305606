prod:
  summary: The product over axes. Its gradient divides by nothing, so it holds at zeros.
  inputs: [a]
  params: {axis: None, dtype: None, keepdims: false}
  complex: true
  integer: true
  definition: prod(a, axis, dtype, keepdims)
  backward:
    a: |
      others = product_of_others(a if dtype is None else as_dtype(a, dtype), axis)
      reshape(g, reduced_shape(a.shape, axis, True)) * conj(others)
  tangent: |
    others = product_of_others(a if dtype is None else as_dtype(a, dtype), axis)
    sum(a_dot * others, axis, dtype, keepdims)

product_of_others:
  summary: For each entry, the product over axes of all the other entries.
  module: false
  inputs: [a]
  params: {axis: None}
  complex: true
  definition: product_of_others(a, axis)
  # The slope of one entry in another is the product of the rest, which a zero among them ends.
  backward:
    a: |
      vanishes = a == 0
      factors = conj(where(vanishes, 1, a))
      other_zeros = sum(vanishes, axis, g.dtype, keepdims=True) - vanishes
      shares, at_zeros = g / factors, where(vanishes, g, 0)
      from_all = sum(shares, axis, keepdims=True) - shares
      from_zero = sum(at_zeros, axis, keepdims=True) - at_zeros
      weight = where(other_zeros == 0, from_all, where(other_zeros == 1, from_zero, 0))
      weight * product_of_others(factors, axis)
  tested: The provers cannot count the zeros in a product.
