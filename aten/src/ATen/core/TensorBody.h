#pragma once

// Declares Tensor. Include <ATen/core/Tensor.h>, which also defines its methods.
#include <ATen/core/Generator.h>
#include <ATen/core/List.h>
#include <ATen/core/TensorBase.h>
#include <c10/core/Scalar.h>

#include <tuple>

namespace at::indexing::inline sconce {
struct TensorIndex;
}

namespace at::inline sconce {

class Tensor;
using TensorList = ArrayRef<Tensor>;

namespace Reduction {
enum Reduction : uint8_t { None, Mean, Sum, END };
}

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

// An operator cannot take a defaulted argument, so one of its operands brings the call site.
struct TensorAtSite {
  TensorAtSite(const Tensor& tensor, CallSite site = std::source_location::current())
      : tensor(tensor), site(site) {}
  const Tensor& tensor;
  CallSite site;
};

struct ScalarAtSite {
  template <class T>
    requires std::is_convertible_v<T, Scalar>
  ScalarAtSite(T scalar, CallSite site = std::source_location::current())
      : scalar(scalar), site(site) {}
  Scalar scalar;
  CallSite site;
};

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

class TORCH_API Tensor : public TensorBase {
 public:
  Tensor() = default;
  explicit Tensor(intrusive_ptr<TensorImpl> impl) noexcept : TensorBase(std::move(impl)) {}
  Tensor(TensorBase&& base) noexcept : TensorBase(std::move(base)) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;

  /// Assigning to a variable rebinds it; assigning to a temporary, as in `a[0] = b`, writes data.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  Tensor& operator=(detail::TensorAtSite source) &&;
  Tensor& operator=(detail::ScalarAtSite value) &&;

  Tensor operator[](detail::ScalarAtSite index) const;
  Tensor operator[](detail::TensorAtSite index) const;

#include <ATen/core/TensorMethods.inc>

  template <class T>
  T item(CallSite site = std::source_location::current()) const {
    return item(site).to<T>();
  }
  Tensor to(caffe2::TypeMeta dtype, bool non_blocking = false, bool copy = false,
            CallSite site = std::source_location::current()) const {
    return to(dtype.toScalarType(), non_blocking, copy, std::nullopt, site);
  }
  Tensor to(Device device, caffe2::TypeMeta dtype, bool non_blocking = false, bool copy = false,
            CallSite site = std::source_location::current()) const {
    return to(device, dtype.toScalarType(), non_blocking, copy, std::nullopt, site);
  }
  // Without these, a dimension given as an int would be taken for `unbiased`.
  Tensor var(int dim, CallSite site = std::source_location::current()) const {
    return var(IntArrayRef{dim}, true, false, site);
  }
  Tensor std(int dim, CallSite site = std::source_location::current()) const {
    return std(IntArrayRef{dim}, true, false, site);
  }
  Tensor toType(ScalarType dtype, CallSite site = std::source_location::current()) const {
    return to(dtype, false, false, std::nullopt, site);
  }
  Tensor cpu(CallSite site = std::source_location::current()) const {
    return to(TensorOptions(kCPU), false, false, std::nullopt, site);
  }
  Tensor cuda(CallSite site = std::source_location::current()) const {
    return to(TensorOptions(kCUDA), false, false, std::nullopt, site);
  }

  Tensor index(ArrayRef<indexing::TensorIndex> indices,
               CallSite site = std::source_location::current()) const;
  Tensor index(std::initializer_list<indexing::TensorIndex> indices,
               CallSite site = std::source_location::current()) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                     CallSite site = std::source_location::current());
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value,
                     CallSite site = std::source_location::current());
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices, const Tensor& values,
                     CallSite site = std::source_location::current());
  Tensor& index_put_(std::initializer_list<indexing::TensorIndex> indices, const Scalar& value,
                     CallSite site = std::source_location::current());
};

TORCH_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

inline std::optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor.device()) : std::nullopt;
}
inline std::optional<Device> device_of(const std::optional<Tensor>& tensor) {
  return tensor ? device_of(*tensor) : std::nullopt;
}

}  // namespace at::inline sconce
