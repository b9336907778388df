#pragma once

#include <ATen/math/NllLoss.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kLossThreads = 512;

enum class LossStep : uint8_t {
  EachLabel,  ///< Writes every label's loss.
  Sum,        ///< Writes each block's sum to `partials`, or the result if there is one block.
  Finish,     ///< One block adds up `partials`.
};

struct LossArgs {
  math::NllInputs inputs;
  void* out;
  math::NllTerm* partials;
  int partial_count;
  bool mean;
};

}  // namespace at::inline sconce::native::cuda
