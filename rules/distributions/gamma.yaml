# Outside the support a log-density is -inf and its gradients are 0. A proof takes no infinity, so
# there it is tested. A distribution function has no closed-form derivative in its shape.

gamma_logpdf:
  summary: The logarithm of the gamma density. Below loc it is -inf, with gradients 0.
  inputs: [x, a, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: a > 0 and scale > 0 and x >= loc
  definition: |
    z = (x - loc) / scale
    xlogy(a - 1, z) - z - gammaln(a) - log(scale)
  forward: |
    z = (x - loc) / where((a > 0) & (scale > 0), scale, nan)
    outside = z < 0
    where(outside, -inf, xlogy(a - 1, z) - z - (gammaln(a) + log(scale)))
  backward: |
    dx = g * where(outside, 0, times(a - 1, 1 / (x - loc)) - 1 / scale)
    da = g * where(outside, 0, log(z) - digamma(a))
    dscale = g * where(outside, 0, (z - a) / scale)
    dx, da, -dx, dscale

gamma_pdf:
  summary: The gamma density. At loc, its gradient in x is 0.
  inputs: [x, a, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: a > 0 and scale > 0
  definition: |
    z = (x - loc) / scale
    where(z < 0, 0, z ** (a - 1) * exp(-z) / gamma(a) / scale)
  forward: |
    z = (x - loc) / where((a > 0) & (scale > 0), scale, nan)
    outside = (z < 0) | isinf(z)
    log_decay = -z - (gammaln(a) + log(scale))
    where(outside, 0, exp(xlogy(a - 1, z) + log_decay))
  # Near loc the density may underflow where its slope does not.
  backward: |
    per_distance = exp((a - 2) * log(z) + log_decay - log(scale))
    dx = g * where(outside | (z == 0), 0, (a - 1 - z) * per_distance)
    dx, g * times(out, log(z) - digamma(a)), -dx, g * (times(out, z - a) / scale)

gamma_cdf:
  summary: The gamma distribution function. The module has no gradient in a.
  inputs: [x, loc, scale]
  params:
    a: {kind: array, differentiable: true}
  defaults: {loc: 0, scale: 1}
  signature: x, a, loc, scale
  domain: a > 0 and scale > 0
  definition: gammainc(a, maximum((x - loc) / scale, 0))
  forward: |
    z = (x - loc) / where((a > 0) & (scale > 0), scale, nan)
    gammainc(a, maximum(z, 0))
  backward: |
    log_density = (a - 1) * log(z) - z - (gammaln(a) + log(scale))
    density = where((z <= 0) | isinf(z), 0, exp(log_density))
    dx = g * density
    dx, -dx, -g * times(density, z)

chi2_logpdf:
  summary: The logarithm of the chi-squared density. Below loc it is -inf, with gradients 0.
  inputs: [x, df, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: df > 0 and scale > 0 and x >= loc
  definition: gamma_logpdf(x / 2, df / 2, loc / 2, scale) - log(2)

chi2_pdf:
  summary: The chi-squared density. At loc, its gradient in x is 0.
  inputs: [x, df, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: df > 0 and scale > 0
  definition: gamma_pdf(x / 2, df / 2, loc / 2, scale) / 2

chi2_cdf:
  summary: The chi-squared distribution function. The module has no gradient in df.
  inputs: [x, loc, scale]
  params:
    df: {kind: array, differentiable: true}
  defaults: {loc: 0, scale: 1}
  signature: x, df, loc, scale
  domain: df > 0 and scale > 0
  definition: gamma_cdf(x / 2, df / 2, loc / 2, scale)
