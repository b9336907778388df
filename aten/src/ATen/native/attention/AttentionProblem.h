#pragma once

#include <ATen/math/Attention.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

struct AttentionProblem : math::Attention {
  ScalarType dtype;
  ScalarType mask_dtype;  ///< Bool, Float or `dtype`; Undefined without a mask.
};

namespace cpu {
void run(const AttentionProblem& problem);
}
namespace cuda {
void run(const AttentionProblem& problem);
}

}  // namespace at::inline sconce::native
