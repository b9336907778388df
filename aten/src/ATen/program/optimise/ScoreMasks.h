#pragma once

// Makes the one mask that the attention operator takes, of all that a model does to its scores.

#include <ATen/program/optimise/Editor.h>

namespace at::inline sconce::program {

struct ScoreMask {
  Slot slot = kNoSlot;
  /// What a score becomes where the mask is true. With none, the mask is added.
  std::optional<double> fill{};
  bool fills_where_false = false;
};

/// For attention in `dtype`. The masks are in the model's order.
bool can_merge(const Editor& editor, ArrayRef<ScoreMask> masks, ScalarType dtype);

/// Inserts the calls before `root`, the last product. None if there are no masks.
Operand merge_masks(Editor& editor, const Node& root, ArrayRef<ScoreMask> masks,
                    bool zeroes_hidden_rows);

}  // namespace at::inline sconce::program
