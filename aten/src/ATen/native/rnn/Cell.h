#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce::native {

enum class CellKind : uint8_t { Relu, Tanh, Gru, Lstm };

/// The hidden state and, for an LSTM, the cell state. Each has a row for each sequence.
using RecurrentState = SmallVector<Tensor, 2>;

/// One direction of one layer. The biases and the projection may be undefined.
struct Cell {
  CellKind kind;
  Tensor input_weight;
  Tensor hidden_weight;
  Tensor input_bias;
  Tensor hidden_bias;
  Tensor projection;

  /// Throws unless the parameters suit such an input and such a state.
  void check(const Tensor& input, const RecurrentState& state) const;

  /// What the rows of `input` add to the gates. One product can do that for every step.
  Tensor weigh(const Tensor& input) const;

  RecurrentState step(const Tensor& weighed_input, const RecurrentState& state) const;
};

/// Checks that an LSTM's `hx` holds its two states.
RecurrentState lstm_state(TensorList hx);

}  // namespace at::inline sconce::native
