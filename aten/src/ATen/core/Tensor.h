#pragma once

#include <ATen/core/TensorMethods.h>

namespace at::inline sconce {

// `reversed` computes `scalar op tensor` from a, s and site.
#define SCONCE_BINARY_OPERATOR(op, method, reversed)                          \
  inline Tensor operator op(detail::TensorAtSite a, detail::TensorAtSite b) { \
    return a.tensor.method(b.tensor, SCONCE_OPERATOR_ARGUMENTS a.site);       \
  }                                                                           \
  inline Tensor operator op(detail::TensorAtSite a, const Scalar& b) {        \
    return a.tensor.method(b, SCONCE_OPERATOR_ARGUMENTS a.site);              \
  }                                                                           \
  inline Tensor operator op(const Scalar& s, detail::TensorAtSite right) {    \
    const auto& [a, site] = right;                                            \
    return reversed;                                                          \
  }

#define SCONCE_ARITHMETIC_OPERATOR(op, method, reversed)                    \
  SCONCE_BINARY_OPERATOR(op, method, reversed)                              \
  inline Tensor& operator op##=(detail::TensorAtSite a, const Tensor & b) { \
    return a.tensor.method##_(b, SCONCE_OPERATOR_ARGUMENTS a.site);         \
  }                                                                         \
  inline Tensor& operator op##=(detail::TensorAtSite a, const Scalar & b) { \
    return a.tensor.method##_(b, SCONCE_OPERATOR_ARGUMENTS a.site);         \
  }

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

/// A number as a 0-dimensional CPU tensor that is promoted as the number would be.
TORCH_API Tensor wrap_number(const Scalar& number);

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

#define SCONCE_OPERATOR_ARGUMENTS 1,  // alpha
SCONCE_ARITHMETIC_OPERATOR(+, add, a.add(s, 1, site))
SCONCE_ARITHMETIC_OPERATOR(-, sub, _ops::rsub_Scalar::call(a, s, 1, site))
#undef SCONCE_OPERATOR_ARGUMENTS

#define SCONCE_OPERATOR_ARGUMENTS
SCONCE_ARITHMETIC_OPERATOR(*, mul, a.mul(s, site))
SCONCE_ARITHMETIC_OPERATOR(/, div, detail::wrap_number(s).div(a, site))
SCONCE_ARITHMETIC_OPERATOR(%, remainder, _ops::remainder_Scalar_Tensor::call(s, a, site))
SCONCE_ARITHMETIC_OPERATOR(&, bitwise_and, a.bitwise_and(s, site))
SCONCE_ARITHMETIC_OPERATOR(|, bitwise_or, a.bitwise_or(s, site))
SCONCE_ARITHMETIC_OPERATOR(^, bitwise_xor, a.bitwise_xor(s, site))
SCONCE_BINARY_OPERATOR(<, lt, a.gt(s, site))
SCONCE_BINARY_OPERATOR(<=, le, a.ge(s, site))
SCONCE_BINARY_OPERATOR(>, gt, a.lt(s, site))
SCONCE_BINARY_OPERATOR(>=, ge, a.le(s, site))
SCONCE_BINARY_OPERATOR(==, eq, a.eq(s, site))
SCONCE_BINARY_OPERATOR(!=, ne, a.ne(s, site))
#undef SCONCE_OPERATOR_ARGUMENTS
#undef SCONCE_ARITHMETIC_OPERATOR
#undef SCONCE_BINARY_OPERATOR

inline Tensor operator-(detail::TensorAtSite a) { return a.tensor.neg(a.site); }
inline Tensor operator~(detail::TensorAtSite a) { return a.tensor.bitwise_not(a.site); }

inline int64_t numel(const Tensor& self) { return self.numel(); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }

// Without these, a dimension given as an int would be taken for `unbiased`.
inline Tensor var(const Tensor& self, int dim, CallSite site = std::source_location::current()) {
  return self.var(dim, site);
}
inline Tensor std(const Tensor& self, int dim, CallSite site = std::source_location::current()) {
  return self.std(dim, site);
}

}  // namespace at::inline sconce
