# The n-th derivatives of Bessel functions in their order, for real arguments. They have no closed
# form, so each is a primitive. In x they obey the recurrences of the functions themselves.

jv_partial:
  summary: The n-th derivative of jv in its order.
  module: false
  inputs: [v, x]
  params: &count {n: {default: 0, kind: integer, samples: [0, 1]}}
  domain: x > 0 and n >= 0
  # Beyond, SciPy's values leave their range too early, or the terms of the gradient in x cancel.
  limits: &range
    float32: x >= 1e-10 and abs(v) >= 0.01
    float64: x >= 1e-70 and abs(v) >= 1e-4
  definition: jv_partial(v, x, n)
  backward:
    v: g * jv_partial(v, x, n + 1)
    x: g * (jv_partial(v - 1, x, n) - jv_partial(v + 1, x, n)) / 2

iv_partial:
  summary: The n-th derivative of iv in its order.
  module: false
  inputs: [v, x]
  params: *count
  domain: x > 0 and n >= 0
  limits: *range
  definition: iv_partial(v, x, n)
  backward:
    v: g * iv_partial(v, x, n + 1)
    x: g * (iv_partial(v - 1, x, n) + iv_partial(v + 1, x, n)) / 2

kv_partial:
  summary: The n-th derivative of kv in its order.
  module: false
  inputs: [v, x]
  params: *count
  domain: x > 0 and n >= 0
  limits: *range
  definition: kv_partial(v, x, n)
  backward:
    v: g * kv_partial(v, x, n + 1)
    x: -g * (kv_partial(v - 1, x, n) + kv_partial(v + 1, x, n)) / 2

yv_partial:
  summary: The n-th derivative of yv in its order.
  module: false
  inputs: [v, x]
  params: *count
  domain: x > 0 and n >= 0
  limits: *range
  definition: yv_partial(v, x, n)
  backward:
    v: g * yv_partial(v, x, n + 1)
    x: g * (yv_partial(v - 1, x, n) - yv_partial(v + 1, x, n)) / 2

ive_partial:
  summary: The n-th derivative of ive in its order.
  module: false
  inputs: [v, x]
  params: *count
  domain: x > 0 and n >= 0
  limits: *range
  definition: ive_partial(v, x, n)
  backward:
    v: g * ive_partial(v, x, n + 1)
    x: g * ((ive_partial(v - 1, x, n) + ive_partial(v + 1, x, n)) / 2 - out)

kve_partial:
  summary: The n-th derivative of kve in its order.
  module: false
  inputs: [v, x]
  params: *count
  domain: x > 0 and n >= 0
  limits: *range
  definition: kve_partial(v, x, n)
  backward:
    v: g * kve_partial(v, x, n + 1)
    x: g * (out - (kve_partial(v - 1, x, n) + kve_partial(v + 1, x, n)) / 2)
