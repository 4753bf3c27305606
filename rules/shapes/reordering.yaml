flip:
  summary: Reverse the order of the entries along some axes; by default, all of them.
  inputs: [m]
  params: {axis: None}
  complex: true
  integer: true
  definition: flip(m, axis)
  backward:
    m: flip(g, axis)

flipud:
  summary: Reverse the first axis.
  inputs: {m: ... n}
  complex: true
  integer: true
  definition: flip(m, 0)

fliplr:
  summary: Reverse the second axis.
  inputs: {m: ... r c}
  complex: true
  integer: true
  definition: flip(m, 1)

rot90:
  summary: Turn by k right angles, from the first of two axes towards the second.
  inputs: {m: ... r c}
  params:
    k: {default: 1, choices: [-4, -3, -2, -1, 0, 1, 2, 3, 4]}
    axes: {default: "(0, 1)", kind: axis}
  domain: len(axes) == 2 and axes[0] % m.ndim != axes[1] % m.ndim
  complex: true
  integer: true
  definition: |
    turned = swapaxes(m, axes[0], axes[1]) if k % 2 else m
    flip(turned, ((), axes[0], axes, axes[1])[k % 4])

roll:
  summary: Shift entries along some axes; those that leave one end enter at the other.
  inputs: [a]
  params:
    shift: {kind: index, samples: [1, -1, 2, 5, "1, -2", "2, 1, 1"]}
    axis: None
  complex: true
  integer: true
  definition: roll(a, shift, axis)
  backward:
    a: roll(g, opposite(shift), axis)
