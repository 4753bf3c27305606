# Centring again removes the mean's rounding, so that a constant array gets exactly 0.

var:
  summary: The variance over axes, with ddof degrees of freedom taken off the count.
  inputs: [a]
  params: {axis: None, dtype: None, ddof: 0, keepdims: false, correction: 0}
  signature: a, axis, dtype, ddof, keepdims, *, correction
  domain: ddof == 0 or correction == 0
  complex: true
  definition: |
    centred = a - mean(a, axis, dtype, keepdims=True)
    freedom = maximum(size(a, axis) - ddof - correction, 0)
    sum(real(centred * conj(centred)), axis, dtype, keepdims) / freedom
  backward:
    a: |
      scale = real(reshape(g, reduced_shape(a.shape, axis, True))) * 2 / freedom
      scale * (centred - mean(centred, axis, dtype, keepdims=True))

std:
  summary: The standard deviation over axes. Its gradient for a constant array is 0.
  inputs: [a]
  params: {axis: None, dtype: None, ddof: 0, keepdims: false, correction: 0}
  signature: a, axis, dtype, ddof, keepdims, *, correction
  domain: ddof == 0 or correction == 0
  complex: true
  definition: |
    centred = a - mean(a, axis, dtype, keepdims=True)
    freedom = maximum(size(a, axis) - ddof - correction, 0)
    variance = sum(real(centred * conj(centred)), axis, dtype, keepdims) / freedom
    spread = sqrt(real(variance))
    spread if dtype is None else as_dtype(spread, dtype)
  # A unit vector, which for real entries is in range even where the variance is not.
  backward:
    a: |
      root = sqrt(freedom)
      deviations = (centred - mean(centred, axis, dtype, keepdims=True)) / root
      if iscomplexobj(a):
          length = sqrt(sum(real(deviations * conj(deviations)), axis, keepdims=True))
      else:
          length = euclidean_norm(real(deviations), axis, keepdims=True)
      deviations / where(length == 0, 1, length) * (real(reshape(g, length.shape)) / root)
