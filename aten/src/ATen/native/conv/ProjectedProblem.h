#pragma once

#include <ATen/native/conv/ConvProblem.h>

namespace at::inline sconce::native {

/// A 2-D convolution whose residual is a pointwise convolution of another image, with any stride.
/// Both are ungrouped and channels-last, and have the same output.
struct ProjectedProblem {
  ConvProblem main;        ///< With no residual.
  ConvProblem projection;  ///< With no epilogue.
};

namespace cuda {
void run(const ProjectedProblem& problem);
}

}  // namespace at::inline sconce::native
