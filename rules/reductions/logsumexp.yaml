logsumexp:
  summary: The logarithm of a sum of exponentials, weighted by b if it is given.
  inputs: [a, b]
  optional: [b]
  params: {axis: None, keepdims: false}
  signature: a, axis, b, keepdims
  # SciPy takes a number for a vector of one entry.
  definition: |
    terms = exp(a) if b is None else b * exp(a)
    log(sum(terms if terms.ndim else terms[None], axis, keepdims=keepdims))
  # Entries of +inf share the gradient. Where one term is almost the total, log1p keeps the others.
  forward: |
    huge = finfo(a.dtype).max
    counted = a if b is None else where(b == 0, -huge, a)
    shift = max(counted, axis, keepdims=True, initial=-huge)
    weights = exp(minus_top(a, shift))
    terms = weights if b is None else times(b, weights)
    total = sum(terms, axis, keepdims=True)
    vanishes = total == 0
    log_total = log(total)
    if not greatest_entry(-abs(log_total)) <= -0.01:
        ones = as_dtype(terms == 1, terms.dtype)
        rest = sum(terms - ones, axis, keepdims=True) + (sum(ones, axis, keepdims=True) - 1)
        log_total = where(total > 0.5, log1p(rest), log_total)
    kept = where(vanishes, -inf, log_total + shift)
    reshape(kept, reduced_shape(terms.shape if terms.ndim else (1,), axis, keepdims))
  # From the weights, not exp(a - out): out has lost the digits of log(total).
  backward: |
    scale = where(vanishes, 0, reshape(g, total.shape) / total)
    scale * terms, scale * weights
