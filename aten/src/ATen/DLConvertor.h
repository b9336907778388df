#pragma once

// Exchanges tensors with other libraries without a copy. It is all inline, so that it works with
// whichever dlpack.h the program has (0.6 or later) and Sconce itself needs none.

#include <ATen/ATen.h>

#include <dlpack/dlpack.h>

#include <functional>
#include <memory>
#include <vector>

namespace at::detail::inline sconce {

struct DLPackType {
  ScalarType dtype;
  uint8_t code;
};

// DLPack 0.8 and 1.1 named these.
inline constexpr uint8_t kDLPackBool = 6;
inline constexpr uint8_t kDLPackE4m3fn = 10;
inline constexpr uint8_t kDLPackE4m3fnuz = 11;
inline constexpr uint8_t kDLPackE5m2 = 12;
inline constexpr DLPackType kDLPackTypes[] = {{kBool, kDLPackBool},
                                              {kByte, kDLUInt},
                                              {kChar, kDLInt},
                                              {kShort, kDLInt},
                                              {kInt, kDLInt},
                                              {kLong, kDLInt},
                                              {kHalf, kDLFloat},
                                              {kBFloat16, kDLBfloat},
                                              {kFloat, kDLFloat},
                                              {kDouble, kDLFloat},
                                              {kUInt16, kDLUInt},
                                              {kUInt32, kDLUInt},
                                              {kUInt64, kDLUInt},
                                              {kFloat8_e4m3fn, kDLPackE4m3fn},
                                              {kFloat8_e4m3fnuz, kDLPackE4m3fnuz},
                                              {kFloat8_e5m2, kDLPackE5m2}};
static_assert(std::size(kDLPackTypes) == c10::detail::kDtypeCount);

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

inline DLDataType getDLDataType(const Tensor& tensor) {
  for (const auto& [dtype, code] : detail::kDLPackTypes) {
    if (dtype == tensor.scalar_type())
      return {code, static_cast<uint8_t>(8 * elementSize(dtype)), 1};
  }
  AT_ERROR("toDLPack: DLPack has no type for ", tensor.scalar_type());
}

inline ScalarType toScalarType(const DLDataType& type) {
  for (const auto& [dtype, code] : detail::kDLPackTypes) {
    if (type.code == code && type.bits == 8 * elementSize(dtype) && type.lanes == 1) return dtype;
  }
  AT_ERROR("fromDLPack: no dtype has code ", int{type.code}, ", ", int{type.bits}, " bits and ",
           type.lanes, " lanes");
}

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

template <class Managed>
Managed* export_dlpack(const Tensor& source) {
  TORCH_CHECK(source.defined() && (source.is_cpu() || source.is_cuda()),
              "toDLPack: the tensor must be on the CPU or a GPU");
  struct Export {
    Storage storage;
    std::vector<int64_t> sizes;
    std::vector<int64_t> strides;
    Managed managed{};
  };
  auto holder = std::make_unique<Export>(
      Export{source.storage(), source.sizes().vec(), source.strides().vec()});
  DLTensor& view = holder->managed.dl_tensor;
  c10::detail::wait_and_throw_if_failed(*source.unsafeGetTensorImpl());
  view.data = source.numel() == 0 ? nullptr : source.data_ptr();
  view.device = source.is_cuda() ? DLDevice{kDLCUDA, source.device().index()} : DLDevice{kDLCPU, 0};
  view.ndim = static_cast<int>(source.dim());
  view.dtype = getDLDataType(source);
  view.shape = holder->sizes.data();
  view.strides = holder->strides.data();
  holder->managed.manager_ctx = holder.get();
  holder->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &holder.release()->managed;
}

inline Device dlpack_device(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return kCPU;
  const auto index = static_cast<DeviceIndex>(device.device_id);
  TORCH_CHECK(device.device_type == kDLCUDA && index >= 0 && index == device.device_id,
              "fromDLPack: cannot use device ", device.device_id, " of type ",
              static_cast<int>(device.device_type));
  return {kCUDA, index};
}

template <class Managed>
Tensor import_dlpack(Managed* source, std::function<void(void*)> deleter, bool read_only) {
  const DLTensor& view = source->dl_tensor;
  TORCH_CHECK(view.ndim == 0 || (view.ndim > 0 && view.shape != nullptr),
              "fromDLPack: the tensor has ", view.ndim, " dimensions and no shape");
  const IntArrayRef sizes(view.shape, view.ndim);
  const ScalarType dtype = toScalarType(view.dtype);
  const auto options = TensorOptions(dtype).device(dlpack_device(view.device));
  void* const data = view.data ? static_cast<char*>(view.data) + view.byte_offset : nullptr;
  TORCH_CHECK(reinterpret_cast<uintptr_t>(data) % elementSize(dtype) == 0,
              "fromDLPack: the data at ", data, " is not aligned for ", dtype);
  if (!deleter) {
    deleter = [source](void*) {
      if (source->deleter != nullptr) source->deleter(source);
    };
  }
  // Armed last, so that the caller still owns a tensor that is refused.
  const auto armed = std::make_shared<std::function<void(void*)>>();
  const auto release = [armed](void* pointer) {
    if (*armed) (*armed)(pointer);
  };
  Tensor tensor =
      view.strides == nullptr
          ? at::from_blob(data, sizes, release, options)
          : at::from_blob(data, sizes, IntArrayRef(view.strides, view.ndim), release, options);
  TORCH_CHECK(data != nullptr || tensor.numel() == 0, "fromDLPack: the tensor has no data");
  Tensor result = read_only ? tensor.clone() : tensor;
  // The source is about to be released, so the copy must have finished.
  if (read_only && result.is_cuda() && result.numel() > 0) result.as_strided({1}, {1}).cpu();
  *armed = std::move(deleter);
  return result;
}

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

/// The result shares the tensor's memory until its deleter is called. DLPack carries no stream: a
/// consumer on another stream must wait for this one's work.
inline DLManagedTensor* toDLPack(const Tensor& source) {
  return detail::export_dlpack<DLManagedTensor>(source);
}

/// Takes over `source`, unless it throws. `deleter` is called in place of the source's own.
inline Tensor fromDLPack(DLManagedTensor* source, std::function<void(void*)> deleter = {}) {
  TORCH_CHECK(source != nullptr, "fromDLPack: the tensor is null");
  return detail::import_dlpack(source, std::move(deleter), /*read_only=*/false);
}

#ifdef DLPACK_MAJOR_VERSION

inline DLManagedTensorVersioned* toDLPackVersioned(const Tensor& source) {
  auto* managed = detail::export_dlpack<DLManagedTensorVersioned>(source);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  return managed;
}

/// As fromDLPack, but a tensor of another major version is released, as DLPack requires. One that
/// is read-only is copied and released, since any tensor can be written to.
inline Tensor fromDLPackVersioned(DLManagedTensorVersioned* source,
                                  std::function<void(void*)> deleter = {}) {
  TORCH_CHECK(source != nullptr, "fromDLPack: the tensor is null");
  if (const uint32_t major = source->version.major; major != DLPACK_MAJOR_VERSION) {
    if (source->deleter != nullptr) source->deleter(source);
    AT_ERROR("fromDLPack: the tensor is of DLPack ", major, ", not ", DLPACK_MAJOR_VERSION);
  }
  return detail::import_dlpack(source, std::move(deleter),
                               (source->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

#endif

}  // namespace at::inline sconce
