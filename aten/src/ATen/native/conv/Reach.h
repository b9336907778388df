#pragma once

#include <ATen/native/conv/ConvProblem.h>

namespace at::inline sconce::native {

/// How many results have a term that is neither padding nor a gap between strides.
int64_t reached_results(const ConvProblem& problem);

}  // namespace at::inline sconce::native
