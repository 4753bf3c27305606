# Gradients of primitives that only backward formulas use, so that those differentiate too.

unbroadcast:
  summary: An array brought to a shape, by sums over the axes that broadcasting added.
  module: false
  inputs: [x]
  params: {shape: {kind: shape}}
  complex: true
  definition: unbroadcast(x, shape)
  backward: {x: g}

as_dtype:
  summary: The values in another dtype. A real dtype keeps the real part.
  module: false
  inputs: [x]
  params: {dtype: {kind: dtype}}
  complex: true
  definition: as_dtype(x, dtype)
  backward: {x: g}

copy:
  summary: A new array with the same entries.
  module: false
  inputs: [a]
  complex: true
  definition: copy(a)
  backward: {a: g}

times:
  summary: A product in which a zero of `x` gives zero, even where `y` is infinite or NaN.
  module: false
  inputs: [x, y]
  complex: true
  definition: times(x, y)
  backward:
    x: times(g, conj(y))
    y: times(conj(x), g)

unbroadcast_copy:
  summary: The same as `unbroadcast`, but always a new array.
  module: false
  inputs: [x]
  params: {shape: {kind: shape}}
  complex: true
  definition: unbroadcast_copy(x, shape)
  backward: {x: g}

minus_top:
  summary: The difference from a maximum, in which infinity minus infinity is 0.
  module: false
  inputs: [x, top]
  definition: minus_top(x, top)
  backward: g, -g

greatest_entry:
  summary: The greatest of all entries, or minus infinity if there are none.
  module: false
  inputs: [x]
  definition: greatest_entry(x)
  backward: g * (x == out) / sum(x == out, None, g.dtype)

same_value:
  summary: A value, beside an equal one that a library computed. The gradient is all the first's.
  module: false
  inputs: [x, twin]
  complex: true
  definition: x + zeros_like(twin)
  backward: g, zeros_like(g)
