#pragma once

#include <ATen/math/Attention.h>
#include <ATen/native/common/Allocate.h>

namespace at::inline sconce::native {

/// For a negative `dim`. Zero if the tensor lacks that dimension or broadcasts along it.
inline int64_t stride_from_end(const Tensor& tensor, int64_t dim) {
  return tensor.dim() >= -dim && tensor.size(dim) > 1 ? tensor.stride(dim) : 0;
}

/// Its last four dimensions, as batches, heads, rows and columns.
inline math::Heads heads_of(const Tensor& tensor) {
  return {raw_data(tensor), stride_from_end(tensor, -4), stride_from_end(tensor, -3),
          stride_from_end(tensor, -2), stride_from_end(tensor, -1)};
}

}  // namespace at::inline sconce::native
