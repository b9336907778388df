#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/norm/NormProblem.h>
#include <ATen/native/reduce/Reduce.h>

#include <limits>

namespace at::inline sconce::native {
namespace {

using OptionalTensor = std::optional<Tensor>;

Tensor softmax_of(NormalizeOp op, const Tensor& self, int64_t dim,
                  std::optional<ScalarType> dtype) {
  const math::Lines lines = lines_of(self.sizes(), maybe_wrap_dim(dim, self.dim()));
  const ScalarType type = dtype.value_or(self.scalar_type());
  Tensor result = allocate(self.sizes(), type, self.device());
  if (result.numel() == 0) return result;
  check_floating(type);
  const bool widens = self.is_floating_point() && promoteTypes(self.scalar_type(), type) == type;
  const Tensor input = (widens ? self : self.to(type)).contiguous();
  execute(self.device(), NormalizeProblem{op, input.scalar_type(), type, type, raw_data(input),
                                          raw_data(result), lines});
  return result;
}

/// The one dtype of the parameters that are not null: the input's, or float beside a 16-bit input.
ScalarType parameter_type(const Tensor& input, std::initializer_list<const Tensor*> parameters) {
  const ScalarType type = input.scalar_type();
  check_floating(type);
  std::optional<ScalarType> common;
  for (const Tensor* parameter : parameters) {
    if (parameter == nullptr) continue;
    common_device({&input, parameter});
    const ScalarType its = parameter->scalar_type();
    TORCH_CHECK(its == type || its == widened(type), "a ", type, " input cannot have ", its,
                " parameters");
    TORCH_CHECK(its == common.value_or(its), "the parameters mix ", common.value_or(its), " and ",
                its);
    common = its;
  }
  return common.value_or(type);
}

/// An optional tensor's elements, in order.
class Packed {
 public:
  explicit Packed(const Tensor* tensor)
      : tensor_(tensor != nullptr ? tensor->contiguous() : Tensor()) {}
  const void* data() const { return tensor_.defined() ? raw_data(tensor_) : nullptr; }

