norm:
  summary: A norm of vectors along one axis, or of matrices in two. Its gradient at 0 is 0.
  inputs: [x]
  params:
    ord: {default: None, choices: [None, fro, nuc, 0, 1, -1, 2, -2, inf, -inf, <any number>]}
    axis: None
    keepdims: false
  domain: ord != inf or x.size > 0
  complex: true
  definition: |
    axes = norm_axes(ord, axis, x.ndim)
    if ord is None or ord == "fro":
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    reshape(matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord), reduced_shape(x.shape, axes, keepdims))

vector_norm:
  summary: The norm of any order of the entries along any axes. Its gradient at 0 is 0.
  inputs: [x]
  params:
    axis: {default: None, kind: axis}
    keepdims: false
    ord: {default: 2, choices: [0, 1, 2, inf, -inf, <any number>]}
  signature: x, *, axis, keepdims, ord
  domain: ord != inf or x.size > 0
  complex: true
  definition: |
    if ord == 2:
        return euclidean_norm(abs(x) if iscomplexobj(x) else x, axis, keepdims)
    sizes = abs(x)
    if ord == 1:
        return sum(sizes, axis, keepdims=keepdims)
    if ord == inf:
        return max(sizes, axis, keepdims)
    if ord == -inf:
        return min(sizes, axis, keepdims)
    if ord == 0:
        return sum(x != 0, axis, sizes.dtype, keepdims)
    power_norm(sizes, real_number(ord), axis, keepdims)

matrix_norm:
  summary: A norm of each matrix in the last two axes. Its gradient at 0 is 0.
  inputs: {x: ... m n}
  params:
    keepdims: false
    ord: {default: fro, choices: [fro, nuc, 1, -1, 2, -2, inf, -inf]}
  signature: x, *, keepdims, ord
  complex: true
  # A least singular value that is within rounding of 0 counts as 0, and gets no gradient.
  limits: {float32: ord != -2}
  definition: |
    if ord == "fro":
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    sizes = svdvals(x) if ord in ("nuc", 2, -2) else sum(abs(x), -2 if ord in (1, -1) else -1)
    length = sum(sizes, -1) if ord == "nuc" else max(sizes, -1) if ord > 0 else min(sizes, -1)
    expand_dims(length, (-2, -1)) if keepdims else length

euclidean_norm:
  summary: The root of a sum of real squares, safe from overflow and underflow.
  module: false
  inputs: [x]
  params: {axis: None, keepdims: false}
  definition: euclidean_norm(x, axis, keepdims)
  backward:
    x: |
      kept = reduced_shape(x.shape, axis, True)
      length = reshape(out, kept)
      x / where(length == 0, 1, length) * reshape(g, kept)

power_norm:
  summary: The p-th root of the sum of `abs(x) ** p`, safe from overflow and underflow.
  module: false
  inputs: [x]
  params: {p: 3.0, axis: None, keepdims: false}
  definition: power_norm(x, p, axis, keepdims)
  backward:
    x: |
      kept = reduced_shape(x.shape, axis, True)
      length = reshape(out, kept)
      moves = (x != 0) & (length != 0)
      ratio = where(moves, abs(x), 1) / where(moves, length, 1)
      where(moves, sign(x) * ratio ** (p - 1), 0) * reshape(g, kept)
  kinks: {x == 0: 0}

root_mean_square:
  summary: The root of the mean square plus `eps`, safe from overflow and underflow.
  module: false
  inputs: [x]
  params: {eps: 1e-5, axis: None, keepdims: false}
  domain: eps > 0
  definition: root_mean_square(x, eps, axis, keepdims)
  backward:
    x: |
      kept = reduced_shape(x.shape, axis, True)
      x / reshape(out, kept) * (reshape(g, kept) / size(x, axis))
