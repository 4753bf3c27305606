# Gradients of primitives that only backward formulas use, so that those differentiate too.

unbroadcast:
  module: false
  inputs: [x]
  params: {shape: {kind: shape}}
  complex: true
  definition: unbroadcast(x, shape)
  backward: {x: g}

as_dtype:
  module: false
  inputs: [x]
  params: {dtype: {kind: dtype}}
  complex: true
  definition: as_dtype(x, dtype)
  backward: {x: g}

copy:
  module: false
  inputs: [a]
  complex: true
  definition: copy(a)
  backward: {a: g}

times:
  module: false
  inputs: [x, y]
  complex: true
  definition: times(x, y)
  backward:
    x: times(g, conj(y))
    y: times(conj(x), g)

unbroadcast_copy:
  module: false
  inputs: [x]
  params: {shape: {kind: shape}}
  complex: true
  definition: unbroadcast_copy(x, shape)
  backward: {x: g}

minus_top:
  module: false
  inputs: [x, top]
  definition: minus_top(x, top)
  backward: g, -g

greatest_entry:
  module: false
  inputs: [x]
  definition: greatest_entry(x)
  backward: g * (x == out) / sum(x == out, None, g.dtype)
