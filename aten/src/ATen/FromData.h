#pragma once

// Tensors made from memory or values that the caller already has.
#include <ATen/core/Tensor.h>

namespace at::detail::inline sconce {

/// `owner` is released with the last view, or at once if this throws. Where `device_is_known`,
/// `options` holds it, index and all, and the driver is not asked.
TORCH_API Tensor from_blob(DataPtr owner, IntArrayRef sizes, OptionalIntArrayRef strides,
                           const TensorOptions& options, CallSite site,
                           bool device_is_known = false);
TORCH_API Tensor from_values(const void* values, size_t count, ScalarType dtype,
                             const TensorOptions& options, CallSite site);

template <class Deleter>
DataPtr owning_pointer(void* data, Deleter deleter) {
  struct Owner {
    void* data;
    Deleter deleter;
  };
  const auto release = [](void* erased) {
    const std::unique_ptr<Owner> owner(static_cast<Owner*>(erased));
    owner->deleter(owner->data);
  };
  return {data, new Owner{data, std::move(deleter)}, release, kCPU};
}

template <class Deleter>
concept BlobDeleter = std::is_invocable_v<Deleter&, void*>;

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

/// Views memory that stays the caller's. `options` must name the kind of device that it is on;
/// pinned and managed memory may be viewed from either.
inline Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {},
                        CallSite site = std::source_location::current()) {
  return detail::from_blob({data, kCPU}, sizes, std::nullopt, options, site);
}

inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                        const TensorOptions& options = {},
                        CallSite site = std::source_location::current()) {
  return detail::from_blob({data, kCPU}, sizes, strides, options, site);
}

/// Calls `deleter(data)` when the last view goes.
template <detail::BlobDeleter Deleter>
Tensor from_blob(void* data, IntArrayRef sizes, Deleter deleter, const TensorOptions& options = {},
                 CallSite site = std::source_location::current()) {
  return detail::from_blob(detail::owning_pointer(data, std::move(deleter)), sizes, std::nullopt,
                           options, site);
}

template <detail::BlobDeleter Deleter>
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, Deleter deleter,
                 const TensorOptions& options = {},
                 CallSite site = std::source_location::current()) {
  return detail::from_blob(detail::owning_pointer(data, std::move(deleter)), sizes, strides,
                           options, site);
}

// A one-dimensional copy of the values, of their own dtype unless `options` gives another.
#define SCONCE_DEFINE_TENSOR_FACTORY(T, Name, ...)                                             \
  inline Tensor tensor(ArrayRef<T> values, const TensorOptions& options = {},                  \
                       CallSite site = std::source_location::current()) {                      \
    return detail::from_values(values.data(), values.size(), ScalarType::Name, options, site); \
  }                                                                                            \
  inline Tensor tensor(std::initializer_list<T> values, const TensorOptions& options = {},     \
                       CallSite site = std::source_location::current()) {                      \
    return tensor(ArrayRef<T>(values), options, site);                                         \
  }                                                                                            \
  inline Tensor tensor(T value, const TensorOptions& options = {},                             \
                       CallSite site = std::source_location::current()) {                      \
    return tensor(ArrayRef<T>(value), options, site);                                          \
  }
SCONCE_FOR_EACH_ARITHMETIC_TYPE(SCONCE_DEFINE_TENSOR_FACTORY)
#undef SCONCE_DEFINE_TENSOR_FACTORY

}  // namespace at::inline sconce
