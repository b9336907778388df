#pragma once

#include <ATen/program/optimise/Match.h>

namespace at::inline sconce::program {

/// Rotary positions, x * cos + cat(-right, left) * sin, where left and right are the halves of x.
struct Rotation {
  /// None unless `root` is that sum, and its match is closed.
  static std::optional<Rotation> ending_in(Editor& editor, const Node& root);
  /// The same, though the tables may be wider than x at run time.
  static std::optional<Rotation> of_any_floats(Editor& editor, const Node& root);

  Match match;
  Slot x = kNoSlot, cos = kNoSlot, sin = kNoSlot;
  int64_t half = 0;
};

}  // namespace at::inline sconce::program
