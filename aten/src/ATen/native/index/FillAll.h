#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce::native {

/// Each tensor is one Long.
struct FillAllProblem {
  TensorList targets;
  const Tensor& value;
};

namespace cuda {
void run(const FillAllProblem& problem);
}

}  // namespace at::inline sconce::native
