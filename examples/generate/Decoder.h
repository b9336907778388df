#pragma once

#include <ATen/Program.h>

#include <span>
#include <vector>

#include "Sampling.h"

namespace generate {

using Tokens = std::vector<int64_t>;

/// A program from export_decoder.py, and a cache that has a slot for each conversation.
class Decoder {
 public:
  /// A slot's part in a call. By default it idles, and writes only where a prompt will begin.
  struct Row {
    std::span<const int64_t> tokens = kIdle;  ///< As many in each row.
    int64_t position = 0;                     ///< Of the first.
    Draw draw{};
  };

  Decoder(at::Program program, int64_t slots, int64_t context);

  int64_t slots() const { return cache_.size(0); }

  /// Feeds the slots from `first_slot` on, and samples each one's next token: one call of the
  /// program and one read. Either may throw, and then the call can be made again.
  Tokens next_tokens(int64_t first_slot, std::span<const Row> rows);

  /// Attention may let a NaN through its mask, so no conversation is left for the next to find.
  void erase(int64_t slot, int64_t length);

 private:
  static constexpr int64_t kIdle[] = {0};

  at::Program program_;
  at::Tensor cache_;   // [slot, layer, keys or values, head, position, feature]
  at::Tensor logits_;  // [slot, token]
};

}  // namespace generate
