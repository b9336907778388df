// Activations whose operands are views along one dimension, which keeps them out of at::fuse.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/elementwise/Elementwise.h>

namespace at::inline sconce::native {
namespace {

Tensor gate_halves(Destination to, const Tensor& self, int64_t dim) {
  TORCH_CHECK(self.dim() > 0, "a tensor of no dimensions cannot be halved");
  dim = maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK(self.sizes()[dim] % 2 == 0, "dimension ", dim, " of sizes ", self.sizes(),
              " is odd, and cannot be halved");
  const int64_t half = self.sizes()[dim] / 2;
  const Tensor values = native::narrow(self, dim, 0, half);
  const Tensor gates = native::narrow(self, dim, half, half);
  return elementwise(FunctorId::Glu, to, {values, gates});
}

}  // namespace

Tensor glu(const Tensor& self, int64_t dim) { return gate_halves({}, self, dim); }

Tensor& glu_out(const Tensor& self, int64_t dim, Tensor& out) {
  gate_halves(into(out), self, dim);
  return out;
}

Tensor prelu(const Tensor& self, const Tensor& weight) {
  common_device({&self, &weight});
  TORCH_CHECK(weight.scalar_type() == self.scalar_type(), "the weight is ", weight.scalar_type(),
              ", but the input is ", self.scalar_type());
  const int64_t channels = self.dim() > 1 ? self.sizes()[1] : 1;
  TORCH_CHECK(weight.dim() <= 1 && (weight.numel() == 1 || weight.numel() == channels),
              "a weight of sizes ", weight.sizes(),
              " is neither one slope nor one for each of the ", channels, " channels of ",
              self.sizes());
  DimVector strides(self.sizes().size(), 0);
  if (weight.numel() > 1) strides[1] = weight.strides()[0];
  const Tensor slopes = make_view(weight, self.sizes(), strides, weight.storage_offset());
  return elementwise(FunctorId::LeakyRelu, {}, {self, slopes});
}

}  // namespace at::inline sconce::native
