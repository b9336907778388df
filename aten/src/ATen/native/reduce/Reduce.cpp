#include <ATen/native/reduce/Reduce.h>

#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/reduce/ReductionProblem.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

using OptionalType = std::optional<ScalarType>;

/// The dimensions to reduce, and whether the result keeps them with size one.
struct Over {
  DimMask dims = kAllDims;
  bool keepdim = false;
};

Over over(const Tensor& self, int64_t dim, bool keepdim) {
  return {DimMask{1} << maybe_wrap_dim(dim, self.dim()), keepdim};
}

/// No list, or an empty one, means every dimension.
Over over(const Tensor& self, OptionalIntArrayRef dims, bool keepdim) {
  const bool all = !dims.has_value() || dims->empty();
  return {all ? kAllDims : dimension_mask(*dims, self.dim()), keepdim};
}

int64_t count_of(const Tensor& self, DimMask dims) {
  int64_t count = 1;
  for (int64_t dim = 0; dim < self.dim(); ++dim) count *= has_dim(dims, dim) ? self.size(dim) : 1;
  return count;
}

Tensor allocate_result(const Tensor& self, Over over, ScalarType dtype) {
  DimVector sizes;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!has_dim(over.dims, dim)) {
      sizes.push_back(self.size(dim));
    } else if (over.keepdim) {
      sizes.push_back(1);
    }
  }
  return allocate(sizes, dtype, self.device());
}

/// Either result may be undefined.
void reduce_into(const Tensor& result, const Tensor& second, ReduceOp op, ScalarType value_type,
                 const Tensor& self, DimMask dims, math::Finish finish = {}) {
  if ((result.defined() ? result : second).numel() == 0) return;
  const bool in_order = info_of(op).needs_index;
  if (const auto shape = fit_reduction(self.sizes(), self.strides(), dims, in_order)) {
    return execute(self.device(),
                   ReductionProblem{op, self.scalar_type(), value_type,
                                    (result.defined() ? result : self).scalar_type(),
                                    raw_data(self), result.defined() ? raw_data(result) : nullptr,
                                    second.defined() ? raw_data(second) : nullptr, *shape, finish});
  }
  // Too scattered: go through a copy that has the reduced dimensions last.
  DimVector order;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!has_dim(dims, dim)) order.push_back(dim);
  }
  const DimMask last_dims = order.size() < 64 ? kAllDims << order.size() : 0;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (has_dim(dims, dim)) order.push_back(dim);
  }
  reduce_into(result, second, op, value_type, self.permute(order).contiguous(), last_dims, finish);
}

Tensor reduce(ReduceOp op, const Tensor& self, Over over, ScalarType value_type,
              ScalarType result_type, math::Finish finish = {}) {
  Tensor result = allocate_result(self, over, result_type);
  reduce_into(result, {}, op, value_type, self, over.dims, finish);
  return result;
}

ScalarType arithmetic_type(ScalarType dtype) {
  return isFloatingType(dtype) ? widened(dtype) : kLong;
}

/// The dtype of a sum or a product.
ScalarType total_type(const Tensor& self, OptionalType dtype) {
  return dtype.value_or(self.is_floating_point() ? self.scalar_type() : kLong);
}

/// The input is to be converted to `dtype` first. Kernels convert to the type they compute in as
/// they read, which is the same unless `dtype` is narrower than that.
bool needs_conversion(const Tensor& self, ScalarType dtype) {
  return self.scalar_type() != dtype && arithmetic_type(dtype) != dtype;
}

Tensor total(ReduceOp op, const Tensor& self, Over over, OptionalType dtype) {
  const ScalarType type = total_type(self, dtype);
  if (needs_conversion(self, type)) return total(op, self.to(type), over, type);
  return reduce(op, self, over, arithmetic_type(type), type);
}

Tensor average(const Tensor& self, Over over, OptionalType dtype) {
  const ScalarType type = dtype.value_or(self.scalar_type());
  check_floating(type);
  return reduce(ReduceOp::Sum, self, over, widened(type), type,
                {.divisor = static_cast<double>(count_of(self, over.dims))});
}

Tensor truth(ReduceOp op, const Tensor& self, Over over) {
  const ScalarType type = self.scalar_type();
  return reduce(op, self, over, widened(type), type == kByte ? kByte : kBool);
}

/// Here an empty list means no dimension.
Over over_exactly(const Tensor& self, OptionalIntArrayRef dims, bool keepdim) {
  return {dims.has_value() ? dimension_mask(*dims, self.dim()) : kAllDims, keepdim};
}

void check_has_extreme(const Tensor& self, DimMask dims) {
  TORCH_CHECK_INDEX(count_of(self, dims) > 0, "a tensor of sizes ", self.sizes(),
                    " has no elements along the dimensions to reduce");
}

Tensor extreme(ReduceOp op, const Tensor& self, Over over) {
  TORCH_CHECK(over.dims != kAllDims || self.numel() > 0, "a tensor of sizes ", self.sizes(),
              " has no elements; name the dimensions to reduce");
  check_has_extreme(self, over.dims);
  return reduce(op, self, over, widened(self.scalar_type()), self.scalar_type());
}

std::tuple<Tensor, Tensor> located(ReduceOp op, const Tensor& self, Over over, bool with_values) {
  check_has_extreme(self, over.dims);
  Tensor values = with_values ? allocate_result(self, over, self.scalar_type()) : Tensor();
  Tensor indices = allocate_result(self, over, kLong);
  reduce_into(values, indices, op, widened(self.scalar_type()), self, over.dims);
  return {std::move(values), std::move(indices)};
}

