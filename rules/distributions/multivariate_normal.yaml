# cov is a variance, a vector of them, or a matrix of which only the lower triangle is read.

deviations_of:
  summary: The root of each variance. Like a matrix, one that is not positive is refused.
  module: false
  inputs: {cov: " | d"}
  definition: reshape(cholesky(expand_dims(cov, (-2, -1))), cov.shape)
  backward: g / (2 * out)

infinite_square:
  summary: The weighted square of an entry that is infinite or NaN, and 0 for any other.
  module: false
  inputs: [x, weight]
  definition: zeros_like(x) * weight
  forward: |
    beyond = x - nan_to_num(x, True, 0, 0, 0)
    beyond * beyond * weight
  backward: times(g, 2 * beyond * weight), times(g, beyond * beyond)

# Infinite entries are set aside, since their products with zeros and with each other are NaN.
normal_log_density:
  summary: The log density of a multivariate normal, at points less their mean.
  module: false
  inputs: {centred: ... d, cov: " | d | d d"}
  most_cases: 6
  definition: |
    count = centred.shape[-1]
    finite = nan_to_num(centred, True, 0, 0, 0)
    if cov.ndim == 2:
        factor = cholesky(cov)
        whitening = inv(factor)
        whitened, precisions = finite @ whitening.T, sum(whitening * whitening, 0)
        log_volume = sum(log(einsum("ii->i", factor)))
    else:
        whitened, precisions = finite / deviations_of(cov), 1 / cov
        log_volume = count * sum(log(cov)) / cov.size / 2
    squares = whitened * whitened + infinite_square(centred, precisions)
    -0.5 * sum(squares, axis=-1) - (log_volume + count * log(2 * pi) / 2)

multivariate_normal_logpdf:
  summary: The logarithm of the normal density at each point along the last axis of x.
  inputs: {x: ... d, mean: d, cov: " | d | d d"}
  optional: [mean]
  defaults: {cov: 1}
  params: {allow_singular: {default: false, choices: [false]}}
  signature: x, mean, cov, allow_singular
  domain: (mean is not None or cov.ndim > 0) and not allow_singular
  most_cases: 6
  definition: squeeze(normal_log_density(x if mean is None else x - mean, cov))

multivariate_normal_pdf:
  summary: The normal density at each point along the last axis of x.
  inputs: {x: ... d, mean: d, cov: " | d | d d"}
  optional: [mean]
  defaults: {cov: 1}
  params: {allow_singular: {default: false, choices: [false]}}
  signature: x, mean, cov, allow_singular
  domain: (mean is not None or cov.ndim > 0) and not allow_singular
  most_cases: 6
  definition: squeeze(exp(normal_log_density(x if mean is None else x - mean, cov)))

multivariate_normal_entropy:
  summary: The differential entropy of a normal distribution. Only the length of mean counts.
  inputs: {mean: d, cov: " | d | d d"}
  optional: [mean]
  defaults: {cov: 1}
  signature: mean, cov
  definition: |
    count = reduced_size(cov.shape[:1] if mean is None else mean.shape, None)
    if cov.ndim == 2:
        log_volume = sum(log(diagonal(cholesky(cov))))
    else:
        log_volume = count * sum(log(deviations_of(cov))) / cov.size
    log_volume + count * (1 + log(2 * pi)) / 2
