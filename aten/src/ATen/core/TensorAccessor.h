#pragma once

#include <c10/util/ArrayRef.h>

namespace at::inline sconce {

template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};

template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

/// Unchecked element access, `a[i][j]`. It points into its tensor's sizes and strides.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class TensorAccessor {
 public:
  using PtrType = typename Traits<T>::PtrType;

  C10_HOST_DEVICE TensorAccessor(PtrType data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  C10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  ArrayRef<Index> sizes() const { return {sizes_, N}; }
  ArrayRef<Index> strides() const { return {strides_, N}; }

  C10_HOST_DEVICE decltype(auto) operator[](Index index) const {
    T* const element = data_ + strides_[0] * index;
    if constexpr (N == 1) {
      return *element;
    } else {
      return TensorAccessor<T, N - 1, Traits, Index>(element, sizes_ + 1, strides_ + 1);
    }
  }

 private:
  PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

/// An accessor that holds its own sizes and strides, so it can be passed to a kernel.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  using PtrType = typename Traits<T>::PtrType;

  template <class Source>
  GenericPackedTensorAccessor(PtrType data, const Source* sizes, const Source* strides)
      : data_(data) {
    for (size_t dim = 0; dim < N; ++dim) {
      sizes_[dim] = static_cast<Index>(sizes[dim]);
      strides_[dim] = static_cast<Index>(strides[dim]);
    }
  }

  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
  C10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
  C10_HOST_DEVICE decltype(auto) operator[](Index index) const {
    return TensorAccessor<T, N, Traits, Index>(data_, sizes_, strides_)[index];
  }

 private:
  PtrType data_;
  Index sizes_[N];
  Index strides_[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

}  // namespace at::inline sconce
