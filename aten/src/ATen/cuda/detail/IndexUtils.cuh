#pragma once

#include <ATen/core/TensorBase.h>
#include <ATen/cuda/detail/TensorInfo.cuh>

namespace at::cuda::inline sconce::detail {

/// Whether the number of elements and every offset are below `limit`.
inline bool canUse32BitIndexMath(const TensorBase& tensor, int64_t limit = INT32_MAX) {
  const size_t span = TensorImpl::required_bytes(tensor.sizes(), tensor.strides(), 0, 1);
  return tensor.numel() < limit && static_cast<int64_t>(span) <= limit;
}

template <class T, class Index>
TensorInfo<T, Index> getTensorInfo(const TensorBase& tensor) {
  SmallVector<Index, MAX_TENSORINFO_DIMS> sizes(tensor.sizes().begin(), tensor.sizes().end());
  SmallVector<Index, MAX_TENSORINFO_DIMS> strides(tensor.strides().begin(), tensor.strides().end());
  TensorInfo<T, Index> info(tensor.data_ptr<T>(), tensor.dim(), sizes.data(), strides.data());
  if (info.dims == 0) info.sizes[0] = info.strides[0] = 1;  // IndexToOffset reads them
  return info;
}

}  // namespace at::cuda::inline sconce::detail
