#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/common/Options.h>
#include <ATen/native/random/Sampling.h>

#include <fmt/format.h>

#include <bit>

namespace at::inline sconce::native {
namespace {

std::string describe_bad_deviation(IntArrayRef values, IntArrayRef /*sizes*/) {
  return str("the standard deviation cannot be ", fmt::to_string(std::bit_cast<double>(values[1])),
             " (at position ", values[2], ')');
}

// Clamped from above, a deviation is good just where it is a probability.
void check_deviations(const Tensor& deviations) {
  check_floating(deviations.scalar_type());
  if (deviations.numel() == 0) return;
  const Tensor clamped = deviations.clamp_max(1).contiguous();
  execute(clamped.device(),
          ChancesProblem{math::Chances::Probabilities, clamped, describe_bad_deviation});
}

}  // namespace

Tensor normal(const Tensor& mean, const Tensor& std, const OptionalGenerator& generator) {
  check_deviations(std);
  Tensor drawn = mean.new_empty(broadcast_sizes(mean.sizes(), std.sizes()));
  return drawn.normal_(0, 1, generator).mul_(std).add_(mean);
}

Tensor normal(const Tensor& mean, double std, const OptionalGenerator& generator) {
  return mean.new_empty(mean.sizes()).normal_(0, std, generator).add_(mean);
}

Tensor normal(double mean, const Tensor& std, const OptionalGenerator& generator) {
  check_deviations(std);
  return std.new_empty(std.sizes()).normal_(0, 1, generator).mul_(std).add_(mean);
}

Tensor normal(double mean, double std, IntArrayRef size, const OptionalGenerator& generator,
              SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).normal_(mean, std, generator);
}

Tensor normal_functional(const Tensor& self, double mean, double std,
                         const OptionalGenerator& generator) {
  return at::empty_like(self).normal_(mean, std, generator);
}

}  // namespace at::inline sconce::native
