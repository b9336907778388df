#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/random/Sampling.h>

#include <cmath>

namespace at::inline sconce::native {
namespace {

enum class Dropped : uint8_t { Elements, Channels };

// A dropped value is 0 or, after a SELU, that function's lowest.
enum class DroppedTo : uint8_t { Zero, SeluFloor };

Tensor with_dropped(const Tensor& input, double p, bool train, Dropped what, DroppedTo to) {
  check_probability(p);
  if (!train || p == 0 || input.numel() == 0) return input;
  check_floating(input.scalar_type());
  if (p == 1) return input.mul(0);
  DimVector sizes(input.sizes());
  if (what == Dropped::Channels) {
    TORCH_CHECK(input.dim() >= 2, "sizes ", input.sizes(), " have no channels");
    std::fill(sizes.begin() + 2, sizes.end(), 1);
  }
  const Tensor kept = allocate(sizes, kBool, input.device()).bernoulli_(1 - p);
  if (to == DroppedTo::Zero) return input.mul(kept).div_(1 - p);
  // The shift and the scale keep a mean of 0 and a variance of 1.
  constexpr double kFloor = -1.7580993408473766;
  const double deviation = std::sqrt((1 - p) * (1 + p * kFloor * kFloor));
  return input.masked_fill(kept.logical_not(), kFloor).sub_(p * kFloor).div_(deviation);
}

}  // namespace

std::tuple<Tensor, Tensor> native_dropout(const Tensor& input, double p,
                                          std::optional<bool> train) {
  const Tensor kept = allocate(input.sizes(), strides_like(input), kBool, input.device());
  if (!train.value_or(true)) return {input.clone(), kept.fill_(true)};
  check_floating(input.scalar_type());
  check_probability(p);
  kept.bernoulli_(1 - p);
  return {input.mul(kept).mul_(p < 1 ? 1 / (1 - p) : 0), kept};
}

Tensor dropout(const Tensor& input, double p, bool train) {
  check_probability(p);
  return train && p > 0 ? std::get<0>(native::native_dropout(input, p, true)) : input;
}

Tensor& dropout_(Tensor& self, double p, bool train) {
  return self.copy_(native::dropout(self, p, train));
}

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  return with_dropped(input, p, train, Dropped::Elements, DroppedTo::SeluFloor);
}

Tensor& alpha_dropout_(Tensor& self, double p, bool train) {
  return self.copy_(native::alpha_dropout(self, p, train));
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  return with_dropped(input, p, train, Dropped::Channels, DroppedTo::Zero);
}

Tensor& feature_dropout_(Tensor& self, double p, bool train) {
  return self.copy_(native::feature_dropout(self, p, train));
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  return with_dropped(input, p, train, Dropped::Channels, DroppedTo::SeluFloor);
}

Tensor& feature_alpha_dropout_(Tensor& self, double p, bool train) {
  return self.copy_(native::feature_alpha_dropout(self, p, train));
}

}  // namespace at::inline sconce::native
