#include <ATen/NativeFunctions.h>
#include <ATen/native/norm/NormOperands.h>
#include <ATen/native/reduce/ReductionShape.h>

#include <algorithm>
#include <limits>

namespace at::inline sconce::native {
namespace {

/// Also makes `saved`, unless that is null.
Tensor normalize_last_dims(NormalizeOp op, const Tensor& self, IntArrayRef shape,
                           const Tensor* weight, const Tensor* bias, double epsilon,
                           SavedStatistics* saved = nullptr) {
  const int64_t first = self.dim() - std::ssize(shape);
  TORCH_CHECK(!shape.empty() && first >= 0 && self.sizes().slice(first) == shape,
              "normalized_shape ", shape, " must be one or more last sizes of the input's ",
              self.sizes());
  check_sizes(weight, "weight", shape);
  check_sizes(bias, "bias", shape);
  const ScalarType type = self.scalar_type();
  const ScalarType parameters = parameter_type(self, {weight, bias});
  const math::Lines around = lines_of(self.sizes(), first);
  const math::Lines lines{around.outer, around.length * around.inner, 1};
  if (anchor_recorder != nullptr) {
    return record_lines(
        {op, type, type, parameters, nullptr, nullptr, lines, nullptr, nullptr, epsilon}, self,
        weight, bias);
  }
  Tensor result = allocate(self.sizes(), type, self.device());
  if (saved != nullptr) {
    DimVector sizes(self.sizes());
    std::fill(sizes.begin() + first, sizes.end(), 1);
    *saved = SavedStatistics::unset(sizes, statistic_type(self, parameters), self.device());
  }
  normalize_lines(self.device(),
                  {op, type, type, parameters, Packed(&self).data(), raw_data(result), lines,
                   Packed(weight).data(), Packed(bias).data(), epsilon},
                  saved != nullptr ? *saved : SavedStatistics{});
  return result;
}

}  // namespace

Tensor layer_norm(const Tensor& input, IntArrayRef normalized_shape,
                  const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                  double eps, bool /*cudnn_enable*/) {
  return normalize_last_dims(NormalizeOp::LayerNorm, input, normalized_shape, given(weight),
                             given(bias), eps);
}

std::tuple<Tensor, Tensor, Tensor> native_layer_norm(const Tensor& input,
                                                     IntArrayRef normalized_shape,
                                                     const std::optional<Tensor>& weight,
                                                     const std::optional<Tensor>& bias,
                                                     double eps) {
  SavedStatistics saved;
  Tensor result = normalize_last_dims(NormalizeOp::LayerNorm, input, normalized_shape,
                                      given(weight), given(bias), eps, &saved);
  return saved.beside(std::move(result));
}

Tensor rms_norm(const Tensor& input, IntArrayRef normalized_shape,
                const std::optional<Tensor>& weight, std::optional<double> eps) {
  const ScalarType type = input.scalar_type();
  // Unlike the other norms, this one takes a weight of any dtype.
  const Tensor* scale = given(weight);
  Tensor converted;
  if (scale != nullptr && scale->scalar_type() != type) {
    converted = scale->to(widened(type));
    scale = &converted;
  }
  const double machine_epsilon = type == kDouble ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon();
  Tensor result = normalize_last_dims(NormalizeOp::RmsNorm, input, normalized_shape, scale, nullptr,
                                      eps.value_or(machine_epsilon));
  // A program takes any layout, and a copy cannot be recorded.
  return anchor_recorder != nullptr ? result : result.contiguous(input.suggest_memory_format());
}

}  // namespace at::inline sconce::native
