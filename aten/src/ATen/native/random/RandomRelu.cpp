#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {
namespace {

/// The result and, in training, the slope that each element got.
std::pair<Tensor, Tensor> with_slopes(const Tensor& self, double least, double most, bool training,
                                      const std::optional<Generator>& generator) {
  check_floating(self.scalar_type());
  TORCH_CHECK(least <= most, "there are no slopes from ", least, " to ", most);
  if (!training) return {at::leaky_relu(self, (least + most) / 2), Tensor()};
  const Tensor slopes =
      at::empty_like(self).uniform_(least, most, generator).masked_fill_(self.gt(0), 1);
  return {self.mul(slopes), slopes};
}

}  // namespace

std::tuple<Tensor, Tensor> rrelu_with_noise_functional(const Tensor& self, const Tensor& noise,
                                                       const Scalar& lower, const Scalar& upper,
                                                       bool training,
                                                       const std::optional<Generator>& generator) {
  const auto [result, slopes] =
      with_slopes(self, lower.toDouble(), upper.toDouble(), training, generator);
  return {result, training ? slopes : noise.clone()};
}

Tensor rrelu(const Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
             const std::optional<Generator>& generator) {
  return with_slopes(self, lower.toDouble(), upper.toDouble(), training, generator).first;
}

Tensor& rrelu_(Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
               const std::optional<Generator>& generator) {
  return self.copy_(native::rrelu(self, lower, upper, training, generator));
}

}  // namespace at::inline sconce::native
