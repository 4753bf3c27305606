# One layer over a sequence of shape (T, N, I) or (T, I), with PyTorch's weights and order of gates.

rnn:
  summary: An Elman layer. It gives the state after every step, and the last one.
  inputs:
    input: &sequence t i | t n i
    h_0: &state h | n h
    weight_ih: h i
    weight_hh: h h
    bias_ih: h
    bias_hh: h
  optional: [bias_ih, bias_hh]
  outputs: [output, h_n]
  params:
    nonlinearity: {default: tanh, choices: [tanh, relu]}
  domain: h_0.ndim + 1 == input.ndim
  definition: |
    driven = linear(input, weight_ih, bias_ih)
    driven = driven if bias_hh is None else driven + bias_hh
    h, states = h_0, zeros_like(driven)
    for t in range(len(input)):
        total = driven[t] + linear(h, weight_hh)
        h = tanh(total) if nonlinearity == "tanh" else relu(total)
        states = add_at(states, t, h)
    states, copy(h)
  tested: &by_steps The provers follow no loop whose length is a size.
  examples:
    - signed(3, 2, 4), signed(2, 3), signed(3, 4), signed(3, 3), signed(3), signed(3)
    - signed(3, 2), signed(3), signed(3, 2), signed(3, 3), nonlinearity="relu"

lstm:
  summary: >-
    A layer of long short-term memory. It gives the hidden state after every step, and the last
    hidden and cell states. The weights' rows are for the input, forget, cell and output gates.
  inputs:
    input: *sequence
    h_0: *state
    c_0: *state
    weight_ih: 4*h i
    weight_hh: 4*h h
    bias_ih: 4*h
    bias_hh: 4*h
  optional: [bias_ih, bias_hh]
  outputs: [output, h_n, c_n]
  domain: h_0.ndim + 1 == input.ndim and c_0.ndim == h_0.ndim
  definition: |
    driven, width = linear(input, weight_ih, bias_ih), h_0.shape[-1]
    driven = driven if bias_hh is None else driven + bias_hh
    h, c, states = h_0, c_0, zeros_like(driven[..., :width])
    for t in range(len(input)):
        gates = driven[t] + linear(h, weight_hh)
        admit = expit(gates[..., :width])
        keep = expit(gates[..., width : 2 * width])
        candidate = tanh(gates[..., 2 * width : 3 * width])
        reveal = expit(gates[..., 3 * width :])
        c = keep * c + admit * candidate
        h = reveal * tanh(c)
        states = add_at(states, t, h)
    states, copy(h), copy(c)
  tested: *by_steps
  examples:
    - signed(3, 2, 3), signed(2, 2), signed(2, 2), signed(8, 3), signed(8, 2), signed(8), signed(8)
    - signed(3, 2), signed(3), signed(3), signed(12, 2), signed(12, 3)

gru:
  summary: >-
    A layer of gated recurrent units. It gives the state after every step, and the last one. The
    weights' rows are for the reset gate, the update gate and the new state.
  inputs:
    input: *sequence
    h_0: *state
    weight_ih: 3*h i
    weight_hh: 3*h h
    bias_ih: 3*h
    bias_hh: 3*h
  optional: [bias_ih, bias_hh]
  outputs: [output, h_n]
  domain: h_0.ndim + 1 == input.ndim
  definition: |
    driven, width = linear(input, weight_ih, bias_ih), h_0.shape[-1]
    h, states = h_0, zeros_like(driven[..., :width])
    for t in range(len(input)):
        outer, inner = driven[t], linear(h, weight_hh, bias_hh)
        reset = expit(outer[..., :width] + inner[..., :width])
        update = outer[..., width : 2 * width] + inner[..., width : 2 * width]
        candidate = tanh(outer[..., 2 * width :] + reset * inner[..., 2 * width :])
        h = expit(-update) * candidate + expit(update) * h
        states = add_at(states, t, h)
    states, copy(h)
  tested: *by_steps
  examples:
    - signed(3, 2, 3), signed(2, 2), signed(6, 3), signed(6, 2), signed(6), signed(6)
    - signed(3, 2), signed(3), signed(9, 2), signed(9, 3)
