#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>

#include <cmath>

namespace at::inline sconce::native {

Tensor histc(const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max) {
  TORCH_CHECK(bins > 0 && bins < INT32_MAX, "there cannot be ", bins, " bins");
  TORCH_CHECK_NOT_IMPLEMENTED(self.scalar_type() != kBool, "counts numbers, not Bool");
  const double from = min.toDouble();
  const double to = max.toDouble();
  TORCH_CHECK(from == to || (from < to && std::isfinite(to - from)),
              "cannot divide the range from ", from, " to ", to);
  if (self.numel() == 0) return self.new_zeros({bins});
  const Tensor values =
      self.reshape({-1}).to(self.is_floating_point() ? toOpMathType(self.scalar_type()) : kDouble);
  const auto [low, high] = [&] {
    if (from != to) return std::pair(values.new_full({}, from), values.new_full({}, to));
    const auto [least, most] = values.aminmax();
    at::_assert_async(least.isfinite().logical_and(most.isfinite()),
                      "the range of the values is not finite");
    const Tensor margin = least.eq(most).to(values.scalar_type());
    return std::pair(least.sub(margin), most.add(margin));
  }();
  // What lies outside goes into one more bin.
  const Tensor outside = values.ge(low).logical_and_(values.le(high)).logical_not_();
  const Tensor places =
      values.sub(low).mul_(bins).div_(high.sub(low)).nan_to_num_(0, 0, 0).masked_fill_(outside, 0);
  const Tensor chosen = places.to(kLong).clamp_max_(bins - 1).masked_fill_(outside, bins);
  const Tensor counts = chosen.new_zeros({bins + 1}).scatter_(0, chosen, 1, "add");
  return counts.slice(0, 0, bins).to(self.scalar_type());
}

}  // namespace at::inline sconce::native
