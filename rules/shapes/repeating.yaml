repeat:
  summary: Each entry several times over, along one axis; by default, of the flattened array.
  inputs: [a]
  params:
    repeats: {kind: index, samples: [2, 1, 3, "2, 0", "1, 2, 3"]}
    axis: {default: None, single: true}
  complex: true
  integer: true
  definition: repeat(a, repeats, axis)
  backward:
    a: |
      if axis is None or a.ndim == 0:
          return reshape(scatter_add(g, repeat_sources(a.size, repeats), (a.size,)), a.shape)
      scatter_add(g, along(repeat_sources(a.shape[axis], repeats), axis, a.ndim), a.shape)

tile:
  summary: The whole array several times over, along each axis.
  inputs: [A]
  params: {reps: {kind: shape}}
  complex: true
  integer: true
  definition: tile(A, reps)
  backward:
    A: |
      tiles = reshape(g, interleaved(reps, A.shape))
      reshape(unbroadcast(tiles, interleaved((), A.shape)), A.shape)

pad:
  summary: Surround an array with one constant, or with its own entries.
  inputs: {array: ... n}
  params:
    pad_width: {kind: index, samples: [1, 0, "1, 2", "3, 0", "(1, 0), (0, 2)"]}
    mode: {default: constant, choices: [constant, edge, reflect, symmetric, wrap]}
    constant_values: 0
  signature: array, pad_width, mode, *, constant_values
  complex: true
  integer: true
  definition: |
    if mode == "constant":
        return pad(array, pad_width, constant_values)
    reshape(array, -1)[pad_sources(array.shape, pad_width, mode)]
  backward:
    array: |
      if mode == "constant":
          return g[unpadded(array.shape, pad_width)]
      sources = pad_sources(array.shape, pad_width, mode)
      reshape(scatter_add(g, sources, (array.size,)), array.shape)
