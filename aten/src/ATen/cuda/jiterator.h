#pragma once

#include <ATen/cuda/ElementwiseKernel.h>

namespace at::cuda::inline sconce {

/// PyTorch's spelling of ElementwiseKernel, which is quicker to call again.
inline SmallVector<Tensor> CompileAndLaunchKernel(const std::string& code_string,
                                                  const std::string& kernel_name, int num_outputs,
                                                  const SmallVector<Tensor>& tensors,
                                                  const SmallVector<Scalar>& extra_args,
                                                  bool return_by_ref,
                                                  CallSite site = std::source_location::current()) {
  TORCH_CHECK(return_by_ref || num_outputs == 1, num_outputs, " outputs need return_by_ref");
  const ElementwiseKernel kernel(code_string, kernel_name,
                                 return_by_ref ? std::optional(num_outputs) : std::nullopt);
  return SmallVector<Tensor>(kernel(tensors, extra_args, site));
}

}  // namespace at::cuda::inline sconce
