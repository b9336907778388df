#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/reduce/Reduction.h>

namespace at::inline sconce::native {
namespace {

/// `dim` is wrapped already.
Tensor scan(ReduceOp op, const Tensor& self, int64_t dim, ScalarType type) {
  const math::Lines lines = lines_of(self.sizes(), dim);
  const Tensor input = (needs_conversion(self, type) ? self.to(type) : self).contiguous();
  Tensor result = allocate(self.sizes(), type, self.device());
  if (result.numel() > 0) {
    execute(self.device(),
            ScanProblem{input.scalar_type(), type, raw_data(input), raw_data(result), lines, op});
  }
  return result;
}

Tensor running_total(ReduceOp op, const Tensor& self, int64_t dim,
                     std::optional<ScalarType> dtype) {
  dim = maybe_wrap_dim(dim, self.dim());
  const ScalarType type = total_type(self, dtype);
  TORCH_CHECK(type != kBool, "cannot ", op == ReduceOp::Sum ? "sum" : "multiply", " in Bool");
  return scan(op, self, dim, type);
}

Tensor& running_total_(ReduceOp op, Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  const ScalarType type = self.scalar_type();
  TORCH_CHECK(dtype.value_or(type) == type, "a result of dtype ", dtype.value_or(type),
              " cannot be stored in a tensor of ", type);
  return self.copy_(running_total(op, self, dim, type));
}

/// An extreme's index is the latest at which an element was the extreme so far, or a NaN.
std::tuple<Tensor, Tensor> running_extreme(ReduceOp op, const Tensor& self, int64_t dim) {
  dim = maybe_wrap_dim(dim, self.dim());
  Tensor values = scan(op, self, dim, self.scalar_type());
  if (self.dim() == 0 || self.numel() == 0) return {values, self.new_zeros(self.sizes(), kLong)};
  DimVector along(self.dim(), 1);
  along[dim] = self.size(dim);
  const Tensor positions = at::arange(self.size(dim), self.options().dtype(kLong)).view(along);
  const Tensor leads = self.eq(values);
  if (self.is_floating_point()) leads.logical_or_(self.isnan());
  return {std::move(values), scan(ReduceOp::Largest, positions.mul(leads), dim, kLong)};
}

}  // namespace

Tensor cumsum(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return running_total(ReduceOp::Sum, self, dim, dtype);
}
Tensor& cumsum_(Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return running_total_(ReduceOp::Sum, self, dim, dtype);
}

Tensor cumprod(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return running_total(ReduceOp::Product, self, dim, dtype);
}
Tensor& cumprod_(Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return running_total_(ReduceOp::Product, self, dim, dtype);
}

Tensor logcumsumexp(const Tensor& self, int64_t dim) {
  check_floating(self.scalar_type());
  return scan(ReduceOp::LogAdd, self, maybe_wrap_dim(dim, self.dim()), self.scalar_type());
}

std::tuple<Tensor, Tensor> cummax(const Tensor& self, int64_t dim) {
  return running_extreme(ReduceOp::Largest, self, dim);
}
std::tuple<Tensor, Tensor> cummin(const Tensor& self, int64_t dim) {
  return running_extreme(ReduceOp::Smallest, self, dim);
}

}  // namespace at::inline sconce::native
