# An entry that is replaced has no gradient. These return a new array, where NumPy changes its own.

setitem:
  summary: A copy of a after `a[index] = value`. Of two values for one entry, the last stays.
  inputs: [a, value]
  params:
    index:
      kind: index
      samples: [0, "1:", "::-1", "..., -1", "[0, 0, -1]", "[0, 0], [1, 1]", "[True, False]"]
  signature: a, index, value
  complex: true
  integer: true
  definition: replaced(a, index, value)
  backward:
    a: replaced(g, index, 0)
    value: where(lasting(a.shape, index), g[index], 0)
  examples: ["signed(4), [0, 0, 2], signed(3)", "signed(3, 2), s_[1:, 0], signed()"]

fill_diagonal:
  summary: A copy of a matrix with a number, or a vector of as many entries, on its diagonal.
  inputs: {a: m n, val: " | k"}
  domain: val.size == 1 or val.size == minimum(a.shape[0], a.shape[1])
  complex: true
  integer: true
  definition: |
    rows, columns = diagonal_places(a.shape[0], a.shape[1], 0)
    replaced(a, (rows, columns), val)
  backward:
    a: replaced(g, (rows, columns), 0)
    val: g[rows, columns]

select:
  summary: At each entry, the choice whose condition is the first to hold there, or else the default.
  inputs: ["*choicelist"]
  params: {condlist: {kind: mask}, default: 0}
  signature: condlist, choicelist, default
  domain: len(condlist) == len(choicelist)
  complex: true
  integer: true
  definition: |
    chosen = default
    for i in reversed(range(len(choicelist))):
        chosen = where(condlist[i], choicelist[i], chosen)
    chosen
  backward: |
    unclaimed = g
    for i in range(slot):
        unclaimed = where(condlist[i], 0, unclaimed)
    where(condlist[slot], unclaimed, 0)
  examples:
    - "[array([True, False, True]), array([True, True, False])], [signed(3), signed(2, 3)], 1.5"
