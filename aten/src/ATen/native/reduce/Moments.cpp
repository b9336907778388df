#include <ATen/native/reduce/Moments.h>

#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/reduce/Reduction.h>

#include <algorithm>
#include <cmath>

namespace at::inline sconce::native {
namespace {

ReduceOp moments_op(ScalarType type) {
  return type == kDouble ? ReduceOp::WideMoments : ReduceOp::Moments;
}

/// Also writes the means, if `mean` is defined.
Tensor spread(const Tensor& self, Over over, double correction, bool square_root,
              const Tensor& mean = {}) {
  const ScalarType type = self.scalar_type();
  check_floating(type);
  const auto count = static_cast<double>(count_of(self, over.dims));
  Tensor result = allocate_result(self, over, type);
  reduce_into(result, mean, moments_op(type), moments_type(type), self, over.dims,
              {count > 0 ? std::max(count - correction, 0.0) : 0, square_root});
  return result;
}

std::tuple<Tensor, Tensor> spread_and_mean(const Tensor& self, Over over, double correction,
                                           bool square_root) {
  const Tensor mean = allocate_result(self, over, moments_type(self.scalar_type()));
  Tensor result = spread(self, over, correction, square_root, mean);
  if (count_of(self, over.dims) == 0) mean.fill_(NAN);
  return {std::move(result), mean.to(self.scalar_type())};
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

Tensor var(const Tensor& self, bool unbiased) { return spread(self, {}, unbiased ? 1 : 0, false); }
Tensor var(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return spread(self, over(self, dim, keepdim), unbiased ? 1 : 0, false);
}
Tensor var(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
           bool keepdim) {
  return spread(self, over(self, dim, keepdim), correction_of(correction), false);
}

std::tuple<Tensor, Tensor> var_mean(const Tensor& self, bool unbiased) {
  return spread_and_mean(self, {}, unbiased ? 1 : 0, false);
}
std::tuple<Tensor, Tensor> var_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased,
                                    bool keepdim) {
  return spread_and_mean(self, over(self, dim, keepdim), unbiased ? 1 : 0, false);
}
std::tuple<Tensor, Tensor> var_mean(const Tensor& self, OptionalIntArrayRef dim,
                                    const std::optional<Scalar>& correction, bool keepdim) {
  return spread_and_mean(self, over(self, dim, keepdim), correction_of(correction), false);
}

Tensor std(const Tensor& self, bool unbiased) { return spread(self, {}, unbiased ? 1 : 0, true); }
Tensor std(const Tensor& self, OptionalIntArrayRef dim, bool unbiased, bool keepdim) {
  return spread(self, over(self, dim, keepdim), unbiased ? 1 : 0, true);
}
Tensor std(const Tensor& self, OptionalIntArrayRef dim, const std::optional<Scalar>& correction,
           bool keepdim) {
  return spread(self, over(self, dim, keepdim), correction_of(correction), true);
}

std::tuple<Tensor, Tensor> std_mean(const Tensor& self, bool unbiased) {
  return spread_and_mean(self, {}, unbiased ? 1 : 0, true);
}
std::tuple<Tensor, Tensor> std_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased,
                                    bool keepdim) {
  return spread_and_mean(self, over(self, dim, keepdim), unbiased ? 1 : 0, true);
}
std::tuple<Tensor, Tensor> std_mean(const Tensor& self, OptionalIntArrayRef dim,
                                    const std::optional<Scalar>& correction, bool keepdim) {
  return spread_and_mean(self, over(self, dim, keepdim), correction_of(correction), true);
}

}  // namespace at::inline sconce::native
