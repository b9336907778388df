#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>
#include <vector>

namespace at::inline sconce::native {

/// An equation as axes, which are numbered with the result's first, in order, and then the summed.
struct EinsumEquation {
  /// Throws unless `text` is well formed and suits the operands' sizes.
  EinsumEquation(std::string_view text, TensorList operands);

  std::vector<DimVector> operand_axes;  ///< Of each operand's dimensions
  DimVector sizes;                      ///< Of each axis, after broadcasting
  int64_t result_rank = 0;
};

}  // namespace at::inline sconce::native
