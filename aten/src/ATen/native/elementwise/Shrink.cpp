#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {

Tensor hardshrink(const Tensor& self, const Scalar& lambd) {
  check_floating(self.scalar_type());
  return at::where(self.abs().le(lambd), 0, self);
}

Tensor softshrink(const Tensor& self, const Scalar& lambd) {
  check_floating(self.scalar_type());
  const double limit = lambd.toDouble();
  TORCH_CHECK(limit >= 0, "lambd cannot be ", limit);
  return self.sub(self.clamp(-limit, limit));
}

}  // namespace at::inline sconce::native
