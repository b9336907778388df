#include <ATen/native/index/Nonzero.h>

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>

namespace at::inline sconce::native {

Tensor nonzero(const Tensor& self) {
  TORCH_CHECK_NOT_IMPLEMENTED(!self.is_meta(),
                              "the result's size depends on data, which a Meta tensor lacks");
  const Device device = self.device();
  if (self.numel() == 0) return allocate({0, self.dim()}, kLong, device);
  const Tensor mask = (self.scalar_type() == kBool ? self : self.ne(0)).contiguous();

  NonzeroProblem problem{static_cast<const uint8_t*>(raw_data(mask)), mask.numel(), nullptr,
                         nullptr};
  const Tensor counts = allocate({problem.tiles()}, kLong, device);
  problem.counts = static_cast<int64_t*>(raw_data(counts));
  execute(device, problem);
  const Tensor running = counts.cumsum(0);
  const auto found = running.select(0, -1).item<int64_t>();
  c10::detail::throw_if_failed(*mask.unsafeGetTensorImpl());  // the host has seen a count

  // A column per dimension, each contiguous.
  Tensor out = allocate({found, self.dim()}, {1, std::max<int64_t>(found, 1)}, kLong, device);
  if (out.numel() == 0) return out;
  Tensor rest = out.select(1, 0);
  problem.counts = static_cast<int64_t*>(raw_data(running));
  problem.positions = static_cast<int64_t*>(raw_data(rest));
  execute(device, problem);
  for (int64_t dim = self.dim() - 1; dim > 0; --dim) {
    Tensor column = out.select(1, dim);
    column.copy_(rest.remainder(self.sizes()[dim]));
    rest.div_(self.sizes()[dim], "trunc");
  }
  return out;
}

Tensor argwhere(const Tensor& self) { return self.nonzero(); }

std::vector<Tensor> nonzero_numpy(const Tensor& self) {
  return (self.dim() == 0 ? self.unsqueeze(0) : self).nonzero().unbind(1);
}

std::vector<Tensor> where(const Tensor& condition) { return native::nonzero_numpy(condition); }

}  // namespace at::inline sconce::native
