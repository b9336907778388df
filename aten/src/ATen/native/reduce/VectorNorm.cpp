#include <ATen/native/reduce/VectorNorm.h>

#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>

#include <cmath>
#include <limits>

namespace at::inline sconce::native {
namespace {

/// The norm of an order other than zero, as a reduction of terms.
std::pair<ReduceOp, math::Term> norm_recipe(double order) {
  using math::Term;
  if (std::isinf(order))
    return {order > 0 ? ReduceOp::Largest : ReduceOp::Smallest, Term::Magnitude};
  if (order == 1) return {ReduceOp::Sum, Term::Magnitude};
  return {ReduceOp::Sum, order == 2 ? Term::Square : Term::Power};
}

}  // namespace

Tensor count_nonzero_over(const Tensor& self, Over over, ScalarType result_type) {
  if (self.scalar_type() == kBool) return reduce(ReduceOp::Sum, self, over, kLong, result_type);
  constexpr int64_t kMostInFloat = int64_t{1} << std::numeric_limits<float>::digits;
  const bool wide = self.scalar_type() == kDouble || count_of(self, over.dims) > kMostInFloat;
  return reduce(ReduceOp::Sum, self, over, wide ? kDouble : kFloat, result_type, {},
                math::Term::IsNonzero);
}

Tensor vector_norm(const Tensor& self, double order, Over over, ScalarType type) {
  if (order == 0) return count_nonzero_over(self, over, type);
  const int64_t count = count_of(self, over.dims);
  TORCH_CHECK(count > 0 || !(order < 0 || std::isinf(order)), "a tensor of sizes ", self.sizes(),
              " has no elements along the dimensions to reduce, and so no norm of order ", order);
  // Every norm of one element is its magnitude, which cannot overflow.
  const auto [op, term] = norm_recipe(count == 1 ? 1 : order);
  return reduce(op, self, over, widened(type), type, {.order = order}, term);
}

Tensor linalg_vector_norm(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim,
                          bool keepdim, std::optional<ScalarType> dtype) {
  const Over dims = over(self, dim, keepdim);
  check_floating(self.scalar_type());
  const ScalarType type = dtype.value_or(self.scalar_type());
  TORCH_CHECK(promoteTypes(self.scalar_type(), type) == type, "the dtype ", type,
              " does not hold every value of a ", self.scalar_type(), " input");
  return vector_norm(self, ord.toDouble(), dims, type);
}

Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                   bool keepdim, std::optional<ScalarType> dtype) {
  const int64_t dims = dim ? std::ssize(*dim) : ord ? self.dim() : 1;
  TORCH_CHECK(dims == 1 || dims == 2, "a norm is over 1 or 2 dimensions, not ", dims);
  if (dims == 1 || !ord)
    return native::linalg_vector_norm(self, ord.value_or(2), dim, keepdim, dtype);

  const double order = ord->toDouble();
  TORCH_CHECK_NOT_IMPLEMENTED(std::abs(order) != 2, "a matrix norm of order ", order,
                              " needs singular values, which Sconce lacks");
  TORCH_CHECK(std::abs(order) == 1 || std::isinf(order), "a matrix has no norm of order ", order);
  int64_t summed = dim ? maybe_wrap_dim((*dim)[0], self.dim()) : 0;
  int64_t compared = dim ? maybe_wrap_dim((*dim)[1], self.dim()) : 1;
  TORCH_CHECK(summed != compared, "a matrix needs two different dimensions");
  if (std::isinf(order)) std::swap(summed, compared);
  const Tensor sums = native::linalg_vector_norm(self, 1, summed, true, dtype);
  const Tensor norms = order > 0 ? sums.amax(compared, true) : sums.amin(compared, true);
  return keepdim ? norms : norms.squeeze({summed, compared});
}

Tensor norm(const Tensor& self, const Scalar& p) {
  return native::linalg_vector_norm(self, p, std::nullopt, false, std::nullopt);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, ScalarType dtype) {
  return native::linalg_vector_norm(self, p.value_or(2), std::nullopt, false, dtype);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim) {
  return native::linalg_vector_norm(self, p.value_or(2), dim, keepdim, std::nullopt);
}
Tensor norm(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim,
            ScalarType dtype) {
  return native::linalg_vector_norm(self, p.value_or(2), dim, keepdim, dtype);
}

}  // namespace at::inline sconce::native
