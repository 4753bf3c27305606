expand_dims:
  summary: Insert axes of size 1.
  inputs: [a]
  params: {axis: {kind: axis}}
  complex: true
  integer: true
  definition: expand_dims(a, axis)
  backward:
    a: reshape(g, a.shape)

squeeze:
  summary: Remove axes of size 1; by default, all of them.
  inputs: [a]
  params: {axis: None}
  complex: true
  integer: true
  definition: squeeze(a, axis)
  backward:
    a: reshape(g, a.shape)
  examples: ["signed(2, 1, 3), 1", "signed(1, 3, 1)"]

moveaxis:
  summary: Move some axes to new places; the others keep their order.
  inputs: [a]
  params: {source: {kind: axis}, destination: {kind: axis}}
  complex: true
  integer: true
  definition: moveaxis(a, source, destination)
  backward:
    a: moveaxis(g, destination, source)

swapaxes:
  summary: Exchange two axes.
  inputs: [a]
  params: {axis1: {kind: axis, single: true}, axis2: {kind: axis, single: true}}
  complex: true
  integer: true
  definition: swapaxes(a, axis1, axis2)
  backward:
    a: swapaxes(g, axis1, axis2)

rollaxis:
  summary: Move an axis to just before the one at `start`.
  inputs: [a]
  params: {axis: {kind: axis, single: true}, start: {default: 0, kind: axis, single: true}}
  domain: -a.ndim <= start <= a.ndim
  complex: true
  integer: true
  definition: |
    before = start + a.ndim if start < 0 else start
    moveaxis(a, axis, before - 1 if axis % a.ndim < before else before)

permute_dims:
  summary: Permute the axes, as `transpose` does.
  inputs: [a]
  params: {axes: None}
  complex: true
  integer: true
  definition: transpose(a, axes)

ravel:
  summary: All the entries along one axis, in row-major order.
  inputs: [a]
  complex: true
  integer: true
  definition: reshape(a, -1)

atleast_1d:
  summary: A number as a vector; any other array as it is.
  inputs: [a]
  complex: true
  integer: true
  definition: reshape(a, a.shape if a.ndim else (1,))

atleast_2d:
  summary: A number or a vector as a matrix of one row; any other array as it is.
  inputs: [a]
  complex: true
  integer: true
  definition: reshape(a, a.shape if a.ndim > 1 else (1, a.size))

atleast_3d:
  summary: An array with axes of size 1 added, first one before and then one after, up to three.
  inputs: [a]
  complex: true
  integer: true
  definition: a if a.ndim > 2 else expand_dims(atleast_2d(a), -1)
