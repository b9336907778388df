// An extension asks for the number of each dtype, device and layout, those that Sconce lacks too.
// They are PyTorch's, as Sconce's own are.

#include <ATen/core/ivalue.h>
#include <torch/internal/stable_abi/Abi.h>
#include <torch/version.h>

namespace torch::inline sconce::stable_abi {

#define SCONCE_CONSTANT(name, value) \
  SCONCE_ABI int32_t name() { return static_cast<int32_t>(value); }

SCONCE_CONSTANT(aoti_torch_dtype_bool, at::kBool)
SCONCE_CONSTANT(aoti_torch_dtype_int8, at::kChar)
SCONCE_CONSTANT(aoti_torch_dtype_int16, at::kShort)
SCONCE_CONSTANT(aoti_torch_dtype_int32, at::kInt)
SCONCE_CONSTANT(aoti_torch_dtype_int64, at::kLong)
SCONCE_CONSTANT(aoti_torch_dtype_uint8, at::kByte)
SCONCE_CONSTANT(aoti_torch_dtype_uint16, at::kUInt16)
SCONCE_CONSTANT(aoti_torch_dtype_uint32, at::kUInt32)
SCONCE_CONSTANT(aoti_torch_dtype_uint64, at::kUInt64)
SCONCE_CONSTANT(aoti_torch_dtype_bfloat16, at::kBFloat16)
SCONCE_CONSTANT(aoti_torch_dtype_float16, at::kHalf)
SCONCE_CONSTANT(aoti_torch_dtype_float32, at::kFloat)
SCONCE_CONSTANT(aoti_torch_dtype_float64, at::kDouble)
SCONCE_CONSTANT(aoti_torch_dtype_float8_e4m3fn, at::kFloat8_e4m3fn)
SCONCE_CONSTANT(aoti_torch_dtype_float8_e4m3fnuz, at::kFloat8_e4m3fnuz)
SCONCE_CONSTANT(aoti_torch_dtype_float8_e5m2, at::kFloat8_e5m2)
SCONCE_CONSTANT(aoti_torch_dtype_complex32, 8)
SCONCE_CONSTANT(aoti_torch_dtype_complex64, 9)
SCONCE_CONSTANT(aoti_torch_dtype_complex128, 10)
SCONCE_CONSTANT(aoti_torch_dtype_float8_e5m2fnuz, 25)
SCONCE_CONSTANT(torch_dtype_float8_e8m0fnu, 44)
SCONCE_CONSTANT(torch_dtype_float4_e2m1fn_x2, 45)

SCONCE_CONSTANT(aoti_torch_device_type_cpu, at::kCPU)
SCONCE_CONSTANT(aoti_torch_device_type_cuda, at::kCUDA)
SCONCE_CONSTANT(aoti_torch_device_type_meta, at::kMeta)
SCONCE_CONSTANT(aoti_torch_device_type_privateuse1, at::kPrivateUse1)
SCONCE_CONSTANT(aoti_torch_device_type_xpu, 12)
SCONCE_CONSTANT(aoti_torch_device_type_mps, 13)

SCONCE_CONSTANT(aoti_torch_layout_strided, at::kStrided)
SCONCE_CONSTANT(aoti_torch_layout_sparse_coo, 1)
SCONCE_CONSTANT(aoti_torch_layout_sparse_csr, 2)
SCONCE_CONSTANT(aoti_torch_layout__mkldnn, 3)
SCONCE_CONSTANT(aoti_torch_layout_sparse_csc, 4)
SCONCE_CONSTANT(aoti_torch_layout_sparse_bsr, 5)
SCONCE_CONSTANT(aoti_torch_layout_sparse_bsc, 6)
SCONCE_CONSTANT(aoti_torch_layout_jagged, 7)

SCONCE_CONSTANT(aoti_torch_memory_format_contiguous_format, at::MemoryFormat::Contiguous)
SCONCE_CONSTANT(aoti_torch_memory_format_preserve_format, at::MemoryFormat::Preserve)
SCONCE_CONSTANT(aoti_torch_memory_format_channels_last, at::MemoryFormat::ChannelsLast)
SCONCE_CONSTANT(aoti_torch_memory_format_channels_last_3d, at::MemoryFormat::ChannelsLast3d)

#undef SCONCE_CONSTANT

SCONCE_ABI uint64_t aoti_torch_abi_version() {
  return uint64_t{TORCH_VERSION_MAJOR} << 56 | uint64_t{TORCH_VERSION_MINOR} << 48;
}

SCONCE_ABI size_t aoti_torch_dtype_element_size(int32_t dtype) {
  return c10::elementSize(dtype_of(dtype));
}

SCONCE_ABI AOTITorchError torch_parse_device_string(const char* text, uint32_t* type,
                                                    int32_t* index) {
  return status_of([&] {
    const at::Device device{std::string(text)};
    *type = static_cast<uint32_t>(device.type());
    *index = device.index();
  });
}

at::ScalarType dtype_of(int32_t number) { return c10::IValue(number).toScalarType(); }

void check_layout(int32_t number) { c10::IValue(number).toLayout(); }

at::Device device_of(int32_t type, int32_t index) {
  TORCH_CHECK_VALUE(index >= -1 && index <= INT8_MAX, "no device has the index ", index);
  for (const at::DeviceType known : {at::kCPU, at::kCUDA, at::kMeta, at::kPrivateUse1}) {
    if (type == static_cast<int32_t>(known)) return {known, static_cast<at::DeviceIndex>(index)};
  }
  C10_THROW_ERROR(NotImplementedError, c10::str("unsupported device number ", type));
}

}  // namespace torch::inline sconce::stable_abi
