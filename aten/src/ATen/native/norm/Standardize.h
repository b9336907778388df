#pragma once

// The norms that take their statistics from an earlier pass, or from their caller.

#include <ATen/native/norm/NormOperands.h>
#include <ATen/native/reduce/Moments.h>

namespace at::inline sconce::native {

void check_has_channels(const Tensor& self);

/// `self`, dense in the memory format that the result is to have.
Tensor dense_by_channel(const Tensor& self);

struct ChannelStatistics : SpreadAndMean {
  int64_t image_stride = 0;
  int64_t group_size = 1;
};

SpreadAndMean group_moments(const Tensor& dense, const math::ChannelGroups& groups);

/// `input` is as dense_by_channel() gives it.
Tensor standardize(const Tensor& input, const ChannelStatistics& statistics, const Tensor* weight,
                   const Tensor* bias, ScalarType parameters, double epsilon);

SavedStatistics saved_from(const SpreadAndMean& moments, double epsilon, ScalarType type);

/// The parameters of a batch or instance norm, checked against its input. Any may be null.
struct BatchNormParameters {
  BatchNormParameters(const Tensor& input, const std::optional<Tensor>& weight,
                      const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                      const std::optional<Tensor>& running_var);

  Tensor standardize_by_running(const Tensor& dense, double epsilon) const;

  /// `seen` has one or more rows of channels, each number taken from `count` elements.
  void update_running(const SpreadAndMean& seen, int64_t count, double momentum) const;

  const Tensor* weights;
  const Tensor* biases;
  const Tensor* means;
  const Tensor* variances;
  ScalarType type;
};

}  // namespace at::inline sconce::native
