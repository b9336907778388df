#pragma once

#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/ScoreMasks.h>

namespace at::inline sconce::program {

/// softmax(query * transpose(key) * scale + masks) * value, as it was read from a graph.
struct WrittenAttention {
  const Node* first_product = nullptr;
  const Node* last_product = nullptr;
  Slot query = kNoSlot, key = kNoSlot, value = kNoSlot;
  Slot softmax_input = kNoSlot;
  std::vector<ScoreMask> masks{};
  double scale = 1;
  bool zeroes_blind_rows = false;
};

/// `match` holds its calls. False, with nothing changed, if the operator cannot stand for them.
bool replace_by_operator(Editor& editor, Match match, WrittenAttention attention);

}  // namespace at::inline sconce::program
