# As in scipy.stats, an invalid parameter gives NaN. `times` lets a density of 0 win over an infinite z.

standardize:
  summary: How many scales x lies above loc, or NaN unless the scale is positive.
  module: false
  inputs: [x, loc, scale]
  domain: scale > 0
  definition: (x - loc) / scale
  forward: (x - loc) / where(scale > 0, scale, nan)
  backward: |
    dx = g / scale
    dx, -dx, -dx * out

norm_logpdf:
  summary: The logarithm of the normal density.
  inputs: [x, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: scale > 0
  definition: |
    z = standardize(x, loc, scale)
    -0.5 * z * z - (log(scale) + log(2 * pi) / 2)
  backward: |
    dloc = g * z / scale
    -dloc, dloc, g * (z * z - 1) / scale

norm_pdf:
  summary: The normal density.
  inputs: [x, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: scale > 0
  definition: |
    z = standardize(x, loc, scale)
    exp(-0.5 * z * z) / sqrt(2 * pi) / scale
  backward: |
    dloc = g * (times(out, z) / scale)
    -dloc, dloc, g * (times(out, z * z - 1) / scale)

norm_cdf:
  summary: The normal distribution function.
  inputs: [x, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: scale > 0
  definition: |
    z = standardize(x, loc, scale)
    ndtr(z)
  backward: |
    density = exp(-0.5 * z * z) / sqrt(2 * pi) / scale
    dx = g * density
    dx, -dx, -g * times(density, z)

norm_sf:
  summary: 1 - norm_cdf, accurate in the right tail.
  inputs: [x, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: scale > 0
  definition: |
    z = standardize(x, loc, scale)
    ndtr(-z)
  backward: |
    density = exp(-0.5 * z * z) / sqrt(2 * pi) / scale
    dloc = g * density
    -dloc, dloc, g * times(density, z)

norm_logcdf:
  summary: The logarithm of the normal distribution function, accurate in both tails.
  inputs: [x, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: scale > 0
  definition: |
    z = standardize(x, loc, scale)
    log_ndtr(z)
  backward: |
    hazard = sqrt(2 / pi) / erfcx(-z / sqrt(2)) / scale
    dx = g * hazard
    dx, -dx, -g * times(hazard, z)

norm_logsf:
  summary: The logarithm of 1 - norm_cdf, accurate in both tails.
  inputs: [x, loc, scale]
  defaults: {loc: 0, scale: 1}
  domain: scale > 0
  definition: |
    z = standardize(x, loc, scale)
    log_ndtr(-z)
  backward: |
    hazard = sqrt(2 / pi) / erfcx(z / sqrt(2)) / scale
    dloc = g * hazard
    -dloc, dloc, g * times(hazard, z)
