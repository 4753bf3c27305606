# Gradients in the shapes of distribution functions. They have no closed form, so each is a
# primitive. Its own slope in x is the density times the score, which is the derivative of the
# density's logarithm in the shape. `gammainc_partial(a, x, n)` is the n-th derivative in a.

gammainc_in_shape:
  summary: gammainc, with a gradient in a too.
  module: false
  inputs: [a, x]
  domain: x > 0
  definition: gammainc(a, x)
  backward: g * gammainc_slope(a, x), g * exp(xlogy(a - 1, x) - x - gammaln(a))

gammaincc_in_shape:
  summary: gammaincc, with a gradient in a too.
  module: false
  inputs: [a, x]
  domain: x > 0
  definition: gammaincc(a, x)
  backward: -g * gammainc_slope(a, x), -g * exp(xlogy(a - 1, x) - x - gammaln(a))

gammainc_slope:
  summary: The derivative of gammainc in a.
  module: false
  inputs: [a, x]
  domain: x > 0
  limits: {float64: a >= 0.0014}
  definition: gammainc_slope(a, x)
  backward:
    a: g * gammainc_partial(a, x, 2)
    x: g * times(exp(xlogy(a - 1, x) - x - gammaln(a)), log(x) - digamma(a))

betainc_in_shapes:
  summary: betainc, with gradients in a and b too.
  module: false
  inputs: [a, b, x]
  domain: x > 0 and x < 1
  definition: betainc(a, b, x)
  backward:
    a: g * betainc_slope_a(a, b, x)
    b: g * betainc_slope_b(a, b, x)
    x: g * exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))

betainc_slope_a:
  summary: The derivative of betainc in a.
  module: false
  inputs: [a, b, x]
  domain: x > 0 and x < 1
  limits: {float64: a >= 0.0014 and b >= 0.0014}
  definition: betainc_slope_a(a, b, x)
  backward:
    a: g * betainc_partial(a, b, x, 2, 0)
    b: g * betainc_partial(a, b, x, 1, 1)
    x: |
      density = exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))
      g * times(density, log(x) + polygamma_difference(0, a, b))

betainc_slope_b:
  summary: The derivative of betainc in b.
  module: false
  inputs: [a, b, x]
  domain: x > 0 and x < 1
  limits: {float64: a >= 0.0014 and b >= 0.0014}
  definition: betainc_slope_b(a, b, x)
  backward:
    a: g * betainc_partial(a, b, x, 1, 1)
    b: g * betainc_partial(a, b, x, 0, 2)
    x: |
      density = exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))
      g * times(density, log1p(-x) + polygamma_difference(0, b, a))

log_stdtr_in_df:
  summary: log_stdtr, with a gradient in df too.
  module: false
  inputs: [df, t]
  # Beyond, the square of t or the probability is out of range.
  limits:
    float32: stdtr(df, t) >= 1e-36
    float64: stdtr(df, t) >= 1e-300 and (t == 0) | ((abs(t) >= 1e-140) & (abs(t) <= 1e130))
  definition: log_stdtr(df, t)
  backward: g * (stdtr_slope(df, t) / exp(out)), g * exp(t_logpdf(t, df) - out)

stdtr_slope:
  summary: The derivative of stdtr in df.
  module: false
  inputs: [df, t]
  limits:
    float64: df >= 0.0014 and (t == 0) | ((abs(t) >= 1e-140) & (abs(t) <= 1e130))
  definition: stdtr_slope(df, t)
  backward:
    df: g * stdtr_partial(df, t, 2)
    t: |
      r = t / sqrt(df)
      score = (digamma_half_step(df / 2) - log1p_square_excess(r) + (r / hypot(r, 1)) ** 2 / df) / 2
      g * times(t_pdf(t, df), score)
