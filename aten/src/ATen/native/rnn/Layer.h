#pragma once

#include <ATen/native/rnn/Cell.h>

namespace at::inline sconce::native {

struct RecurrentResult {
  Tensor output;
  RecurrentState state;  ///< Of each sequence, after its last step
};

/// Runs `cell` over packed sequences: `input` has `batch_sizes[t]` rows for step t, in turn, and
/// the sequences that end first come last. The output is packed alike.
RecurrentResult run_layer(const Cell& cell, const Tensor& input, IntArrayRef batch_sizes,
                          const RecurrentState& initial, bool backwards);

/// Joins the hidden states along their first dimension, and likewise the cell states.
RecurrentState join_states(ArrayRef<RecurrentState> states);

}  // namespace at::inline sconce::native
