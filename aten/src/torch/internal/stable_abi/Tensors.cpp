// Tensors' handles, and what can be asked of them.

#include <torch/internal/stable_abi/Abi.h>

namespace torch::inline sconce::stable_abi {
namespace {

// A kernel that serves every back end is called on Meta too, and would follow a null pointer.
void* data_of(const at::Tensor& tensor) {
  TORCH_CHECK_NOT_IMPLEMENTED(!tensor.is_meta(), "its kernel needs data, and a tensor is on Meta");
  return tensor.data_ptr();
}

int64_t storage_bytes(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.defined(), "an undefined tensor has no storage");
  return static_cast<int64_t>(tensor.storage().nbytes());
}

}  // namespace

SCONCE_ABI AOTITorchError aoti_torch_new_uninitialized_tensor(AtenTensorHandle* result) {
  return status_of([&] { *result = handle_of({}); });
}

SCONCE_ABI AOTITorchError aoti_torch_delete_tensor_object(AtenTensorHandle handle) {
  return status_of([&] { delete handle; });
}

SCONCE_ABI AOTITorchError aoti_torch_assign_tensors(AtenTensorHandle from, AtenTensorHandle to) {
  return status_of([&] { const_cast<at::Tensor&>(tensor_of(to)) = tensor_of(from); });
}

// `expression` reads `self`.
#define SCONCE_GETTER(name, Result, expression)                             \
  SCONCE_ABI AOTITorchError name(AtenTensorHandle handle, Result* result) { \
    return status_of([&] {                                                  \
      const at::Tensor& self = tensor_of(handle);                           \
      *result = expression;                                                 \
    });                                                                     \
  }

SCONCE_GETTER(aoti_torch_new_tensor_handle, AtenTensorHandle, handle_of(self))
SCONCE_GETTER(aoti_torch_assign_tensors_out, AtenTensorHandle, handle_of(self))
SCONCE_GETTER(aoti_torch_get_data_ptr, void*, data_of(self))
SCONCE_GETTER(torch_get_mutable_data_ptr, void*, data_of(self))
SCONCE_GETTER(torch_get_const_data_ptr, const void*, data_of(self))
SCONCE_GETTER(aoti_torch_get_dim, int64_t, self.dim())
SCONCE_GETTER(aoti_torch_get_numel, int64_t, self.numel())
SCONCE_GETTER(aoti_torch_get_sizes, int64_t*, const_cast<int64_t*>(self.sizes().data()))
SCONCE_GETTER(aoti_torch_get_strides, int64_t*, const_cast<int64_t*>(self.strides().data()))
SCONCE_GETTER(aoti_torch_get_storage_offset, int64_t, self.storage_offset())
SCONCE_GETTER(aoti_torch_get_storage_size, int64_t, storage_bytes(self))
SCONCE_GETTER(aoti_torch_get_dtype, int32_t, static_cast<int32_t>(self.scalar_type()))
SCONCE_GETTER(aoti_torch_get_device_type, int32_t, static_cast<int32_t>(self.device().type()))
SCONCE_GETTER(aoti_torch_get_device_index, int32_t, self.device().index())
SCONCE_GETTER(aoti_torch_get_layout, int32_t, static_cast<int32_t>(self.layout()))
SCONCE_GETTER(aoti_torch_is_contiguous, bool, self.is_contiguous())
SCONCE_GETTER(aoti_torch_is_defined, bool, self.defined())

SCONCE_GETTER(aoti_torch_item_bool, bool, self.item<bool>())
SCONCE_GETTER(aoti_torch_item_int8, int8_t, self.item<int8_t>())
SCONCE_GETTER(aoti_torch_item_int16, int16_t, self.item<int16_t>())
SCONCE_GETTER(aoti_torch_item_int32, int32_t, self.item<int32_t>())
SCONCE_GETTER(aoti_torch_item_int64, int64_t, self.item<int64_t>())
SCONCE_GETTER(aoti_torch_item_uint8, uint8_t, self.item<uint8_t>())
SCONCE_GETTER(aoti_torch_item_bfloat16, c10::BFloat16, self.item<c10::BFloat16>())
SCONCE_GETTER(aoti_torch_item_float16, c10::Half, self.item<c10::Half>())
SCONCE_GETTER(aoti_torch_item_float32, float, self.item<float>())
SCONCE_GETTER(aoti_torch_item_float64, double, self.item<double>())

#undef SCONCE_GETTER

SCONCE_ABI AOTITorchError aoti_torch_get_size(AtenTensorHandle self, int64_t dim, int64_t* size) {
  return status_of([&] { *size = tensor_of(self).size(dim); });
}

SCONCE_ABI AOTITorchError aoti_torch_get_stride(AtenTensorHandle self, int64_t dim,
                                                int64_t* stride) {
  return status_of([&] { *stride = tensor_of(self).stride(dim); });
}

SCONCE_ABI bool aoti_torch_grad_mode_is_enabled() { return false; }

SCONCE_ABI AOTITorchError torch_set_requires_grad(AtenTensorHandle self, bool required) {
  return status_of([&] { static_cast<void>(tensor_of(self).options().requires_grad(required)); });
}

}  // namespace torch::inline sconce::stable_abi
