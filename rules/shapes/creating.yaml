array:
  summary: A new array with these entries.
  inputs: [object]
  params: {dtype: None}
  complex: true
  integer: true
  definition: copy(object if dtype is None else as_dtype(object, dtype))
  backward: {object: g}

asarray:
  summary: These entries as an array, which is the argument itself if that is one.
  inputs: [a]
  params: {dtype: None}
  complex: true
  integer: true
  definition: a if dtype is None else as_dtype(a, dtype)
  backward: {a: g}

astype:
  summary: The entries in another floating-point type; a real one takes their real parts.
  inputs: [x]
  params: {dtype: {kind: dtype}, copy: true}
  signature: x, dtype, *, copy
  complex: true
  definition: np.copy(as_dtype(x, dtype)) if copy else as_dtype(x, dtype)
  backward: {x: g}

full:
  summary: A new array of this shape, filled with a value that broadcasts to it.
  inputs: [fill_value]
  params: {shape: {kind: shape}, dtype: None}
  signature: shape, fill_value, dtype
  domain: fill_value.ndim <= len(shape)
  complex: true
  integer: true
  definition: array(broadcast_to(fill_value, shape), dtype)
  backward: {fill_value: g}

full_like:
  summary: A new array of another's shape, filled with a value that broadcasts to it.
  inputs: [a, fill_value]
  params: {dtype: None}
  complex: true
  promote: false
  definition: full(a.shape, fill_value, a.dtype if dtype is None else dtype)
  backward: {a: zeros_like(a), fill_value: g}

linspace:
  summary: Evenly spaced values from start to stop, along a new axis.
  inputs: [start, stop]
  params:
    num: {default: 50, kind: size}
    endpoint: true
    axis: {default: 0, single: true}
  signature: start, stop, num, endpoint, *, axis
  complex: true
  definition: |
    steps = maximum(num - 1, 1) if endpoint else num
    first, last = expand_dims(start, -1), expand_dims(stop, -1)
    line = as_dtype(arange(num), first.dtype) * ((last - first) / steps) + first
    moveaxis(where(arange(num) == steps, last, line), -1, axis)

broadcast_arrays:
  summary: Each array in the shape that they all broadcast to, as a read-only view.
  inputs: ["*args"]
  outputs: ["*views"]
  complex: true
  integer: true
  promote: false
  definition: |
    common, views = (), ()
    for i in range(len(args)):
        common = broadcast_shapes(common, args[i].shape)
    for i in range(len(args)):
        views = (*views, broadcast_to(args[i], common))
    views
  backward: g[slot]

meshgrid:
  summary: For each vector, the grid of all of them with that vector's entries along its own axis.
  inputs: ["*xi"]
  outputs: ["*grids"]
  params: {sparse: false, indexing: {default: xy, choices: [xy, ij]}}
  complex: true
  integer: true
  promote: false
  definition: |
    lines, common, grids = (), (), ()
    for i in range(len(xi)):
        place = 1 - i if indexing == "xy" and len(xi) > 1 and i < 2 else i
        line = expand_dims(ravel(xi[i]), (*range(place), *range(place + 1, len(xi))))
        lines, common = (*lines, line), broadcast_shapes(common, line.shape)
    for i in range(len(xi)):
        grids = (*grids, copy(lines[i] if sparse else broadcast_to(lines[i], common)))
    grids
  backward: reshape(unbroadcast(g[slot], lines[slot].shape), xi[slot].shape)
