#pragma once

// Makes the one mask that the attention operator takes, of all that a model does to its scores.

#include <ATen/program/optimise/Editor.h>

namespace at::inline sconce::program {

struct ScoreMask {
  Slot slot = kNoSlot;
  /// What a score becomes where the mask is true. With none, the mask is added.
  std::optional<double> fill{};
  bool fills_where_false = false;
  Slot scores = kNoSlot;  ///< Once it has been applied to them.
};

struct ScoreDtypes {
  ScalarType heads;
  ScalarType scores;  ///< As the first product makes them.
};

/// The masks are in the model's order.
bool can_merge(const Editor& editor, ArrayRef<ScoreMask> masks, ScoreDtypes dtypes);

/// Each is none if there is no such mask.
struct MergedMasks {
  Operand sum;
  Operand replaced;  ///< Where a score was filled in.
};

/// Inserts the calls before `root`, the last product.
MergedMasks merge_masks(Editor& editor, const Node& root, ArrayRef<ScoreMask> masks,
                        ScoreDtypes dtypes);

}  // namespace at::inline sconce::program
