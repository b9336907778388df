#pragma once

#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {

/// A model whose calls with the same sizes and numbers all queue the same work on a device, and do
/// nothing else.
struct Replayable {
  /// For each result, the first node of the main block that may make its memory. The count of nodes
  /// if it is no tensor, or is there before the call.
  std::vector<size_t> makers;
};

/// Nothing if the host has a part in each call: it reads data, or runs a user's operator.
std::optional<Replayable> as_replayable(const Model& model);

}  // namespace at::inline sconce::program
