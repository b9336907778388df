#pragma once

// The libraries promise little about NaN and infinity, and their kernels differ. So a new plan is
// first run on scratch operands that are full of them.

#include <ATen/core/Tensor.h>
#include <ATen/native/cuda/plan/kernels/Census.h>

#include <functional>
#include <optional>
#include <vector>

namespace at::inline sconce::native::cuda {

/// Makes scratch operands for one trial run.
class ProbeScratch {
 public:
  explicit ProbeScratch(ScalarType dtype) : dtype_(dtype) {}

  void* filled(int64_t count, double value);

 private:
  ScalarType dtype_;
  std::vector<Tensor> tensors_;
};

/// Has `trial` queue its work on `count` zeroed results, and waits for a census of them. Empty if
/// memory runs out: the real call needs less, so the caller must assume the worst and go on.
std::optional<Census> probe(ScalarType dtype, int64_t count,
                            const std::function<void(ProbeScratch&, void* results)>& trial);

double largest_finite(ScalarType dtype);

}  // namespace at::inline sconce::native::cuda
