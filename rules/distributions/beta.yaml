beta_logpdf:
  summary: The logarithm of the beta density. Outside the support it is -inf, with gradients 0.
  inputs: [x, a, b, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: a > 0 and b > 0 and scale > 0 and x >= loc and x <= loc + scale
  definition: |
    z = (x - loc) / scale
    xlogy(a - 1, z) + xlog1py(b - 1, -z) - betaln(a, b) - log(scale)
  forward: |
    z = (x - loc) / where((a > 0) & (b > 0) & (scale > 0), scale, nan)
    outside = (z < 0) | (z > 1)
    log_kernel = xlogy(a - 1, z) + xlog1py(b - 1, -z)
    where(outside, -inf, log_kernel - (betaln(a, b) + log(scale)))
  backward: |
    from_above = times(b - 1, 1 / (1 - z))
    dx = g * where(outside, 0, times(a - 1, 1 / (x - loc)) - from_above / scale)
    da = g * where(outside, 0, log(z) + polygamma_difference(0, a, b))
    db = g * where(outside, 0, log1p(-z) + polygamma_difference(0, b, a))
    dscale = g * where(outside, 0, (z * from_above - a) / scale)
    dx, da, db, -dx, dscale

beta_pdf:
  summary: The beta density. At the ends of the support, its gradient in x is 0.
  inputs: [x, a, b, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: a > 0 and b > 0 and scale > 0
  definition: |
    z = (x - loc) / scale
    where((z < 0) | (z > 1), 0, z ** (a - 1) * (1 - z) ** (b - 1) / beta(a, b) / scale)
  forward: |
    z = (x - loc) / where((a > 0) & (b > 0) & (scale > 0), scale, nan)
    log_area = betaln(a, b) + log(scale)
    where((z < 0) | (z > 1), 0, exp(xlogy(a - 1, z) + xlog1py(b - 1, -z) - log_area))
  # Near the ends the density may underflow where its slope does not.
  backward: |
    per_distance = exp((a - 2) * log(z) + (b - 2) * log1p(-z) - (log_area + log(scale)))
    slope = ((a - 1) * (1 - z) - (b - 1) * z) * per_distance
    dx = g * where((z <= 0) | (z >= 1), 0, slope)
    da = g * times(out, log(z) + polygamma_difference(0, a, b))
    db = g * times(out, log1p(-z) + polygamma_difference(0, b, a))
    dscale = g * (times(out, times(b - 1, z / (1 - z)) - a) / scale)
    dx, da, db, -dx, dscale

beta_cdf:
  summary: The beta distribution function. The module has no gradient in a or b.
  inputs: [x, loc, scale]
  params:
    a: {kind: array, differentiable: true}
    b: {kind: array, differentiable: true}
  defaults: {loc: 0, scale: 1}
  signature: x, a, b, loc, scale
  domain: a > 0 and b > 0 and scale > 0 and x != loc and x != loc + scale
  definition: betainc(a, b, clip((x - loc) / scale, 0, 1))
  forward: |
    z = standardize(x, loc, scale)
    betainc(a, b, clip(z, 0, 1))
  backward: |
    log_density = (a - 1) * log(z) + (b - 1) * log1p(-z) - (betaln(a, b) + log(scale))
    density = where((z <= 0) | (z >= 1), 0, exp(log_density))
    dx = g * density
    dx, -dx, -g * times(density, z)

dirichlet_logpdf:
  summary: >
    The logarithm of the Dirichlet density, with the components along the first axis of x. They are
    not checked to add up to 1, and each has the gradient of a free variable.
  inputs: {x: k | k n, alpha: k}
  domain: alpha > 0 and x >= 0
  definition: |
    powers = (alpha if x.ndim == 1 else alpha[:, None]) - 1
    sum(xlogy(powers, x), axis=0) + gammaln(sum(alpha)) - sum(gammaln(alpha))
  forward: |
    powers = (alpha if x.ndim == 1 else alpha[:, None]) - 1
    log_area = sum(gammaln(where(alpha > 0, alpha, nan))) - gammaln(sum(alpha))
    sum(where(x < 0, -inf, xlogy(powers, x)), axis=0) - log_area
  backward:
    x: times(g, times(powers, 1 / x))
    alpha: |
      logs = times(g, log(x))
      (logs if x.ndim == 1 else sum(logs, axis=1)) + sum(g) * (digamma(sum(alpha)) - digamma(alpha))

dirichlet_pdf:
  summary: The Dirichlet density, with x as in dirichlet_logpdf.
  inputs: {x: k | k n, alpha: k}
  domain: alpha > 0 and x > 0
  definition: exp(dirichlet_logpdf(x, alpha))
