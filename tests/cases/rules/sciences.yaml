# Rules from physics, finance, robotics and statistics, written from the manual alone.

# Physics
lennard_jones:
  summary: The 12-6 pair potential.
  inputs: [r, epsilon, sigma]
  domain: r > 0 and sigma > 0
  definition: 4 * epsilon * ((sigma / r)**12 - (sigma / r)**6)

morse:
  summary: The Morse potential of a bond.
  inputs: [r, depth]
  params: {a: 1.0, r0: 1.0}
  definition: depth * (1 - exp(-a * (r - r0)))**2

planck:
  summary: Planck's law in natural units.
  inputs: [nu, T]
  domain: nu > 0 and T > 0
  definition: nu**3 / (exp(nu / T) - 1)

fermi_dirac:
  summary: The mean occupation of a state of fermions.
  inputs: [E, mu, T]
  domain: T > 0
  definition: 1 / (exp((E - mu) / T) + 1)

lorentz_factor:
  inputs: [beta]
  domain: abs(beta) < 1
  definition: 1 / sqrt(1 - beta**2)
  backward: g * beta * out**3

relativistic_kinetic_energy:
  inputs: [p, m]
  domain: m > 0
  definition: sqrt(p**2 + m**2) - m

plummer_potential:
  summary: The softened potential of a point mass.
  inputs: {x: "... 3"}
  params: {a: 0.1}
  domain: a > 0
  definition: -1 / sqrt(sum(x**2, axis=-1) + a**2)
  backward: g[..., None] * x / (sum(x**2, axis=-1, keepdims=True) + a**2)**1.5

free_energy:
  summary: The Helmholtz free energy of a set of levels.
  inputs: {E: "... n"}
  params: {T: 1.0}
  domain: T > 0
  definition: -T * log(sum(exp(-E / T), axis=-1))

# Finance
black_scholes_call:
  inputs: [S, K, sigma, T, r]
  domain: S > 0 and K > 0 and sigma > 0 and T > 0
  definition: |
    d1 = (log(S / K) + (r + sigma**2 / 2) * T) / (sigma * sqrt(T))
    d2 = d1 - sigma * sqrt(T)
    S * 0.5 * (1 + erf(d1 / sqrt(2))) - K * exp(-r * T) * 0.5 * (1 + erf(d2 / sqrt(2)))

annuity:
  summary: The present value of n payments of 1.
  inputs: [r]
  params: {n: 10.0}
  domain: r > 0 and n > 0
  definition: (1 - (1 + r)**(-n)) / r

nelson_siegel:
  inputs: [b0, b1, b2, tau]
  params: {t: 1.0}
  domain: tau > 0 and t > 0
  definition: |
    decay = exp(-t / tau)
    slope = (1 - decay) / (t / tau)
    b0 + b1 * slope + b2 * (slope - decay)

sharpe_ratio:
  inputs: {returns: "n"}
  params: {riskless: 0.0}
  definition: (mean(returns) - riskless) / std(returns)

portfolio_volatility:
  inputs: {w: "n", C: "n n"}
  domain: w @ C @ w > 0
  definition: sqrt(w @ C @ w)
  backward:
    w: g * (C @ w + C.T @ w) / (2 * out)
    C: g * outer(w, w) / (2 * out)

svi_variance:
  summary: Gatheral's raw parametrisation of the total implied variance.
  inputs: [k, a, b, rho, m, sigma]
  domain: sigma > 0
  definition: a + b * (rho * (k - m) + sqrt((k - m)**2 + sigma**2))

crra_utility:
  inputs: [c]
  params: {gamma: 2.0}
  domain: c > 0 and gamma != 1
  definition: (c**(1 - gamma) - 1) / (1 - gamma)
  backward: g * c**(-gamma)

# Robotics
wrap_angle:
  inputs: [theta]
  definition: arctan2(sin(theta), cos(theta))

two_link_tip:
  summary: The forward kinematics of a planar arm.
  inputs: [q1, q2]
  params: {l1: 1.0, l2: 1.0}
  outputs: [x, y]
  definition: l1 * cos(q1) + l2 * cos(q1 + q2), l1 * sin(q1) + l2 * sin(q1 + q2)

elbow_angle:
  summary: The inverse kinematics of a planar arm with links of length 1.
  inputs: [x, y]
  domain: 0 < x**2 + y**2 < 4
  definition: arccos((x**2 + y**2 - 2) / 2)

quaternion_rotate:
  inputs: {q: "4", v: "3"}
  definition: |
    t = 2 * cross(q[1:], v)
    v + q[0] * t + cross(q[1:], t)

rodrigues:
  summary: Rotate v by the rotation vector w.
  inputs: {w: "3", v: "3"}
  domain: sum(w**2) > 0
  definition: |
    theta = sqrt(sum(w**2))
    k = w / theta
    v * cos(theta) + cross(k, v) * sin(theta) + k * dot(k, v) * (1 - cos(theta))

repulsive_potential:
  summary: Khatib's potential field around an obstacle.
  inputs: [d]
  params: {eta: 1.0, d0: 2.0}
  domain: d > 0 and d0 > 0
  definition: where(d <= d0, 0.5 * eta * (1 / d - 1 / d0)**2, 0)
  backward: where(d <= d0, -g * eta * (1 / d - 1 / d0) / d**2, 0)

magic_formula:
  summary: Pacejka's tyre force.
  inputs: [slip]
  params: {B: 10.0, C: 1.9, D: 1.0, E: 0.97}
  definition: D * sin(C * arctan(B * slip - E * (B * slip - arctan(B * slip))))

# Statistics
student_t_logpdf:
  inputs: [x, nu]
  domain: nu > 0
  definition: gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * log(nu * pi) - (nu + 1) / 2 * log(1 + x**2 / nu)

weibull_cdf:
  inputs: [x, k, lam]
  domain: x > 0 and k > 0 and lam > 0
  definition: 1 - exp(-(x / lam)**k)

gumbel_logpdf:
  inputs: [x, mu, beta]
  domain: beta > 0
  definition: |
    z = (x - mu) / beta
    -log(beta) - z - exp(-z)

probit_loglik:
  inputs: [z]
  definition: log(0.5 * (1 + erf(z / sqrt(2))))

fisher_z:
  inputs: [r]
  domain: -1 < r < 1
  definition: 0.5 * log((1 + r) / (1 - r))
  backward: g / (1 - r**2)

tukey_biweight:
  inputs: [r]
  params: {c: 4.685}
  domain: c > 0
  definition: where(abs(r) <= c, c**2 / 6 * (1 - (1 - (r / c)**2)**3), c**2 / 6)
  backward: where(abs(r) <= c, g * r * (1 - (r / c)**2)**2, 0)

matern32:
  summary: The Matern kernel of smoothness 3/2 between two points.
  inputs: {x: "d", y: "d"}
  params: {length: 1.0}
  domain: length > 0
  definition: |
    r = sqrt(sum((x - y)**2)) / length
    (1 + sqrt(3) * r) * exp(-sqrt(3) * r)

hellinger:
  inputs: {p: "n", q: "n"}
  domain: p > 0 and q > 0
  definition: sqrt(sum((sqrt(p) - sqrt(q))**2) / 2)
