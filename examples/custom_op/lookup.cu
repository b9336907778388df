#include <ATen/Dispatch.h>
#include <c10/cuda/CUDADeviceAssertion.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include "lookup.h"

namespace example {
namespace {

template <class T>
__global__ void lookup_kernel(T* out, const T* table, int64_t rows, const int64_t* index,
                              int64_t count, T scale, TORCH_DSA_KERNEL_ARGS) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  CUDA_KERNEL_ASSERT2(index[i] >= 0 && index[i] < rows);
  out[i] = table[index[i]] * scale;
}

at::Tensor lookup_cuda(const at::Tensor& table, const at::Tensor& index, double scale) {
  at::Tensor out = lookup_result(table, index, scale);
  if (out.numel() == 0) return out;
  const c10::cuda::CUDAGuard guard(table.device());
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  const at::Tensor dense_table = table.contiguous();
  const at::Tensor dense_index = index.contiguous();
  constexpr int kThreads = 256;
  const auto blocks = static_cast<unsigned>((out.numel() + kThreads - 1) / kThreads);
  AT_DISPATCH_FLOATING_TYPES(table.scalar_type(), "lookup", [&] {
    TORCH_DSA_KERNEL_LAUNCH(
        lookup_kernel<scalar_t>, blocks, kThreads, 0, stream, out.mutable_data_ptr<scalar_t>(),
        dense_table.const_data_ptr<scalar_t>(), table.numel(),
        dense_index.const_data_ptr<int64_t>(), out.numel(), static_cast<scalar_t>(scale));
  });
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(example, CUDA, m) { m.impl("lookup", &lookup_cuda); }

}  // namespace example
