#pragma once

// The steps that all the reducing ops share.

#include <ATen/core/Tensor.h>
#include <ATen/native/reduce/ReductionProblem.h>
#include <ATen/native/reduce/ReductionShape.h>

namespace at::inline sconce::native {

/// The dimensions to reduce, and whether the result keeps them with size one.
struct Over {
  DimMask dims = kAllDims;
  bool keepdim = false;
};

Over over(const Tensor& self, int64_t dim, bool keepdim);
/// No list, or an empty one, means every dimension.
Over over(const Tensor& self, OptionalIntArrayRef dims, bool keepdim);

/// How many elements go to each result.
int64_t count_of(const Tensor& self, DimMask dims);

Tensor allocate_result(const Tensor& self, Over over, ScalarType dtype);

/// Either result may be undefined.
void reduce_into(const Tensor& result, const Tensor& second, ReduceOp op, ScalarType value_type,
                 const Tensor& self, DimMask dims, math::Finish finish = {},
                 math::Term term = math::Term::Itself);

Tensor reduce(ReduceOp op, const Tensor& self, Over over, ScalarType value_type,
              ScalarType result_type, math::Finish finish = {},
              math::Term term = math::Term::Itself);

constexpr ScalarType arithmetic_type(ScalarType dtype) {
  return isFloatingType(dtype) ? widened(dtype) : kLong;
}

/// The dtype of a sum or a product.
inline ScalarType total_type(const Tensor& self, std::optional<ScalarType> dtype) {
  return dtype.value_or(self.is_floating_point() ? self.scalar_type() : kLong);
}

/// The input is to be converted to `dtype` first. Kernels convert to the type they compute in as
/// they read, which is the same unless `dtype` is narrower than that.
inline bool needs_conversion(const Tensor& self, ScalarType dtype) {
  return self.scalar_type() != dtype && arithmetic_type(dtype) != dtype;
}

}  // namespace at::inline sconce::native
