// Ops whose result is a value on the host.
#include <ATen/NativeFunctions.h>
#include <ATen/math/Cast.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {

Scalar item(const Tensor& self) {
  TORCH_CHECK(self.numel() == 1, "a tensor of sizes ", self.sizes(), " is not one number");
  const Tensor host = self.cpu();
  c10::detail::throw_if_failed(*host.unsafeGetTensorImpl());
  return c10::detail::visit_any_dtype(host.scalar_type(), [&]<class T>() {
    return Scalar(static_cast<T>(*static_cast<const math::stored_t<T>*>(raw_data(host))));
  });
}

Scalar _local_scalar_dense(const Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "a tensor of sizes ", self.sizes(), " has no first element");
  return native::item(make_view(self, {}, {}, self.storage_offset()));
}

bool is_nonzero(const Tensor& self) { return native::item(self).toDouble() != 0; }

bool equal(const Tensor& self, const Tensor& other) {
  common_device({&self, &other});
  return self.sizes() == other.sizes() && self.eq(other).all().item<bool>();
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  return self.isclose(other, rtol, atol, equal_nan).all().item<bool>();
}

}  // namespace at::inline sconce::native
