# Student's distribution function, and the pieces that keep its density's gradients accurate.

stdtr:
  summary: Student's t distribution function. The module has no gradient in df.
  inputs: [t]
  params:
    df: {kind: array, differentiable: true}
  signature: df, t
  definition: stdtr(df, t)
  # SciPy's gives 0 once t**2 overflows.
  forward: exp(log_stdtr(df, t))
  backward:
    t: g * t_pdf(t, df)

log_stdtr:
  summary: The logarithm of stdtr, also where that underflows.
  module: false
  inputs: [t]
  params:
    df: {kind: array, differentiable: log_stdtr_in_df}
  signature: df, t
  definition: log_stdtr(df, t)
  backward:
    t: g * exp(t_logpdf(t, df) - out)

log1p_square:
  summary: log(1 + x**2), also where the square overflows.
  module: false
  inputs: [x]
  definition: log(1 + x * x)
  forward: log1p_square(x)
  backward:
    x: 2 * g * (x / hypot(x, 1) / hypot(x, 1))

log1p_square_excess:
  summary: What log1p_square exceeds x**2 / (1 + x**2) by, computed without cancellation near 0.
  module: false
  inputs: [x]
  definition: log(1 + x * x) - x * x / (1 + x * x)
  forward: log1p_square_excess(x)
  backward:
    x: 2 * g * ((x / hypot(x, 1)) ** 3 / hypot(x, 1))

digamma_half_step:
  summary: What digamma gains over a step of 1/2 beyond 1 / (2 * x), computed without cancellation.
  module: false
  inputs: [x]
  domain: x > 0
  definition: digamma(x + 0.5) - digamma(x) - 0.5 / x
  forward: digamma_half_step(x)
  backward:
    x: g * (polygamma_difference(1, x, 0.5) + 0.5 / x / x)
  limits: {float32: x <= 100, float64: x <= 1e6}