Tensor location(ReduceOp op, const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  TORCH_CHECK(self.scalar_type() != kBool, "does not take a Bool tensor");
  return std::get<1>(
      located(op, self, dim ? over(self, *dim, keepdim) : Over{kAllDims, keepdim}, false));
}

/// Holds the square of every value of `type` but a double.
ScalarType moments_type(ScalarType type) { return type == kHalf ? kFloat : kDouble; }

ReduceOp moments_op(ScalarType type) {
  return type == kDouble ? ReduceOp::WideMoments : ReduceOp::Moments;
}

Tensor spread(const Tensor& self, Over over, double correction, bool square_root) {
  const ScalarType type = self.scalar_type();
  check_floating(type);
  const auto count = static_cast<double>(count_of(self, over.dims));
  return reduce(moments_op(type), self, over, moments_type(type), type,
                {count > 0 ? std::max(count - correction, 0.0) : 0, square_root});
}

double correction_of(const std::optional<Scalar>& given) { return given ? given->toDouble() : 1; }

}  // namespace

SpreadAndMean moments(const Tensor& self, DimMask dims) {
  const ScalarType type = moments_type(self.scalar_type());
  SpreadAndMean results{allocate_result(self, {dims}, type), allocate_result(self, {dims}, type),
                        self.scalar_type() == kDouble};
  reduce_into(results.spread, results.mean, moments_op(self.scalar_type()), type, self, dims,
              {static_cast<double>(count_of(self, dims)), results.spread_is_deviation});
  return results;
}

Tensor sum(const Tensor& self, OptionalType dtype) { return total(ReduceOp::Sum, self, {}, dtype); }
Tensor sum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalType dtype) {
  return total(ReduceOp::Sum, self, over(self, dim, keepdim), dtype);
}

Tensor prod(const Tensor& self, OptionalType dtype) {
  return total(ReduceOp::Product, self, {}, dtype);
}
Tensor prod(const Tensor& self, int64_t dim, bool keepdim, OptionalType dtype) {
  return total(ReduceOp::Product, self, over(self, dim, keepdim), dtype);
}

Tensor mean(const Tensor& self, OptionalType dtype) { return average(self, {}, dtype); }
Tensor mean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalType dtype) {
  return average(self, over(self, dim, keepdim), dtype);
}

Tensor all(const Tensor& self) { return truth(ReduceOp::All, self, {}); }
Tensor all(const Tensor& self, int64_t dim, bool keepdim) {
  return truth(ReduceOp::All, self, over(self, dim, keepdim));
}
Tensor all(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return truth(ReduceOp::All, self, over_exactly(self, dim, keepdim));
}

Tensor any(const Tensor& self) { return truth(ReduceOp::Any, self, {}); }
Tensor any(const Tensor& self, int64_t dim, bool keepdim) {
  return truth(ReduceOp::Any, self, over(self, dim, keepdim));
}
Tensor any(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {
  return truth(ReduceOp::Any, self, over_exactly(self, dim, keepdim));
}

Tensor max(const Tensor& self) { return extreme(ReduceOp::Largest, self, {}); }
Tensor amax(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return extreme(ReduceOp::Largest, self, over(self, dim, keepdim));
}
std::tuple<Tensor, Tensor> max(const Tensor& self, int64_t dim, bool keepdim) {
  return located(ReduceOp::ArgMax, self, over(self, dim, keepdim), true);
}
Tensor argmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return location(ReduceOp::ArgMax, self, dim, keepdim);
}

Tensor min(const Tensor& self) { return extreme(ReduceOp::Smallest, self, {}); }
Tensor amin(const Tensor& self, IntArrayRef dim, bool keepdim) {
  return extreme(ReduceOp::Smallest, self, over(self, dim, keepdim));
}
std::tuple<Tensor, Tensor> min(const Tensor& self, int64_t dim, bool keepdim) {
  return located(ReduceOp::ArgMin, self, over(self, dim, keepdim), true);
}
Tensor argmin(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  return location(ReduceOp::ArgMin, self, dim, keepdim);
}

Tensor var(const Tensor& self, bool unbiased) { return spread(self, {}, unbiased ? 1 : 0, false); }
Tensor var(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return spread(self, over(self, dim, keepdim), unbiased ? 1 : 0, false);
}
Tensor var(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
           bool keepdim) {
  return spread(self, over(self, dim, keepdim), correction_of(correction), false);
}

Tensor std(const Tensor& self, bool unbiased) { return spread(self, {}, unbiased ? 1 : 0, true); }
Tensor std(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return spread(self, over(self, dim, keepdim), unbiased ? 1 : 0, true);
}
Tensor std(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
           bool keepdim) {
  return spread(self, over(self, dim, keepdim), correction_of(correction), true);
}

Tensor cumsum(const Tensor& self, int64_t dim, OptionalType dtype) {
  const math::Lines lines = lines_of(self.sizes(), maybe_wrap_dim(dim, self.dim()));
  const ScalarType type = total_type(self, dtype);
  TORCH_CHECK(type != kBool, "cannot sum in Bool");
  const Tensor input = (needs_conversion(self, type) ? self.to(type) : self).contiguous();
  Tensor result = allocate(self.sizes(), type, self.device());
  if (result.numel() > 0) {
    execute(self.device(),
            ScanProblem{input.scalar_type(), type, raw_data(input), raw_data(result), lines});
  }
  return result;
}

}  // namespace at::inline sconce::native
