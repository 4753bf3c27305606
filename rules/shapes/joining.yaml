concatenate:
  summary: Join arrays along an axis that they have; with None, flattened.
  inputs: ["*arrays"]
  params: {axis: {default: 0, kind: axis}}
  signature: arrays, axis
  complex: true
  integer: true
  definition: concatenate(arrays, axis)
  backward: &parts |
    parts = split_like(g, arrays, axis)
    parts[slot]

concat:
  summary: Join arrays along an axis that they have, as `concatenate` does.
  inputs: ["*arrays"]
  params: {axis: {default: 0, kind: axis}}
  signature: arrays, axis
  complex: true
  integer: true
  definition: concatenate(arrays, axis)
  backward: *parts

stack:
  summary: Join arrays of one shape along a new axis.
  inputs: ["*arrays"]
  params: {axis: {default: 0, single: true}}
  signature: arrays, axis
  complex: true
  integer: true
  definition: stack(arrays, axis)
  backward: moveaxis(g, axis, 0)[slot]

hstack:
  summary: Join arrays along the second axis, or vectors end to end.
  inputs: ["*tup"]
  signature: [tup]
  complex: true
  integer: true
  definition: |
    parts = ()
    for i in range(len(tup)):
        parts = (*parts, atleast_1d(tup[i]))
    axis = 1 if parts[0].ndim > 1 else 0
    concatenate(parts, axis)
  backward: reshape(split_like(g, parts, axis)[slot], tup[slot].shape)

vstack:
  summary: Join arrays along the first axis; a vector is a row.
  inputs: ["*tup"]
  signature: [tup]
  complex: true
  integer: true
  definition: |
    parts = ()
    for i in range(len(tup)):
        parts = (*parts, atleast_2d(tup[i]))
    concatenate(parts, 0)
  backward: reshape(split_like(g, parts, 0)[slot], tup[slot].shape)

column_stack:
  summary: Join arrays along the second axis; a vector is a column.
  inputs: ["*tup"]
  signature: [tup]
  complex: true
  integer: true
  definition: |
    parts = ()
    for i in range(len(tup)):
        parts = (*parts, tup[i] if tup[i].ndim > 1 else reshape(tup[i], (-1, 1)))
    concatenate(parts, 1)
  backward: reshape(split_like(g, parts, 1)[slot], tup[slot].shape)

append:
  summary: Join two arrays along an axis; by default, flattened.
  inputs: [arr, values]
  params: {axis: {default: None, single: true}}
  complex: true
  integer: true
  definition: concatenate((arr, values), axis)

split:
  summary: Cut an array along an axis, into equal parts or at indices that do not decrease.
  inputs: {ary: ... n}
  outputs: ["*parts"]
  params:
    indices_or_sections: &places {kind: index, samples: [1, 2, 3, "1,", "1, 2", "0, -1", "1, 9"]}
    axis: {default: 0, single: true}
  complex: true
  integer: true
  definition: split(ary, indices_or_sections, axis, True)
  backward: concatenate(g, axis)

array_split:
  summary: Cut an array along an axis, into nearly equal parts or at indices that do not decrease.
  inputs: {ary: ... n}
  outputs: ["*parts"]
  params: {indices_or_sections: *places, axis: {default: 0, single: true}}
  complex: true
  integer: true
  definition: split(ary, indices_or_sections, axis, False)
  backward: concatenate(g, axis)

hsplit:
  summary: Cut an array along the second axis, or a vector along its own.
  inputs: {ary: ... n}
  outputs: ["*parts"]
  params: {indices_or_sections: *places}
  complex: true
  integer: true
  definition: split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)

vsplit:
  summary: Cut an array along the first axis.
  inputs: {ary: ... m n}
  outputs: ["*parts"]
  params: {indices_or_sections: *places}
  complex: true
  integer: true
  definition: split(ary, indices_or_sections, 0)

dsplit:
  summary: Cut an array along the third axis.
  inputs: {ary: ... k m n}
  outputs: ["*parts"]
  params: {indices_or_sections: *places}
  complex: true
  integer: true
  definition: split(ary, indices_or_sections, 2)

unstack:
  summary: The arrays that lie along an axis.
  inputs: {x: ... n}
  outputs: ["*parts"]
  params: {axis: {default: 0, single: true}}
  signature: x, *, axis
  complex: true
  integer: true
  definition: unstack(x, axis)
  backward: stack(g, axis) if x.shape[axis] else zeros_like(x)
