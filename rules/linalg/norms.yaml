norm:
  summary: A vector's norm of order 1, 2 or inf, or a Frobenius norm. Its gradient at 0 is 0.
  inputs: [x]
  params:
    ord: {default: None, choices: [1, 2, inf, fro, None]}
    axis: None
    keepdims: false
  complex: true
  definition: |
    order = norm_order(ord, axis, x.ndim)
    if order == 2:
        return sqrt(sum(abs(x) ** 2, axis, keepdims=keepdims))
    sum(abs(x), axis, keepdims=keepdims) if order == 1 else max(abs(x), axis, keepdims)
  forward: |
    order = norm_order(ord, axis, x.ndim)
    if order == 2:
        return euclidean_norm(abs(x) if iscomplexobj(x) else x, axis, keepdims)
    sum(abs(x), axis, keepdims=keepdims) if order == 1 else max(abs(x), axis, keepdims)
  backward:
    x: |
      kept = reduced_shape(x.shape, axis, True)
      length, dlength = reshape(out, kept), reshape(g, kept)
      if order == 2:
          return x / where(length == 0, 1, length) * dlength
      if order == 1:
          return dlength * sign(x)
      hits = abs(x) == length
      where(hits, dlength / sum(hits, axis, g.dtype, keepdims=True) * sign(x), 0)

vector_norm:
  summary: The norm of order 1, 2 or inf of the entries along any axes. Its gradient at 0 is 0.
  inputs: [x]
  params:
    axis: None
    keepdims: false
    ord: {default: 2, choices: [1, 2, inf]}
  signature: x, *, axis, keepdims, ord
  complex: true
  definition: |
    order = norm_order(ord, 0, 1)
    if order == 2:
        return euclidean_norm(abs(x), axis, keepdims)
    sum(abs(x), axis, keepdims=keepdims) if order == 1 else max(abs(x), axis, keepdims)

matrix_norm:
  summary: The Frobenius norm of each matrix in the last two axes. Its gradient at 0 is 0.
  inputs: {x: ... m n}
  params:
    keepdims: false
    ord: {default: fro, choices: [fro]}
  signature: x, *, keepdims, ord
  complex: true
  definition: norm(x, ord, (-2, -1), keepdims)

euclidean_norm:
  module: false
  inputs: [x]
  params: {axis: None, keepdims: false}
  definition: euclidean_norm(x, axis, keepdims)
  backward:
    x: |
      kept = reduced_shape(x.shape, axis, True)
      length = reshape(out, kept)
      x / where(length == 0, 1, length) * reshape(g, kept)
