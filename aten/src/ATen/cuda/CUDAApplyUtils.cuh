#pragma once

// Extension code includes this for the atomics and ATenCeilDiv. CUDA_tensor_apply is not offered.

#include <ATen/TensorUtils.h>
#include <ATen/ceil_div.h>
#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/CUDAContext.h>

// Kernels written for PyTorch count on getting this from here.
#include <cfloat>

namespace at::cuda::inline sconce {

template <class T>
C10_HOST_DEVICE constexpr T ATenCeilDiv(T a, T b) {
  return ceil_div(a, b);
}

}  // namespace at::cuda::inline sconce
