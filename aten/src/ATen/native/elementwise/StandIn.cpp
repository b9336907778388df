#include <ATen/native/elementwise/StandIn.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Geometry.h>

namespace at::inline sconce::native {
namespace {

Storage storage_without_memory(size_t bytes, Device device) {
  return {Storage::use_byte_size_t(), bytes, DataPtr(nullptr, device)};
}

// Dense inputs that agree on a layout pass it on as it is.
DimVector strides_of_result(ArrayRef<const Tensor*> inputs, IntArrayRef sizes) {
  const auto is_like_first = [&](const Tensor* input) {
    return input->sizes() == sizes && input->strides() == inputs[0]->strides();
  };
  if (!inputs.empty() && std::ranges::all_of(inputs, is_like_first))
    return strides_like(*inputs[0]);
  Geometry geometry(sizes, inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    geometry.set_strides(i, inputs[i]->sizes(), inputs[i]->strides());
  return strides_in_order(sizes, geometry.memory_order());
}

}  // namespace

Storage stand_in_for(const Storage& storage) {
  return storage_without_memory(storage.nbytes(), storage.device());
}

Tensor stand_in_for(const Tensor& tensor, Storage storage) {
  return Tensor(make_intrusive<TensorImpl>(std::move(storage), tensor.scalar_type(), tensor.sizes(),
                                           tensor.strides(), tensor.storage_offset()));
}

Tensor stand_in_for(const Tensor& tensor, Device device) {
  return stand_in_for(tensor, storage_without_memory(tensor.storage().nbytes(), device));
}

Tensor stand_in_for_result(ArrayRef<Operand> inputs, ScalarType dtype) {
  SmallVector<const Tensor*, 4> tensors;
  DimVector sizes;
  for (const Operand& input : inputs) {
    // A CPU tensor of no dimensions counts as a number.
    if (input.tensor == nullptr || (input.tensor->is_cpu() && input.is_scalar())) continue;
    tensors.push_back(input.tensor);
    if (input.tensor->device() != tensors[0]->device())
      throw_mixed_devices(tensors[0]->device(), input.tensor->device());
    sizes = broadcast_sizes(sizes, input.tensor->sizes());
  }
  const DimVector strides = strides_of_result(tensors, sizes);
  Storage storage =
      storage_without_memory(TensorImpl::required_bytes(sizes, strides, 0, elementSize(dtype)),
                             tensors.empty() ? kCPU : tensors[0]->device());
  return Tensor(make_intrusive<TensorImpl>(std::move(storage), dtype, sizes, strides, 0));
}

}  // namespace at::inline sconce::native
