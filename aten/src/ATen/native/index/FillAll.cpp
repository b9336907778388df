// _fill_all: one count goes to many tensors of one Long, such as the length that a cache keeps for
// each of its layers. Only the optimiser calls it, on a program's state.

#include <ATen/native/index/FillAll.h>

#include <ATen/NativeFunctions.h>
#include <ATen/native/common/OnGpu.h>

namespace at::inline sconce::native {

void _fill_all(TensorList targets, const Tensor& value) {
  const auto is_counter = [&](const Tensor& tensor) {
    return tensor.numel() == 1 && tensor.scalar_type() == kLong &&
           tensor.device() == value.device();
  };
  TORCH_CHECK(is_counter(value) && std::ranges::all_of(targets, is_counter),
              "each tensor must be one Long, on one device");
  if (is_for_gpu(value.device()))
    return execute_on_gpu(value.device(), FillAllProblem{targets, value});
  for (const Tensor& target : targets) target.copy_(value.reshape({}));
}

}  // namespace at::inline sconce::native
