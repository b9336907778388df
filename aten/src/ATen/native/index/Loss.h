#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/math/NllLoss.h>

namespace at::inline sconce::native {

struct NllProblem {
  math::NllInputs inputs;
  ScalarType dtype;
  Reduction::Reduction reduction;
  void* out;
  DimVector target_notes;  ///< For describe_bad_index.
};

void check_loss_reduction(int64_t reduction);

namespace cpu {
void run(const NllProblem& problem);
}
namespace cuda {
void run(const NllProblem& problem);
}

}  // namespace at::inline sconce::native
