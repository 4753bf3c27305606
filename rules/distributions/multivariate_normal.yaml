# cov is a variance, a vector of them, or a matrix of which only the lower triangle is read.

multivariate_normal_logpdf:
  summary: The logarithm of the normal density at each point along the last axis of x.
  inputs: {x: ... d, mean: d, cov: " | d | d d"}
  optional: [mean]
  defaults: {cov: 1}
  params: {allow_singular: {default: false, choices: [false]}}
  signature: x, mean, cov, allow_singular
  domain: (mean is not None or cov.ndim > 0) and not allow_singular
  definition: |
    centred = x if mean is None else x - mean
    if cov.ndim == 2:
        factor = cholesky(cov)
        whitened = centred @ inv(factor).T
        log_volume = sum(log(diagonal(factor)))
    else:
        whitened = centred / sqrt(cov)
        log_volume = x.shape[-1] * sum(log(cov)) / cov.size / 2
    squeeze(-0.5 * sum(whitened * whitened, axis=-1) - (log_volume + x.shape[-1] * log(2 * pi) / 2))

multivariate_normal_pdf:
  summary: The normal density at each point along the last axis of x.
  inputs: {x: ... d, mean: d, cov: " | d | d d"}
  optional: [mean]
  defaults: {cov: 1}
  params: {allow_singular: {default: false, choices: [false]}}
  signature: x, mean, cov, allow_singular
  domain: (mean is not None or cov.ndim > 0) and not allow_singular
  definition: exp(multivariate_normal_logpdf(x, mean, cov, allow_singular))

multivariate_normal_entropy:
  summary: The differential entropy of a normal distribution. Only the length of mean counts.
  inputs: {mean: d, cov: " | d | d d"}
  optional: [mean]
  defaults: {cov: 1}
  signature: mean, cov
  definition: |
    count = len(mean) if mean is not None else len(cov) if cov.ndim > 0 else 1
    if cov.ndim == 2:
        log_volume = sum(log(diagonal(cholesky(cov))))
    else:
        log_volume = count * sum(log(cov)) / cov.size / 2
    log_volume + count * (1 + log(2 * pi)) / 2
