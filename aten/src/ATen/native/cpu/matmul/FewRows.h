#pragma once

#include <ATen/native/matmul/GemmProblem.h>

namespace at::inline sconce::native::cpu {

/// out = alpha * a * b, plus out if it `accumulates`, for a few rows of float32 and a linear
/// layer's weight. BLAS would spend most of its time repacking b. For any other problem it does
/// nothing, and returns false.
bool try_few_rows(const GemmProblem& problem, float alpha, bool accumulates);

}  // namespace at::inline sconce::native::cpu
