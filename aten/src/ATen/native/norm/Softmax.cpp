#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/norm/NormOperands.h>
#include <ATen/native/reduce/ReductionShape.h>

namespace at::inline sconce::native {
namespace {

Tensor softmax_of(NormalizeOp op, const Tensor& self, int64_t dim,
                  std::optional<ScalarType> dtype) {
  dim = maybe_wrap_dim(dim, self.dim());
  const ScalarType type = dtype.value_or(self.scalar_type());
  if (self.numel() == 0) return allocate(self.sizes(), type, self.device());
  check_floating(type);
  const bool widens = self.is_floating_point() && promoteTypes(self.scalar_type(), type) == type;
  const Tensor input = widens ? self : self.to(type);
  NormalizeProblem problem{op,      input.scalar_type(),        type, type, nullptr,
                           nullptr, lines_of(self.sizes(), dim)};
  if (anchor_recorder != nullptr) return record_lines(problem, input);

  const Packed packed(&input);
  Tensor result = allocate(self.sizes(), type, self.device());
  problem.input = packed.data();
  problem.result = raw_data(result);
  problem.has_later_dims = dim + 1 < self.dim();
  execute(self.device(), problem);
  return result;
}

ScalarType softmax_type(const Tensor& self, bool half_to_float) {
  TORCH_CHECK(!half_to_float || self.scalar_type() == kHalf,
              "half_to_float needs a Half input, but got ", self.scalar_type());
  return half_to_float ? kFloat : self.scalar_type();
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return softmax_of(NormalizeOp::Softmax, self, dim, dtype);
}

Tensor _softmax(const Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_of(NormalizeOp::Softmax, self, dim, softmax_type(self, half_to_float));
}

Tensor _safe_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return softmax_of(NormalizeOp::SafeSoftmax, self, dim, dtype);
}

Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return softmax_of(NormalizeOp::LogSoftmax, self, dim, dtype);
}

Tensor _log_softmax(const Tensor& self, int64_t dim, bool half_to_float) {
  return softmax_of(NormalizeOp::LogSoftmax, self, dim, softmax_type(self, half_to_float));
}

}  // namespace at::inline sconce::native
