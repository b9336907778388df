#pragma once

#include <ATen/native/norm/NormProblem.h>

namespace at::inline sconce::native::cpu {

/// For math::LayerNorm, which serves groups too, and math::RmsNorm.
template <class Norm>
void normalize_affine(const NormalizeProblem& problem);

}  // namespace at::inline sconce::native::cpu
