# With r = z / sqrt(df), the density is a power of hypot(r, 1), and r / hypot(r, 1) is a sine.

degrees_of_freedom:
  summary: df, or NaN unless it is positive. For infinity, a number that gives the same to rounding.
  module: false
  inputs: [df]
  domain: df > 0
  definition: copy(df)
  forward: where(df > 0, where(isinf(df), 1e25, df), nan)
  backward: {df: g}

t_logpdf:
  summary: The logarithm of Student's t density.
  inputs: [x, df, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: df > 0 and scale > 0
  definition: |
    z = (x - loc) / scale
    log_area = gammaln(df / 2) - gammaln((df + 1) / 2) + log(df * pi) / 2 + log(scale)
    -(df + 1) / 2 * log(1 + z * z / df) - log_area
  forward: |
    nu = degrees_of_freedom(df)
    r = standardize(x, loc, scale) / sqrt(nu)
    log_area = betaln(nu / 2, 0.5) + log(nu) / 2 + log(scale)
    -(nu + 1) / 2 * log1p_square(r) - log_area
  backward: |
    cosine = 1 / hypot(r, 1)
    sine = r * cosine
    dloc = g * ((nu + 1) / sqrt(nu) * sine * (cosine / scale))
    ddf = g * (digamma_half_step(nu / 2) - log1p_square_excess(r) + sine * sine / nu) / 2
    -dloc, ddf, dloc, g * ((nu * sine * sine - cosine * cosine) / scale)

t_pdf:
  summary: Student's t density.
  inputs: [x, df, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: df > 0 and scale > 0
  definition: exp(t_logpdf(x, df, loc, scale))
  forward: |
    nu = degrees_of_freedom(df)
    r = standardize(x, loc, scale) / sqrt(nu)
    log_area = betaln(nu / 2, 0.5) + log(nu) / 2 + log(scale)
    log_density = -(nu + 1) / 2 * log1p_square(r) - log_area
    exp(log_density)
  # For a small scale the density may underflow where its slopes do not.
  backward: |
    per_scale = exp(log_density - log(scale))
    cosine = 1 / hypot(r, 1)
    sine = r * cosine
    dloc = g * times(per_scale, (nu + 1) / sqrt(nu) * sine * cosine)
    ddf = g * times(out / 2, digamma_half_step(nu / 2) - log1p_square_excess(r) + sine * sine / nu)
    -dloc, ddf, dloc, g * times(per_scale, nu * sine * sine - cosine * cosine)

t_cdf:
  summary: Student's t distribution function. The module has no gradient in df.
  inputs: [x, loc, scale]
  params:
    df: {kind: array, differentiable: true}
  defaults: {loc: 0, scale: 1}
  signature: x, df, loc, scale
  domain: df > 0 and scale > 0
  definition: |
    nu = degrees_of_freedom(df)
    z = standardize(x, loc, scale)
    stdtr(nu, z)
  # Far out the density underflows, where its product with z does not.
  backward: |
    r = z / sqrt(nu)
    tail = exp(-nu / 2 * log1p_square(r) - (betaln(nu / 2, 0.5) + log(scale)))
    dx = g * (tail / hypot(r, 1) / sqrt(nu))
    dx, -dx, -g * times(tail, r / hypot(r, 1))
  limits: {float32: abs(x - loc) <= 1e37, float64: abs(x - loc) <= 1e307}

t_logcdf:
  summary: The logarithm of Student's t distribution function. The module has no gradient in df.
  inputs: [x, loc, scale]
  params:
    df: {kind: array, differentiable: true}
  defaults: {loc: 0, scale: 1}
  signature: x, df, loc, scale
  domain: df > 0 and scale > 0
  definition: |
    nu = degrees_of_freedom(df)
    z = standardize(x, loc, scale)
    log_stdtr(nu, z)
  backward: |
    r = z / sqrt(nu)
    tail = exp(-nu / 2 * log1p_square(r) - out - (betaln(nu / 2, 0.5) + log(scale)))
    dx = g * (tail / hypot(r, 1) / sqrt(nu))
    dx, -dx, -g * times(tail, r / hypot(r, 1))
  limits: {float32: abs(x - loc) <= 1e37, float64: abs(x - loc) <= 1e307}
