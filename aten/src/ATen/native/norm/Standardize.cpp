#include <ATen/native/norm/Standardize.h>

#include <ATen/Functions.h>
#include <ATen/Fuse.h>
#include <ATen/native/common/Backend.h>

namespace at::inline sconce::native {

void check_has_channels(const Tensor& self) {
  TORCH_CHECK_INDEX(self.dim() >= 2,
                    "the input needs a batch and a channel dimension, but has sizes ",
                    self.sizes());
}

Tensor dense_by_channel(const Tensor& self) {
  check_has_channels(self);
  const bool channels_last = self.is_contiguous(MemoryFormat::ChannelsLast) ||
                             self.is_contiguous(MemoryFormat::ChannelsLast3d);
  return channels_last ? self : self.contiguous(self.suggest_memory_format());
}

SpreadAndMean group_moments(const Tensor& dense, const math::ChannelGroups& groups) {
  return moments(dense.view({dense.size(0), groups.count, groups.size, groups.pixels}), 0b1100);
}

Tensor standardize(const Tensor& input, const ChannelStatistics& statistics, const Tensor* weight,
                   const Tensor* bias, ScalarType parameters, double epsilon) {
  Tensor result = allocate(input.sizes(), input.strides(), input.scalar_type(), input.device());
  if (result.numel() == 0) return result;
  const auto [images, channels, pixels] = lines_of(input.sizes(), 1);
  // Images that share statistics and have their channels last are as good as one long image.
  const bool channels_last = pixels == 1 || !input.is_contiguous();
  const int64_t joined = channels_last && statistics.image_stride == 0 ? images : 1;
  execute(input.device(),
          StandardizeProblem{input.scalar_type(),
                             statistics.mean.scalar_type(),
                             parameters,
                             channels_last,
                             raw_data(input),
                             raw_data(result),
                             images / joined,
                             channels,
                             pixels * joined,
                             {Packed(&statistics.mean).data(), Packed(&statistics.spread).data(),
                              Packed(weight).data(), Packed(bias).data(), statistics.image_stride,
                              statistics.group_size, epsilon, statistics.spread_is_deviation}});
  return result;
}

SavedStatistics saved_from(const SpreadAndMean& moments, double epsilon, ScalarType type) {
  // Never destroyed, since another thread may be in an op as the process ends.
  static const auto& finish = *new auto(at::fuse(
      [](const Tensor& mean, const Tensor& spread, bool is_deviation, double eps, int64_t dtype) {
        const auto wanted = static_cast<ScalarType>(dtype);
        Tensor inverse = (is_deviation ? spread.square() : spread).add(eps).rsqrt();
        if (is_deviation) inverse = at::where(spread.gt(0x1p500), spread.reciprocal(), inverse);
        return std::tuple(mean.to(wanted), inverse.to(wanted));
      }));
  auto [mean, inverse] = finish(moments.mean, moments.spread, moments.spread_is_deviation, epsilon,
                                static_cast<int64_t>(type));
  return {std::move(mean), std::move(inverse)};
}

BatchNormParameters::BatchNormParameters(const Tensor& input, const std::optional<Tensor>& weight,
                                         const std::optional<Tensor>& bias,
                                         const std::optional<Tensor>& running_mean,
                                         const std::optional<Tensor>& running_var)
    : weights(given(weight)),
      biases(given(bias)),
      means(given(running_mean)),
      variances(given(running_var)),
      type(parameter_type(input, {weights, biases, means, variances})) {
  for (const Tensor* parameter : {weights, biases, means, variances}) {
    TORCH_CHECK(parameter == nullptr || parameter->numel() == input.size(1), "an input of sizes ",
                input.sizes(), " has ", input.size(1), " channels, but a parameter has sizes ",
                parameter->sizes());
  }
  TORCH_CHECK_VALUE((means == nullptr) == (variances == nullptr),
                    "running_mean and running_var must be given together");
}

Tensor BatchNormParameters::standardize_by_running(const Tensor& dense, double epsilon) const {
  TORCH_CHECK(means != nullptr, "running_mean and running_var are needed unless training");
  return standardize(dense, {{*variances, *means}}, weights, biases, type, epsilon);
}

void BatchNormParameters::update_running(const SpreadAndMean& seen, int64_t count,
                                         double momentum) const {
  const auto update = [&](const Tensor& running, const Tensor& rows) {
    const Tensor latest = rows.dim() > 1 ? rows.mean(0) : rows;
    const Tensor old = running.to(latest.scalar_type());
    running.copy_(latest.view(running.sizes()).mul(momentum).add_(old, 1 - momentum));
  };
  const Tensor variance = seen.spread_is_deviation ? seen.spread.square() : seen.spread;
  update(*means, seen.mean);
  update(*variances, variance.mul(static_cast<double>(count) / static_cast<double>(count - 1)));
}

}  // namespace at::inline sconce::native
