logsumexp:
  summary: The logarithm of a sum of exponentials, weighted by b if it is given.
  inputs: [a, b]
  optional: [b]
  params: {axis: None, keepdims: false}
  signature: a, axis, b, keepdims
  definition: log(sum(exp(a) if b is None else b * exp(a), axis, keepdims=keepdims))
  # The shift stays finite, so that infinite entries give an infinite result and not NaN.
  forward: |
    huge = finfo(a.dtype).max
    counted = a if b is None else where(b == 0, -huge, a)
    shift = minimum(max(counted, axis, keepdims=True, initial=-huge), huge)
    weights = exp(a - shift)
    terms = weights if b is None else times(b, weights)
    total = sum(terms, axis, keepdims=True)
    vanishes = total == 0
    kept = where(vanishes, -inf, log(total) + shift)
    reshape(kept, reduced_shape(terms.shape, axis, keepdims))
  # From the weights, not exp(a - out): out has lost the digits of log(total).
  backward: |
    scale = where(vanishes, 0, reshape(g, total.shape) / total)
    scale * terms, scale * weights
