#pragma once

#include <ATen/native/common/Allocate.h>
#include <c10/core/detail/DeviceBackend.h>

namespace at::inline sconce::native {

/// The dtype, device and pinning that a factory was asked for.
class Options {
 public:
  Options(std::optional<ScalarType> dtype, std::optional<Device> device, std::optional<bool> pinned)
      : dtype_(dtype), device_(device), pinned_(pinned.value_or(false)) {}

  Options or_dtype(ScalarType dtype) const { return {dtype_.value_or(dtype), device_, pinned_}; }
  Options or_those_of(const Tensor& model) const {
    return {dtype_.value_or(model.scalar_type()), device_.value_or(model.device()), pinned_};
  }
  void pin() { pinned_ = true; }

  ScalarType dtype() const { return dtype_.value_or(kFloat); }
  bool pinned() const { return pinned_; }

  /// As a tensor would report it: a GPU with its index, the CPU and Meta without one.
  Device device() const {
    const Device device = device_.value_or(kCPU);
    if (device.is_cpu() || device.is_meta()) return device.type();
    if (device.has_index() || !device.is_cuda()) return device;
    return {kCUDA, c10::detail::cuda_backend().current_device()};
  }

  Tensor allocate(IntArrayRef sizes, IntArrayRef strides) const {
    if (!pinned_)
      return check_stream_of(native::allocate(sizes, strides, dtype(), device_.value_or(kCPU)));
    TORCH_CHECK(device().is_cpu(), "only CPU tensors can be pinned, not those on ", device());
    Allocator& allocator = *c10::detail::cuda_backend().pinned_allocator();
    return Tensor(make_intrusive<TensorImpl>(allocator, dtype(), sizes, strides));
  }
  Tensor allocate(IntArrayRef sizes, MemoryFormat format = MemoryFormat::Contiguous) const {
    return allocate(sizes, c10::detail::strides_for(sizes, format));
  }

 private:
  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  bool pinned_;
};

}  // namespace at::inline sconce::native

/// The four parameters that every factory's schema has, and the Options that they make.
#define SCONCE_FACTORY_PARAMETERS                                                       \
  std::optional<ScalarType> dtype, std::optional<Layout>, std::optional<Device> device, \
      std::optional<bool> pin_memory
#define SCONCE_FACTORY_ARGUMENTS dtype, std::nullopt, device, pin_memory
#define SCONCE_FACTORY_OPTIONS Options(dtype, device, pin_memory)
