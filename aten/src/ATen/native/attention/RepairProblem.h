#pragma once

#include <ATen/math/AttentionRepair.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

struct RepairProblem : math::AttentionRepair {
  ScalarType dtype;
  ScalarType mask_dtype;  ///< Float or `dtype`.
  bool is_needed;         ///< If not, it may be at another length, and so is only compiled.

  int64_t tasks() const { return int64_t{batches} * heads * chunks(); }
};

namespace cpu {
void run(const RepairProblem& problem);
}
namespace cuda {
void run(const RepairProblem& problem);
}

}  // namespace at::inline sconce::native
