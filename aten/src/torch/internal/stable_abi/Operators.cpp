// The factories and operators that have a C function of their own.

#include <ATen/FromData.h>
#include <ATen/Functions.h>
#include <torch/internal/stable_abi/Abi.h>

namespace torch::inline sconce::stable_abi {
namespace {

template <class Make>
AOTITorchError give(AtenTensorHandle* result, const Make& make) noexcept {
  return status_of([&] { *result = handle_of(make()); });
}

// Null leaves an option unset.
at::TensorOptions options_of(const int32_t* dtype, const int32_t* layout, const int32_t* device,
                             int32_t index, const int32_t* pinned) {
  at::TensorOptions options;
  if (dtype != nullptr) options = options.dtype(dtype_of(*dtype));
  if (layout != nullptr) check_layout(*layout);
  if (device != nullptr) options = options.device(device_of(*device, index));
  return pinned != nullptr ? options.pinned_memory(*pinned != 0) : options;
}

}  // namespace

SCONCE_ABI AOTITorchError aoti_torch_empty_strided(int64_t rank, const int64_t* sizes,
                                                   const int64_t* strides, int32_t dtype,
                                                   int32_t device, int32_t index,
                                                   AtenTensorHandle* result) {
  return give(result, [&] {
    return at::empty_strided(list_of(sizes, rank), list_of(strides, rank),
                             options_of(&dtype, nullptr, &device, index, nullptr));
  });
}

SCONCE_ABI AOTITorchError torch_from_blob(void* data, int64_t rank, const int64_t* sizes,
                                          const int64_t* strides, int64_t offset, int32_t dtype,
                                          int32_t device, int32_t index, AtenTensorHandle* result,
                                          int32_t layout, const uint8_t* /*metadata*/,
                                          int64_t /*metadata_size*/,
                                          void (*deleter)(void* data, void* context),
                                          void* context) {
  // If this fails, the memory is still the extension's, which may free it.
  return give(result, [&] {
    const at::TensorOptions options = options_of(&dtype, &layout, &device, index, nullptr);
    const at::IntArrayRef shape = list_of(sizes, rank);
    const at::IntArrayRef steps = list_of(strides, rank);
    if (data == nullptr && deleter == nullptr) return at::empty_strided(shape, steps, options);
    const auto itemsize = static_cast<int64_t>(c10::elementSize(dtype_of(dtype)));
    const auto bytes =
        static_cast<int64_t>(c10::TensorImpl::required_bytes(shape, steps, offset, itemsize));
    const auto is_ours = std::make_shared<bool>(false);
    const auto release = [=](void* /*data*/) {
      if (*is_ours) deleter(data, context);
    };
    at::Tensor tensor =
        at::from_blob(data, {bytes / itemsize}, release, options).as_strided(shape, steps, offset);
    *is_ours = deleter != nullptr;
    return tensor;
  });
}

SCONCE_ABI AOTITorchError aoti_torch_create_tensor_from_blob_v2(
    void* data, int64_t rank, const int64_t* sizes, const int64_t* strides, int64_t offset,
    int32_t dtype, int32_t device, int32_t index, AtenTensorHandle* result, int32_t layout,
    const uint8_t* metadata, int64_t metadata_size) {
  return torch_from_blob(data, rank, sizes, strides, offset, dtype, device, index, result, layout,
                         metadata, metadata_size, nullptr, nullptr);
}

SCONCE_ABI AOTITorchError aoti_torch_create_tensor_from_blob(
    void* data, int64_t rank, const int64_t* sizes, const int64_t* strides, int64_t offset,
    int32_t dtype, int32_t device, int32_t index, AtenTensorHandle* result) {
  return aoti_torch_create_tensor_from_blob_v2(data, rank, sizes, strides, offset, dtype, device,
                                               index, result, static_cast<int32_t>(at::kStrided),
                                               nullptr, 0);
}

SCONCE_ABI AOTITorchError aoti_torch_aten_full(const int64_t* sizes, int64_t rank, double value,
                                               int32_t* dtype, int32_t* layout, int32_t* device,
                                               int32_t index, int32_t* pinned,
                                               AtenTensorHandle* result) {
  return give(result, [&] {
    return at::full(list_of(sizes, rank), value, options_of(dtype, layout, device, index, pinned));
  });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_new_empty(AtenTensorHandle self, const int64_t* sizes,
                                                    int64_t rank, int32_t* dtype, int32_t* layout,
                                                    int32_t* device, int32_t index, int32_t* pinned,
                                                    AtenTensorHandle* result) {
  return give(result, [&] {
    return tensor_of(self).new_empty(list_of(sizes, rank),
                                     options_of(dtype, layout, device, index, pinned));
  });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_new_zeros(AtenTensorHandle self, const int64_t* sizes,
                                                    int64_t rank, int32_t* dtype, int32_t* layout,
                                                    int32_t* device, int32_t index, int32_t* pinned,
                                                    AtenTensorHandle* result) {
  return give(result, [&] {
    return tensor_of(self).new_zeros(list_of(sizes, rank),
                                     options_of(dtype, layout, device, index, pinned));
  });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_amax(AtenTensorHandle self, const int64_t* dims,
                                               int64_t count, int32_t keepdim,
                                               AtenTensorHandle* result) {
  return give(result, [&] { return tensor_of(self).amax(list_of(dims, count), keepdim != 0); });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_narrow(AtenTensorHandle self, int64_t dim, int64_t start,
                                                 int64_t length, AtenTensorHandle* result) {
  return give(result, [&] { return tensor_of(self).narrow(dim, start, length); });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_pad(AtenTensorHandle self, const int64_t* pad,
                                              int64_t count, const char* mode, double* value,
                                              AtenTensorHandle* result) {
  return give(result, [&] {
    return at::pad(tensor_of(self), list_of(pad, count), mode,
                   value != nullptr ? std::optional(*value) : std::nullopt);
  });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_subtract_Tensor(AtenTensorHandle self,
                                                          AtenTensorHandle other, double alpha,
                                                          AtenTensorHandle* result) {
  return give(result, [&] { return tensor_of(self).sub(tensor_of(other), alpha); });
}

SCONCE_ABI AOTITorchError aoti_torch_clone(AtenTensorHandle self, AtenTensorHandle* result) {
  return give(result, [&] { return tensor_of(self).clone(); });
}

SCONCE_ABI AOTITorchError aoti_torch_aten_fill__Scalar(AtenTensorHandle self, double value) {
  return status_of([&] { tensor_of(self).fill_(value); });
}

SCONCE_ABI AOTITorchError aoti_torch_zero_(AtenTensorHandle self) {
  return status_of([&] { tensor_of(self).zero_(); });
}

SCONCE_ABI AOTITorchError aoti_torch_copy_(AtenTensorHandle self, AtenTensorHandle source,
                                           int32_t non_blocking) {
  return status_of([&] { tensor_of(self).copy_(tensor_of(source), non_blocking != 0); });
}

}  // namespace torch::inline sconce::stable_abi
