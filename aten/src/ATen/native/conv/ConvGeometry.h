#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/math/ConvShape.h>

namespace at::inline sconce::native {

/// Each list has one value, or one per spatial dimension.
struct ConvArguments {
  IntArrayRef stride, padding, dilation;
  int64_t groups = 1;
  bool transposed = false;
  IntArrayRef output_padding{};  ///< Read only if transposed.
};

struct ConvGeometry {
  /// Checks the arguments against a batched input and the weight.
  ConvGeometry(const Tensor& input, const Tensor& weight, const ConvArguments& arguments);

  /// For a transposed convolution, that of the ordinary one which maps its result to its input.
  ConvShape shape;
  DimVector result_sizes;
  MemoryFormat format = MemoryFormat::Contiguous;
};

/// The value of `list` for spatial dimension `dim` of `dims`. Throws if it is below `least`.
int64_t spatial_argument(const char* name, IntArrayRef list, int64_t dim, int64_t dims,
                         int64_t least);

}  // namespace at::inline sconce::native
