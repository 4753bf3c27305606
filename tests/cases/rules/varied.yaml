# Every rule here is right, and must be proved.
relu: {inputs: [x], definition: "maximum(x, 0)", backward: "where(x > 0, g, 0)"}
relu_d: {inputs: [x], definition: "maximum(x, 0)"}
leaky: {inputs: [x], params: {alpha: 0.01}, definition: "where(x > 0, x, alpha * x)", backward: "where(x > 0, g, alpha*g)"}
elu: {inputs: [x], params: {alpha: 1.0}, definition: "where(x > 0, x, alpha * expm1(x))"}
softplus: {inputs: [x], definition: "log(1 + exp(x))", forward: "maximum(x, 0) + log1p(exp(-abs(x)))", backward: "g * expit(x)"}
ramp: {inputs: [x], params: {beta: 1.0}, domain: beta > 0, definition: "logaddexp(0, beta*x)/beta", backward: "g*expit(beta*x)"}
gelu: {inputs: [x], definition: "x * (1 + erf(x / sqrt(2))) / 2", backward: "g * ((1 + erf(x / sqrt(2))) / 2 + x * exp(-x**2 / 2) / sqrt(2 * pi))"}
gelu_tanh: {inputs: [x], definition: "0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x**3)))"}
gelu_tanh2:
  inputs: [x]
  definition: 0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x**3)))
  backward: |
    t = tanh(sqrt(2/pi)*(x+0.044715*x**3))
    g*(0.5*(1+t)+0.5*x*(1-t*t)*sqrt(2/pi)*(1+3*0.044715*x*x))
mish: {inputs: [x], definition: "x * tanh(log1p(exp(x)))"}
logcosh: {inputs: [x], definition: "log(cosh(x))", forward: "abs(x) + log1p(exp(-2*abs(x))) - log(2)", backward: "g*tanh(x)"}
cube: {inputs: [x], definition: "x**3/3", backward: "g*x**2"}
cube_d: {inputs: [x], definition: "x**3/3"}
powp: {inputs: [x], params: {p: 2.5}, definition: "x**p"}
powp2: {inputs: [x], params: {p: 2.5}, domain: "x > 0", definition: "x**p", backward: "g*p*x**(p-1)"}
rsqrt: {inputs: [x], definition: "1/sqrt(x)", backward: "-g*out**3/2"}
rt: {inputs: [x], definition: "sqrt(x)", backward: "g/(2*out)"}
x15: {inputs: [x], definition: "x**1.5", backward: "1.5*g*sqrt(x)"}
hyp: {inputs: [x, y], definition: "hypot(x, y)", backward: {x: "where(out == 0, 0, g*x/out)", y: "where(out == 0, 0, g*y/out)"}}
asin: {inputs: [x], definition: "arcsin(x)", backward: "g/sqrt(1-x**2)"}
acosh: {inputs: [x], definition: "arccosh(x)", backward: "g/sqrt(x**2-1)"}
cacosh: {inputs: [x], complex: true, definition: "arccosh(x)", backward: "g/conj(sqrt(x-1)*sqrt(x+1))"}
atan: {inputs: [x], complex: true, definition: "arctan(x)", backward: "g/conj(1+x**2)"}
tan_: {inputs: [x], definition: "tan(x)", backward: "g*(1+out**2)"}
sinc: {inputs: [x], definition: "where(x == 0, 1, sin(x)/x)", backward: "where(x == 0, 0, g*(cos(x)-out)/x)"}
xlogx: {inputs: [x], domain: x >= 0, definition: "where(x == 0, 0, x*log(x))"}
safelog: {inputs: [x], definition: "where(x > 0, log(x), 0)"}
hardtanh: {inputs: [x], params: {lo: -1.0, hi: 1.0}, domain: lo < hi, definition: "clip(x, lo, hi)", backward: "g * ((x > lo) & (x < hi))"}
hardswish: {inputs: [x], definition: "x*minimum(maximum(x+3,0),6)/6"}
softsign: {inputs: [x], definition: "x/(1+abs(x))", backward: "g/(1+abs(x))**2"}
xabs: {inputs: [x], definition: "x*abs(x)", backward: "2*g*abs(x)"}
abssin: {inputs: [x], definition: "abs(sin(x))"}
logit: {inputs: [p], domain: 0 < p < 1, definition: "log(p/(1-p))", backward: "g/(p*(1-p))"}
bce: {inputs: [z, t], definition: "-(t*log(expit(z)) + (1-t)*log(1-expit(z)))", forward: "logaddexp(0, z) - t*z", backward: {z: "g*(expit(z)-t)", t: "-g*z"}}
lerp: {inputs: [a, b, t], definition: "a + t*(b-a)"}
abs2: {inputs: [z], complex: true, definition: "abs(z)**2", backward: "2*g*z"}
l2: {inputs: {x: "... n"}, definition: "sqrt(sum(x**2, axis=-1))"}
l2n: {inputs: [x], params: {axis: -1}, definition: "x / sqrt(sum(x*x, axis, keepdims=True))"}
l1: {inputs: [x], definition: "sum(abs(x))", backward: "g*sign(x)"}
mse: {inputs: [a, b], definition: "mean((a-b)**2)"}
var: {inputs: {x: "... n"}, definition: "mean((x-mean(x,-1,keepdims=True))**2, -1)", backward: "2*g[..., None]*(x-mean(x,-1,keepdims=True))/x.shape[-1]"}
sumax: {inputs: [x], params: {axis: -1}, definition: "sum(x**2, axis)", backward: "2*x*expand_dims(g, axis)"}
cosine: {inputs: {a: "... n", b: "... n"}, definition: "sum(a*b,-1)/sqrt(sum(a*a,-1)*sum(b*b,-1))"}
linear: {inputs: {x: "... i", w: "o i", b: o}, definition: "x @ w.T + b"}
mlp: {inputs: {x: "b i", w: "i h", v: "h o"}, definition: "maximum(x @ w, 0) @ v"}
mlp2:
  inputs: {x: b i, w: i h, v: h h, u: h}
  definition: |
    first = where(x @ w > 0, x @ w, 0)
    where(first @ v > 0, first @ v, 0) @ u
