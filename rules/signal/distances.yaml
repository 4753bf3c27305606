cdist:
  summary: The distance from each row of XA to each row of XB. Equal points get gradient 0.
  inputs: {XA: m d, XB: n d}
  params:
    metric: {default: euclidean, choices: [euclidean, sqeuclidean]}
  definition: |
    squared = sum((XA[:, None] - XB) ** 2, axis=-1)
    sqrt(squared) if metric == "euclidean" else squared
  forward: cdist(XA, XB, metric)
  output_shape: (XA.shape[0], XB.shape[0])
  backward: |
    weights = where(out == 0, 0, g / out) if metric == "euclidean" else 2 * g
    weighted_gaps(weights, XA, XB), weighted_gaps(weights.T, XB, XA)
  tangent: |
    along = gap_products(XA_dot, XA, XB) + gap_products(XB_dot, XB, XA).T
    where(out == 0, 0, along / out) if metric == "euclidean" else 2 * along

weighted_gaps:
  summary: For each i, the sum over j of `weights[i, j] * (XA[i] - XB[j])`.
  module: false
  inputs: {weights: m n, XA: m d, XB: n d}
  definition: weighted_gaps(weights, XA, XB)
  backward:
    weights: gap_products(g, XA, XB)
    XA: sum(weights, 1)[:, None] * g
    XB: -weights.T @ g

gap_products:
  summary: For each i and j, the dot product of `directions[i]` with `XA[i] - XB[j]`.
  module: false
  inputs: {directions: m d, XA: m d, XB: n d}
  definition: gap_products(directions, XA, XB)
  backward:
    directions: weighted_gaps(g, XA, XB)
    XA: sum(g, 1)[:, None] * directions
    XB: -g.T @ directions

pdist:
  summary: The distance between each pair of rows, in condensed form. Equal points get gradient 0.
  inputs: {X: m d}
  params:
    metric: {default: euclidean, choices: [euclidean, sqeuclidean]}
  definition: |
    rows, columns = upper_places(X.shape[0])
    cdist(X, X, metric)[rows, columns]

squareform:
  summary: Condensed distances as a symmetric matrix, or a matrix's upper triangle condensed.
  inputs: {X: pairs | n n}
  params:
    force: {default: "no", choices: ["no", tovector, tomatrix]}
    checks: true
  domain: force == "no" or (force == "tomatrix") == (X.ndim == 1)
  complex: true
  integer: true
  definition: |
    rows, columns, count = condensed_places(X, checks)
    if X.ndim == 2:
        return X[rows, columns]
    upper = scatter_add(X, (rows, columns), (count, count))
    upper + upper.T
  backward:
    X: |
      if X.ndim == 2:
          return scatter_add(g, (rows, columns), X.shape)
      g[rows, columns] + g[columns, rows]
  examples: ["signed(6)", "signed(3), 'tomatrix'", "signed(4, 4), 'tovector', False"]
