#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/reduce/Reduction.h>
#include <ATen/native/reduce/VectorNorm.h>

namespace at::inline sconce::native {
namespace {

using OptionalType = std::optional<ScalarType>;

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

}  // namespace

Tensor sum(const Tensor& self, OptionalType dtype) { return total(ReduceOp::Sum, self, {}, dtype); }
Tensor sum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalType dtype) {
  return total(ReduceOp::Sum, self, over(self, dim, keepdim), dtype);
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalType dtype) {
  const Over dims = over(self, dim, keepdim);
  const ScalarType type = total_type(self, dtype);
  if (!self.is_floating_point()) return total(ReduceOp::Sum, self, dims, type);
  if (!isFloatingType(type))
    return total(ReduceOp::Sum, self.masked_fill(self.isnan(), 0), dims, type);
  return reduce(ReduceOp::Sum, needs_conversion(self, type) ? self.to(type) : self, dims,
                widened(type), type, {}, math::Term::UnlessNan);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim, bool keepdim, OptionalType dtype) {
  const ScalarType type = dtype.value_or(self.scalar_type());
  check_floating(self.scalar_type());
  check_floating(type);
  // The sum may be past a 16-bit dtype's range where the mean is not.
  return self.nansum(dim, keepdim, widened(type)).div_(self.eq(self).sum(dim, keepdim)).to(type);
}

Tensor trace(const Tensor& self) {
  TORCH_CHECK(self.dim() == 2, "expected a matrix, but the sizes are ", self.sizes());
  return self.diagonal().sum();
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

std::tuple<Tensor, Tensor> aminmax(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {
  const Over dims = dim ? over(self, *dim, keepdim) : Over{kAllDims, keepdim};
  return {extreme(ReduceOp::Smallest, self, dims), extreme(ReduceOp::Largest, self, dims)};
}

Tensor count_nonzero(const Tensor& self, IntArrayRef dim) {
  return count_nonzero_over(self, over(self, dim, false), kLong);
}
Tensor count_nonzero(const Tensor& self, std::optional<int64_t> dim) {
  return count_nonzero_over(self, dim ? over(self, *dim, false) : Over{}, kLong);
}

Tensor logsumexp(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ScalarType type = self.is_floating_point() ? self.scalar_type() : kFloat;
  return reduce(ReduceOp::LogSumExp, self, over(self, dim, keepdim), widened(type), type);
}

}  // namespace at::inline sconce::native
