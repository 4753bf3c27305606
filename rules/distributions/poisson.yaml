poisson_logpmf:
  summary: The logarithm of a Poisson probability. Where k - loc is no count it is -inf, with gradient 0.
  inputs: [mu]
  params: {k: {kind: array}, loc: {kind: array, default: 0}}
  signature: k, mu, loc
  domain: mu >= 0 and k >= loc and (k - loc) % 1 == 0
  definition: xlogy(k - loc, mu) - mu - gammaln(k - loc + 1)
  forward: |
    count = where(mu >= 0, k - loc, nan)
    outside = (count < 0) | (floor(count) < count)
    where(outside, -inf, xlogy(count, mu) - mu - gammaln(count + 1))
  backward:
    mu: g * where(outside, 0, times(count, 1 / mu) - 1)

poisson_pmf:
  summary: The Poisson probability of the count k - loc.
  inputs: [mu]
  params: {k: {kind: array}, loc: {kind: array, default: 0}}
  signature: k, mu, loc
  domain: mu >= 0
  definition: |
    count = k - loc
    where((count >= 0) & (count % 1 == 0), mu**count * exp(-mu) / gamma(count + 1), 0)
  forward: |
    count = where(mu >= 0, k - loc, nan)
    outside = (count < 0) | (floor(count) < count) | isinf(count)
    log_decay = -mu - gammaln(count + 1)
    where(outside, 0, exp(xlogy(count, mu) + log_decay))
  backward:
    mu: |
      slope = (count - mu) * exp(xlogy(count - 1, mu) + log_decay)
      g * where(outside | (count == 0), -out, slope)

poisson_cdf:
  summary: The Poisson probability of a count of at most k - loc.
  inputs: [mu]
  params: {k: {kind: array}, loc: {kind: array, default: 0}}
  signature: k, mu, loc
  domain: mu >= 0
  definition: where(floor(k - loc) < 0, 0, gammaincc(floor(k - loc) + 1, mu))
  forward: |
    count = where(mu >= 0, floor(k - loc), nan)
    where(count < 0, 0, gammaincc(count + 1, mu))
  backward:
    mu: |
      probability = exp(xlogy(count, mu) - mu - gammaln(count + 1))
      -g * where((count < 0) | isinf(count), 0, probability)
