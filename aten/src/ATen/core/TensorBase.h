#pragma once

#include <ATen/core/TensorAccessor.h>
#include <c10/core/Stream.h>
#include <c10/core/TensorImpl.h>
#include <c10/core/TensorOptions.h>
#include <c10/core/WrapDimMinimal.h>

namespace at::inline sconce {

/// What the old Tensor::type() returns.
class DeprecatedTypeProperties {
 public:
  DeprecatedTypeProperties(Device device, ScalarType dtype) : device_(device), dtype_(dtype) {}

  ScalarType scalarType() const { return dtype_; }
  DeviceType device_type() const { return device_.type(); }
  bool is_cuda() const { return device_.is_cuda(); }
  TensorOptions options() const { return TensorOptions(device_).dtype(dtype_); }
  std::string toString() const { return str(DeviceTypeName(device_.type()), dtype_, "Type"); }
  operator TensorOptions() const { return options(); }
  bool operator==(const DeprecatedTypeProperties& other) const {
    return device_type() == other.device_type() && dtype_ == other.dtype_;
  }
  friend std::ostream& operator<<(std::ostream& out, const DeprecatedTypeProperties& type) {
    return out << type.toString();
  }

 private:
  Device device_;
  ScalarType dtype_;
};

/// A shared handle on a tensor, with all that can be asked of it without running an operator.
class TORCH_API TensorBase {
 public:
  TensorBase() = default;
  explicit TensorBase(intrusive_ptr<TensorImpl> impl) noexcept
      : impl_(impl ? impl.release() : TensorImpl::undefined()) {}
  TensorBase(const TensorBase& other) noexcept : impl_(other.impl_) {
    if (defined()) impl_->retain_reference();
  }
  TensorBase(TensorBase&& other) noexcept { std::swap(impl_, other.impl_); }
  TensorBase& operator=(TensorBase other) & noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }
  ~TensorBase() {
    if (defined()) release(impl_);
  }

  bool defined() const noexcept { return impl_ != TensorImpl::undefined(); }
  void reset() noexcept { *this = TensorBase(); }
  bool is_same(const TensorBase& other) const noexcept { return impl_ == other.impl_; }
  bool is_alias_of(const TensorBase& other) const { return storage().is_alias_of(other.storage()); }
  size_t use_count() const noexcept { return defined() ? impl_->use_count() : 0; }
  TensorImpl* unsafeGetTensorImpl() const noexcept { return impl_; }

  IntArrayRef sizes() const noexcept { return impl_->sizes(); }
  IntArrayRef strides() const noexcept { return impl_->strides(); }
  int64_t size(int64_t dim) const { return sizes()[maybe_wrap_dim(dim, this->dim(), false)]; }
  int64_t stride(int64_t dim) const { return strides()[maybe_wrap_dim(dim, this->dim(), false)]; }
  int64_t dim() const noexcept { return impl_->dim(); }
  int64_t ndimension() const noexcept { return dim(); }
  int64_t numel() const noexcept { return impl_->numel(); }
  int64_t storage_offset() const noexcept { return impl_->storage_offset(); }
  const Storage& storage() const noexcept { return impl_->storage(); }
  bool has_storage() const noexcept { return defined(); }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return impl_->is_contiguous(format);
  }
  bool is_non_overlapping_and_dense() const { return impl_->is_non_overlapping_and_dense(); }
  MemoryFormat suggest_memory_format(bool exact_match = false) const;

  ScalarType scalar_type() const noexcept { return impl_->scalar_type(); }
  caffe2::TypeMeta dtype() const noexcept { return scalarTypeToTypeMeta(scalar_type()); }
  int64_t element_size() const noexcept { return impl_->itemsize(); }
  size_t itemsize() const noexcept { return element_size(); }
  size_t nbytes() const noexcept { return numel() * element_size(); }
  bool is_floating_point() const noexcept { return isFloatingType(scalar_type()); }
  bool is_signed() const noexcept { return isSignedType(scalar_type()); }
  bool is_complex() const noexcept { return false; }
  bool is_sparse() const noexcept { return false; }
  bool requires_grad() const noexcept { return false; }
  Layout layout() const noexcept { return kStrided; }

  Device device() const noexcept { return impl_->device(); }
  DeviceIndex get_device() const noexcept { return device().index(); }
  bool is_cpu() const noexcept { return defined() && device().is_cpu(); }
  bool is_cuda() const noexcept { return device().is_cuda(); }
  bool is_meta() const noexcept { return device().is_meta(); }
  bool is_privateuseone() const noexcept { return device().is_privateuseone(); }
  bool is_pinned() const;
  /// Keeps the memory from being reused until the work now queued on `stream` is done.
  void record_stream(Stream stream) const;
  DispatchKeySet key_set() const noexcept { return impl_->key_set(); }
  TensorOptions options() const { return type().options(); }
  DeprecatedTypeProperties type() const { return {device(), scalar_type()}; }
  std::string toString() const { return defined() ? type().toString() : "UndefinedType"; }

  /// Throws if the data is known to derive from a failed launch.
  void* data_ptr() const {
    StorageImpl* const data = storage().unsafeGetStorageImpl();
    if (C10_UNLIKELY(data == nullptr || !data->tickets().exposed() || !data->tickets().empty())) {
      expose();
    }
    void* const first = impl_->raw_data();
    if (C10_UNLIKELY(first == nullptr)) check_needs_no_memory();
    return first;
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }

  template <class T>
  T* data_ptr() const {
    constexpr ScalarType kWanted = CppTypeToScalarType<std::remove_const_t<T>>::value;
    if (C10_UNLIKELY(scalar_type() != kWanted)) throw_wrong_dtype(kWanted);
    return static_cast<T*>(data_ptr());
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }

  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    check_accessor(N, INT64_MAX);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() && = delete;
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, N, Traits> packed_accessor32() const {
    return generic_packed_accessor<T, N, Traits, int32_t>();
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, N, Traits> packed_accessor64() const {
    return generic_packed_accessor<T, N, Traits, int64_t>();
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
            class Index = int64_t>
  GenericPackedTensorAccessor<T, N, Traits, Index> packed_accessor() const {
    return generic_packed_accessor<T, N, Traits, Index>();
  }
  template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
            class Index = int64_t>
  GenericPackedTensorAccessor<T, N, Traits, Index> generic_packed_accessor() const {
    check_accessor(N,
                   sizeof(Index) < sizeof(int64_t) ? std::numeric_limits<Index>::max() : INT64_MAX);
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }

 private:
  static void release(TensorImpl* impl) noexcept;
  void expose() const;
  void check_needs_no_memory() const;
  void check_accessor(size_t rank, int64_t largest_offset) const;
  [[noreturn]] void throw_wrong_dtype(ScalarType wanted) const;

  TensorImpl* impl_ = TensorImpl::undefined();
};

}  // namespace at::inline sconce