 private:
  Tensor tensor_;
};

void check_sizes(const Tensor* parameter, const char* name, IntArrayRef sizes) {
  TORCH_CHECK(parameter == nullptr || parameter->sizes() == sizes, name, " has sizes ",
              parameter->sizes(), ", but must have ", sizes);
}

Tensor normalize_last_dims(NormalizeOp op, const Tensor& self, IntArrayRef shape,
                           const Tensor* weight, const Tensor* bias, double epsilon) {
  const int64_t first = self.dim() - std::ssize(shape);
  TORCH_CHECK(!shape.empty() && first >= 0 && self.sizes().slice(first) == shape,
              "normalized_shape ", shape, " must be one or more last sizes of the input's ",
              self.sizes());
  check_sizes(weight, "weight", shape);
  check_sizes(bias, "bias", shape);
  const ScalarType type = self.scalar_type();
  const ScalarType parameters = parameter_type(self, {weight, bias});
  Tensor result = allocate(self.sizes(), type, self.device());
  if (result.numel() == 0) return result;
  const math::Lines around = lines_of(self.sizes(), first);
  execute(self.device(), NormalizeProblem{op,
                                          type,
                                          type,
                                          parameters,
                                          Packed(&self).data(),
                                          raw_data(result),
                                          {around.outer, around.length * around.inner, 1},
                                          Packed(weight).data(),
                                          Packed(bias).data(),
                                          epsilon});
  return result;
}

/// `self`, dense in the memory format that the result is to have.
Tensor dense_by_channel(const Tensor& self) {
  TORCH_CHECK_INDEX(self.dim() >= 2,
                    "the input needs a batch and a channel dimension, but has sizes ",
                    self.sizes());
  const bool channels_last = self.is_contiguous(MemoryFormat::ChannelsLast) ||
                             self.is_contiguous(MemoryFormat::ChannelsLast3d);
  return channels_last ? self : self.contiguous(self.suggest_memory_format());
}

struct Statistics : SpreadAndMean {
  int64_t image_stride = 0;
  int64_t group_size = 1;
};

Tensor standardize(const Tensor& input, const Statistics& statistics, const Tensor* weight,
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

void update_running(const Tensor& running, const Tensor& batch, double momentum) {
  const Tensor old = running.to(batch.scalar_type());
  running.copy_(batch.view(running.sizes()).mul(momentum).add_(old, 1 - momentum));
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return softmax_of(NormalizeOp::Softmax, self, dim, dtype);
}

Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return softmax_of(NormalizeOp::LogSoftmax, self, dim, dtype);
}

Tensor layer_norm(const Tensor& input, IntArrayRef normalized_shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps, bool /*cudnn_enable*/) {
  return normalize_last_dims(NormalizeOp::LayerNorm, input, normalized_shape, given(weight),
                             given(bias), eps);
}

Tensor rms_norm(const Tensor& input, IntArrayRef normalized_shape, const OptionalTensor& weight,
                std::optional<double> eps) {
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
  return normalize_last_dims(NormalizeOp::RmsNorm, input, normalized_shape, scale, nullptr,
                             eps.value_or(machine_epsilon))
      .contiguous(input.suggest_memory_format());
}

Tensor batch_norm(const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                  const OptionalTensor& running_mean, const OptionalTensor& running_var,
                  bool training, double momentum, double eps, bool /*cudnn_enabled*/) {
  if (input.numel() == 0) return input.clone();
  const Tensor dense = dense_by_channel(input);
  const Tensor* const means = given(running_mean);
  const Tensor* const variances = given(running_var);
  const auto parameters = {given(weight), given(bias), means, variances};
  const ScalarType type = parameter_type(input, parameters);
  for (const Tensor* parameter : parameters) {
    TORCH_CHECK(parameter == nullptr || parameter->numel() == input.size(1), "an input of sizes ",
                input.sizes(), " has ", input.size(1), " channels, but a parameter has sizes ",
                parameter->sizes());
  }
  TORCH_CHECK_VALUE((means == nullptr) == (variances == nullptr),
                    "running_mean and running_var must be given together");
  if (!training) {
    TORCH_CHECK(means != nullptr, "running_mean and running_var are needed unless training");
    return standardize(dense, {{*variances, *means}}, given(weight), given(bias), type, eps);
  }

  const SpreadAndMean batch = moments(dense, ~DimMask{0b10});
  Tensor result = standardize(dense, {batch}, given(weight), given(bias), type, eps);
  if (means != nullptr) {
    const int64_t count = input.numel() / input.size(1);
    const Tensor variance = batch.spread_is_deviation ? batch.spread.square() : batch.spread;
    update_running(*means, batch.mean, momentum);
    update_running(*variances,
                   variance.mul(static_cast<double>(count) / static_cast<double>(count - 1)),
                   momentum);
  }
  return result;
}

Tensor group_norm(const Tensor& input, int64_t num_groups, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps, bool /*cudnn_enabled*/) {
  const Tensor dense = dense_by_channel(input);
  const auto [images, channels, pixels] = lines_of(input.sizes(), 1);
  TORCH_CHECK(num_groups > 0 && channels % num_groups == 0, "cannot split the ", channels,
              " channels of an input of sizes ", input.sizes(), " into ", num_groups, " groups");
  check_sizes(given(weight), "weight", channels);
  check_sizes(given(bias), "bias", channels);
  const ScalarType type = parameter_type(input, {given(weight), given(bias)});
  const int64_t group_size = channels / num_groups;
  const SpreadAndMean groups =
      moments(dense.view({images, num_groups, group_size, pixels}), 0b1100);
  return standardize(dense, {groups, num_groups, group_size}, given(weight), given(bias), type,
                     eps);
}

}  // namespace at::inline sconce::native
