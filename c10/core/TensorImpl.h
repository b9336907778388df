#pragma once

#include <c10/core/DispatchKeySet.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/ScalarType.h>
#include <c10/core/Storage.h>

namespace c10::inline sconce {

inline constexpr size_t kMaxTensorDims = 64;

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

constexpr DispatchKeySet keys_of_dtype(ScalarType dtype) {
  return is_storage_only(dtype) ? DispatchKeySet(DispatchKey::StorageOnlyDtype) : DispatchKeySet();
}

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// A dtype, and sizes, strides and an offset (all in elements) into a storage.
class C10_API TensorImpl final : public intrusive_ptr_target, public detail::Recycled {
 public:
  /// A view. Throws unless every element lies inside the storage.
  TensorImpl(Storage storage, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides,
             int64_t offset);
  /// A tensor with new storage, allocated once the sizes are known to be sound.
  TensorImpl(Allocator& allocator, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides);
  /// The same with the sizes and strides of `model`, which must be dense.
  TensorImpl(Allocator& allocator, ScalarType dtype, const TensorImpl& model);

  /// What a default-constructed Tensor points to. It is neither counted nor freed.
  static TensorImpl* undefined() noexcept { return reinterpret_cast<TensorImpl*>(undefined_); }

  IntArrayRef sizes() const noexcept { return {layout_.data(), layout_.size() / 2}; }
  IntArrayRef strides() const noexcept { return {sizes().end(), layout_.size() / 2}; }
  int64_t dim() const noexcept { return static_cast<int64_t>(layout_.size() / 2); }
  int64_t numel() const noexcept { return numel_; }
  int64_t storage_offset() const noexcept { return offset_; }
  const Storage& storage() const noexcept { return storage_; }
  ScalarType scalar_type() const noexcept { return dtype_; }
  int64_t itemsize() const noexcept { return itemsize_; }
  Device device() const noexcept { return device_; }
  DispatchKeySet key_set() const noexcept { return keys_; }

  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return format == MemoryFormat::Contiguous ? contiguous_
                                              : detail::has_format(sizes(), strides(), format);
  }
  bool is_non_overlapping_and_dense() const {
    return contiguous_ || detail::is_dense(sizes(), strides());
  }

  /// The first element, with no check of tickets. Null for an empty or Meta tensor.
  void* raw_data() const noexcept {
    StorageImpl* const storage = storage_.unsafeGetStorageImpl();
    auto* base = numel_ != 0 ? static_cast<char*>(storage->mutable_data()) : nullptr;
    return base != nullptr ? base + offset_ * itemsize_ : nullptr;
  }

  /// Set on a C++ number that stands in for a tensor: it takes part in promotion as a Scalar does.
  bool is_wrapped_number() const noexcept { return wrapped_number_; }
  void set_wrapped_number(bool wrapped) noexcept { wrapped_number_ = wrapped; }

  /// Views the same storage differently. Changes nothing if it throws.
  void set_sizes_and_strides(IntArrayRef sizes, IntArrayRef strides, int64_t offset);
  /// Views what `other` does, which has the same dtype and device.
  void set_view_of(const TensorImpl& other);

  /// The bytes of storage that such a tensor needs. Throws for negative values, for too many
  /// dimensions and for sizes that overflow.
  static size_t required_bytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset,
                               int64_t itemsize);

 private:
  explicit TensorImpl(ScalarType dtype);
  TensorImpl(Storage&& storage, ScalarType dtype);
  void assign(IntArrayRef sizes, IntArrayRef strides, int64_t offset);

  static const TensorImpl* const made_undefined_;
  alignas(16) static unsigned char undefined_[];

  DispatchKeySet keys_{DispatchKey::Undefined};
  Device device_ = kCPU;
  ScalarType dtype_;
  uint8_t itemsize_;
  bool contiguous_ = true;
  bool wrapped_number_ = false;
  Storage storage_;
  int64_t numel_ = 0;
  int64_t offset_ = 0;
  SmallVector<int64_t, 12> layout_;  // the sizes, then the strides
};

}  // namespace c10::inline sconce
