# cov is a variance, a vector of them, or a matrix of which only the lower triangle is read.

normal_log_density:
  module: false
  inputs: {centred: ... d, cov: " | d | d d"}
  most_cases: 6
  definition: |
    count = centred.shape[-1]
    if cov.ndim == 2:
        factor = cholesky(cov)
        whitening = inv(factor)
        whitened = centred @ whitening.T
        log_volume = sum(log(einsum("ii->i", factor)))
    else:
        whitened = centred / sqrt(cov)
        log_volume = count * sum(log(cov)) / cov.size / 2
    -0.5 * sum(whitened * whitened, axis=-1) - (log_volume + count * log(2 * pi) / 2)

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
        log_volume = count * sum(log(cov)) / cov.size / 2
    log_volume + count * (1 + log(2 * pi)) / 2
