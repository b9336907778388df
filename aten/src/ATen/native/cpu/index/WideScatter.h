#pragma once

#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native::cpu {

/// Adds or multiplies 16-bit floats in float, and rounds each total once. The indices must have
/// been checked.
void scatter_through_floats(const IndexProblem& problem);

}  // namespace at::inline sconce::native::cpu