attention: {inputs: {q: "b n d", k: "b m d", v: "b m e"}, definition: "softmax(q @ k.mT / sqrt(q.shape[-1]), axis=-1) @ v"}
xent: {inputs: {z: "b c", t: "b c"}, definition: "-mean(sum(t*log_softmax(z, -1), -1))"}
ln_d: {inputs: {x: "... n", w: n}, params: {eps: 1e-5}, domain: eps > 0, definition: "(x-mean(x,-1,keepdims=True))/sqrt(mean((x-mean(x,-1,keepdims=True))**2,-1,keepdims=True)+eps)*w"}
outer: {inputs: {a: n, b: m}, definition: "a[:, None]*b[None, :]", backward: {a: "g @ b", b: "a @ g"}}
pdist: {inputs: {x: "n d"}, definition: "sqrt(sum((reshape(x, (x.shape[0], 1, -1)) - x)**2, -1))"}
trace: {inputs: {a: "n n"}, definition: "einsum('ii', a)", backward: "g*eye(a.shape[0])"}
quad: {inputs: {a: "n n", x: n}, definition: "x @ a @ x", backward: {a: "g*x[:,None]*x", x: "g*(a+a.T)@x"}}
slv: {inputs: {a: "n n", b: "n k"}, definition: "solve(a, b)", backward: {a: "-solve(a.T, g) @ out.T", b: "solve(a.T, g)"}}
tri_d: {inputs: {a: "n n", b: n}, definition: "sum(solve_triangular(a, b, lower=True)**2)"}
loop:
  inputs: [x]
  definition: |
    y = x
    for i in range(3):
        y = y*x + 1
    y
minred: {inputs: [x], params: {axis: None}, definition: "-max(-x, axis)"}
hubersum: {inputs: {r: n}, params: {d: 1.0}, domain: d > 0, definition: "sum(where(abs(r) <= d, r**2/2, d*(abs(r)-d/2)))", backward: "g*clip(r,-d,d)"}
lse2: {inputs: {x: "... n"}, definition: "log(sum(exp(x), -1))", backward: "g[..., None]*exp(x - out[..., None])"}
masked: {inputs: {x: n}, params: {m: {kind: mask}}, definition: "sum(where(m, x, 0))"}
flag: {inputs: [x], params: {mode: a, neg: false}, definition: "(-1 if neg else 1) * (sin(x) if mode == 'a' else cos(x))"}
pif: {inputs: [x], params: {s: 1.0}, definition: "x*s if s > 0 else exp(x)"}
hidden_layer: {inputs: {x: i, w: i h, v: h}, definition: "tanh(x @ w) @ v"}
sigmoid_layers: {inputs: {x: i, w: i h, v: h}, definition: "expit(expit(x @ w) @ v)"}
biased_layers:
  inputs: {x: b i, w: i h, c: h, v: h k, u: k}
  definition: tanh(tanh(x @ w + c) @ v) @ u
recurrent:
  inputs: {w: n n, x: n}
  definition: tanh(w @ tanh(w @ x))
  forward: |
    h = tanh(w @ x)
    tanh(w @ h)
  backward: |
    outer = g * (1 - out**2)
    inner = (outer @ w) * (1 - h**2)
    outer[:, None] * h + inner[:, None] * x, inner @ w
bell: {inputs: [x], params: {s: 1.0}, definition: "exp(-x**2 / (2 * s**2))"}
soft_cap: {inputs: [x], params: {cap: 30.0}, definition: "cap * tanh(x / cap)"}
harmonic: {inputs: [x, y], definition: "1 / (1 / x + 1 / y)"}
round_trip: {inputs: [x], definition: "exp(log(x))"}
all_positive: {inputs: {x: n}, definition: "x * min(x > 0)"}
capped: {inputs: [x], params: {hi: inf}, definition: "minimum(x, hi)"}
