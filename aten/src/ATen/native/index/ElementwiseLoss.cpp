#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/elementwise/Operand.h>
#include <ATen/native/index/Loss.h>

namespace at::inline sconce::native {
namespace {

// `losses_of` is given both operands in full precision.
template <class Losses>
Tensor reduced_losses(const Tensor& self, const Tensor& target, int64_t reduction,
                      const Losses& losses_of) {
  check_loss_reduction(reduction);
  const ScalarType dtype = promoted_type({self, target});
  check_floating(dtype);
  const ScalarType wide = toOpMathType(dtype);
  const Tensor losses = losses_of(self.to(wide), target.to(wide));
  if (reduction == Reduction::None) return losses.to(dtype);
  return (reduction == Reduction::Mean ? losses.mean() : losses.sum()).to(dtype);
}

}  // namespace

Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  return reduced_losses(self, target, reduction,
                        [](const Tensor& x, const Tensor& y) { return x.sub(y).square(); });
}

Tensor smooth_l1_loss(const Tensor& self, const Tensor& target, int64_t reduction, double beta) {
  TORCH_CHECK(beta >= 0, "beta cannot be ", beta);
  return reduced_losses(self, target, reduction, [&](const Tensor& x, const Tensor& y) {
    Tensor gap = x.sub(y).abs_();
    if (beta == 0) return gap;
    return at::where(gap.lt(beta), gap.square().div_(2 * beta), gap.sub(beta / 2));
  });
}

Tensor l1_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  if (isFloatingType(promoted_type({self, target})) || reduction == Reduction::Mean)
    return native::smooth_l1_loss(self, target, reduction, 0);
  check_loss_reduction(reduction);
  const Tensor gaps = self.sub(target).abs_();
  return reduction == Reduction::None ? gaps : gaps.sum();
}

Tensor binary_cross_entropy_with_logits(const Tensor& self, const Tensor& target,
                                        const std::optional<Tensor>& weight,
                                        const std::optional<Tensor>& pos_weight,
                                        int64_t reduction) {
  return reduced_losses(self, target, reduction, [&](const Tensor& x, const Tensor& y) {
    Tensor hits = at::log_sigmoid(x);
    if (const Tensor* scale = given(pos_weight))
      hits.mul_(scale->to(y.scalar_type()).sub(1).mul(y).add_(1));
    Tensor losses = at::rsub(y, 1).mul(x).sub_(hits);
    if (const Tensor* scale = given(weight)) losses.mul_(*scale);
    return losses;
  });
}

}  // namespace at::inline sconce::native
