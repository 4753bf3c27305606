# Rules from machine learning and geometry, with only their textbook definitions.

mish: {inputs: [x], definition: x * tanh(log(1 + exp(x)))}
softplus_b:
  inputs: [x]
  params: {beta: 1.0}
  domain: beta > 0
  definition: log(1 + exp(beta * x)) / beta
logcosh: {inputs: [x, y], definition: log(cosh(x - y))}
bce_logits:
  inputs: [z, y]
  definition: -(y * log(sigmoid(z)) + (1 - y) * log(1 - sigmoid(z)))
elu_:
  inputs: [x]
  params: {alpha: 1.0}
  definition: where(x > 0, x, alpha * (exp(x) - 1))
poincare:
  inputs: {u: "... d", v: "... d"}
  domain: (sum(u**2, axis=-1) < 1) & (sum(v**2, axis=-1) < 1)
  definition: arccosh(1 + 2 * sum((u - v)**2, axis=-1) / ((1 - sum(u**2, axis=-1)) * (1 - sum(v**2, axis=-1))))
half_plane:
  inputs: [x1, y1, x2, y2]
  domain: (y1 > 0) & (y2 > 0)
  definition: arccosh(1 + ((x2 - x1)**2 + (y2 - y1)**2) / (2 * y1 * y2))
law_of_cosines:
  inputs: [a, b, d]
  definition: arccos(sin(a) * sin(b) + cos(a) * cos(b) * cos(d))
rope_interleaved:
  inputs: {x: "... t d"}
  params: {angles: {kind: array, pattern: "t h"}}
  domain: x.shape[-1] == 2 * angles.shape[-1]
  definition: |
    a = x[..., 0::2]
    b = x[..., 1::2]
    stack([a * cos(angles) - b * sin(angles), a * sin(angles) + b * cos(angles)], axis=-1).reshape(x.shape)
rope_plain:
  inputs: {x: "... t d"}
  params: {c: {kind: array, pattern: "t d"}, s: {kind: array, pattern: "t d"}}
  definition: |
    half = x.shape[-1] // 2
    x * c + concatenate([-x[..., half:], x[..., :half]], axis=-1) * s
rope_halves:
  inputs: {x: "... t 2*h", theta: "t h"}
  definition: |
    h = x.shape[-1] // 2
    x1 = x[..., :h]
    x2 = x[..., h:]
    concatenate([x1 * cos(theta) - x2 * sin(theta), x2 * cos(theta) + x1 * sin(theta)], axis=-1)
loop_optional:
  inputs: {x: "n", bias: ""}
  optional: [bias]
  definition: |
    h = x
    for i in range(3):
        h = tanh(h) if bias is None else tanh(h + bias)
    h
ema_optional:
  inputs: {x: "t d", h0: "d", b: d}
  optional: [h0, b]
  params: {decay: 0.9}
  definition: |
    h = zeros_like(x[0]) if h0 is None else h0
    for t in range(x.shape[0]):
        h = decay * h + x[t]
        if b is not None:
            h = h + b
    h
arcface_def:
  inputs: [c]
  params: {s: 64.0, m: 0.5}
  definition: s * cos(arccos(c) + m)
dpo:
  inputs: [pw, pl, rw, rl]
  params: {beta: 0.1}
  definition: -log(sigmoid(beta * ((pw - rw) - (pl - rl))))
nt_xent:
  inputs: {s: "b b"}
  params: {tau: 0.5}
  domain: tau > 0
  definition: -mean(log(exp(diagonal(s) / tau) / sum(exp(s / tau), axis=1)))
attention:
  inputs: {q: "n d", k: "m d", v: "m e"}
  definition: |
    w = exp(q @ k.T / sqrt(q.shape[-1]))
    w / sum(w, axis=-1, keepdims=True) @ v
value_clip:
  inputs: [v, old, ret]
  params: {eps: 0.2}
  domain: eps > 0
  definition: maximum((v - ret)**2, (old + clip(v - old, -eps, eps) - ret)**2)
iou:
  inputs: [a0, a1, b0, b1]
  domain: (a1 > a0) & (b1 > b0)
  definition: |
    inter = maximum(minimum(a1, b1) - maximum(a0, b0), 0)
    inter / (a1 - a0 + b1 - b0 - inter)
contrastive:
  inputs: {a: "b d", c: "b d"}
  params: {y: {kind: array, pattern: b}, margin: 1.0}
  definition: |
    d = sum((a - c)**2, axis=1) ** 0.5
    y * d**2 + (1 - y) * maximum(margin - d, 0)**2
pseudo_huber:
  inputs: [x]
  params: {delta: 1.0}
  domain: delta > 0
  definition: delta**2 * (sqrt(1 + (x / delta)**2) - 1)
angle:
  inputs: {a: n, b: n}
  definition: arccos(sum(a * b) / (sqrt(sum(a**2)) * sqrt(sum(b**2))))
tanh_logprob: {inputs: [u], definition: log(1 - tanh(u)**2)}
jsd:
  inputs: {p: n, q: n}
  domain: (p > 0) & (q > 0)
  definition: |
    m = (p + q) / 2
    0.5 * sum(p * log(p / m)) + 0.5 * sum(q * log(q / m))
rope_even_odd:
  inputs: {x: "... t d"}
  params: {c: {kind: array, pattern: "t h"}, s: {kind: array, pattern: "t h"}}
  definition: |
    a = x[..., 0::2]
    b = x[..., 1::2]
    concatenate([a * c - b * s, a * s + b * c], axis=-1)
rope_two_halves:
  inputs: {x: "... t d"}
  params: {c: {kind: array, pattern: "t h"}, s: {kind: array, pattern: "t h"}}
  definition: |
    h = x.shape[-1] // 2
    a = x[..., :h]
    b = x[..., h:]
    concatenate([a * c - b * s, a * s + b * c], axis=-1)
haversine_atan2:
  inputs: [p1, p2, dl]
  definition: |
    a = sin((p2 - p1) / 2)**2 + cos(p1) * cos(p2) * sin(dl / 2)**2
    2 * arctan2(sqrt(a), sqrt(1 - a))
lorentz:
  inputs: {x: d, y: d}
  definition: arccosh(sqrt(1 + sum(x**2)) * sqrt(1 + sum(y**2)) - sum(x * y))
log1mexp: {inputs: [x], domain: x > 0, definition: log(1 - exp(-x))}
logcosh_mean:
  inputs: {x: n, y: n}
  definition: mean(log(cosh(x - y)))
ppo_loss:
  inputs: {logp: n, old: n, adv: n}
  params: {eps: 0.2}
  definition: |
    r = exp(logp - old)
    -mean(minimum(r * adv, clip(r, 1 - eps, 1 + eps) * adv))
