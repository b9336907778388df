#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Outputs.h>
#include <ATen/native/norm/Standardize.h>

namespace at::inline sconce::native {
namespace {

/// Also makes `saved`, unless that is null.
Tensor normalize_batch(const Tensor& dense, const BatchNormParameters& parameters, bool training,
                       double momentum, double epsilon, SavedStatistics* saved = nullptr) {
  const ScalarType saved_type = statistic_type(dense, parameters.type);
  if (!training) {
    if (saved != nullptr) *saved = SavedStatistics::unset(0, saved_type, dense.device());
    return parameters.standardize_by_running(dense, epsilon);
  }
  TORCH_CHECK(dense.numel() > 0, "an input of sizes ", dense.sizes(),
              " has no elements to train on");
  const SpreadAndMean batch = moments(dense, ~DimMask{0b10});
  Tensor result =
      standardize(dense, {batch}, parameters.weights, parameters.biases, parameters.type, epsilon);
  if (saved != nullptr) *saved = saved_from(batch, epsilon, saved_type);
  if (parameters.means != nullptr)
    parameters.update_running(batch, dense.numel() / dense.size(1), momentum);
  return result;
}

}  // namespace

Tensor batch_norm(const Tensor& input, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                  const std::optional<Tensor>& running_var, bool training, double momentum,
                  double eps, bool /*cudnn_enabled*/) {
  if (input.numel() == 0) return input.clone();
  const Tensor dense = dense_by_channel(input);
  return normalize_batch(dense, {dense, weight, bias, running_mean, running_var}, training,
                         momentum, eps);
}

std::tuple<Tensor, Tensor, Tensor> native_batch_norm(const Tensor& input,
                                                     const std::optional<Tensor>& weight,
                                                     const std::optional<Tensor>& bias,
                                                     const std::optional<Tensor>& running_mean,
                                                     const std::optional<Tensor>& running_var,
                                                     bool training, double momentum, double eps) {
  if (!training && input.numel() == 0 && input.dim() < 2) {
    return SavedStatistics::unset(0, input.scalar_type(), input.device()).beside(input.clone());
  }
  const Tensor dense = dense_by_channel(input);
  SavedStatistics saved;
  Tensor result = normalize_batch(dense, {dense, weight, bias, running_mean, running_var}, training,
                                  momentum, eps, &saved);
  return saved.beside(std::move(result));
}

std::tuple<Tensor, Tensor, Tensor> _native_batch_norm_legit(
    const Tensor& input, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
    Tensor& running_mean, Tensor& running_var, bool training, double momentum, double eps) {
  return native::native_batch_norm(input, weight, bias, running_mean, running_var, training,
                                   momentum, eps);
}

std::tuple<Tensor&, Tensor&, Tensor&> _native_batch_norm_legit_out(
    const Tensor& input, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
    Tensor& running_mean, Tensor& running_var, bool training, double momentum, double eps,
    Tensor& out, Tensor& save_mean, Tensor& save_invstd) {
  const auto [result, mean, inverse_deviation] = native::native_batch_norm(
      input, weight, bias, running_mean, running_var, training, momentum, eps);
  write_outputs({{out, result}, {save_mean, mean}, {save_invstd, inverse_deviation}},
                {input, weight, bias, running_mean, running_var}, {});
  return {out, save_mean, save_invstd};
}

std::tuple<Tensor, Tensor, Tensor> _native_batch_norm_legit(const Tensor& input,
                                                            const std::optional<Tensor>& weight,
                                                            const std::optional<Tensor>& bias,
                                                            bool training, double momentum,
                                                            double eps) {
  return native::native_batch_norm(input, weight, bias, std::nullopt, std::nullopt, training,
                                   momentum, eps);
}

std::tuple<Tensor, Tensor, Tensor> _native_batch_norm_legit_no_training(
    const Tensor& input, const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
    const Tensor& running_mean, const Tensor& running_var, double momentum, double eps) {
  return native::native_batch_norm(input, weight, bias, running_mean, running_var, false, momentum,
                                   eps);
}

}  // namespace at::inline sconce::native
