# Centring again removes the mean's rounding, so that a constant array gets exactly 0.

var:
  summary: The variance over axes, with ddof degrees of freedom taken off the count.
  inputs: [a]
  params: {axis: None, dtype: None, ddof: 0, keepdims: false, correction: None}
  signature: a, axis, dtype, ddof, keepdims, *, correction
  domain: correction is None or ddof == 0
  complex: true
  definition: |
    centred = a - mean(a, axis, dtype, keepdims=True)
    freedom = maximum(size(a, axis) - (ddof if correction is None else correction), 0)
    sum(real(centred * conj(centred)), axis, dtype, keepdims) / freedom
  backward:
    a: |
      scale = real(reshape(g, reduced_shape(a.shape, axis, True))) * 2 / freedom
      scale * (centred - mean(centred, axis, dtype, keepdims=True))

std:
  summary: The standard deviation over axes. Its gradient for a constant array is 0.
  inputs: [a]
  params: {axis: None, dtype: None, ddof: 0, keepdims: false, correction: None}
  signature: a, axis, dtype, ddof, keepdims, *, correction
  domain: correction is None or ddof == 0
  complex: true
  definition: |
    centred = a - mean(a, axis, dtype, keepdims=True)
    freedom = maximum(size(a, axis) - (ddof if correction is None else correction), 0)
    variance = sum(real(centred * conj(centred)), axis, dtype, keepdims) / freedom
    as_dtype(sqrt(real(variance)), variance.dtype)
  # A unit vector, which is in range even where the variance is not.
  backward:
    a: |
      deviations = centred - mean(centred, axis, dtype, keepdims=True)
      sizes = abs(deviations) if iscomplexobj(deviations) else real(deviations)
      length = euclidean_norm(sizes, axis, keepdims=True)
      scale = real(reshape(g, length.shape)) / sqrt(freedom)
      deviations / where(length == 0, 1, length) * scale
