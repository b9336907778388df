// Ops that make a tensor view other memory.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/tensor/Sizes.h>

namespace at::inline sconce::native {
namespace {

void check_same_dtype(const Tensor& self, const Tensor& source) {
  TORCH_CHECK(self.scalar_type() == source.scalar_type(), "a tensor of ", self.scalar_type(),
              " cannot be set to one of ", source.scalar_type());
}

}  // namespace

Tensor& set_(Tensor& self, const Tensor& source) {
  check_same_dtype(self, source);
  common_device({&self, &source});
  self.unsafeGetTensorImpl()->set_view_of(*source.unsafeGetTensorImpl());
  return self;
}

Tensor& set_(Tensor& self) {
  return native::set_(self, allocate(0, self.scalar_type(), self.device()));
}

Tensor& set_(Tensor& self, Storage source, int64_t storage_offset, IntArrayRef size,
             IntArrayRef stride) {
  TORCH_CHECK(source, "the storage is undefined");
  const Tensor view(
      make_intrusive<TensorImpl>(std::move(source), self.scalar_type(), 0, 1, storage_offset));
  common_device({&self, &view});
  resize(view, size, stride.empty() ? c10::detail::strides_for(size) : DimVector(stride));
  return native::set_(self, view);
}

Tensor& set_(Tensor& self, Storage source) {
  const auto length = static_cast<int64_t>(source ? source.nbytes() / self.itemsize() : 0);
  return native::set_(self, std::move(source), 0, length, {});
}

Tensor& set_(Tensor& self, const Tensor& source, int64_t storage_offset, IntArrayRef size,
             IntArrayRef stride) {
  check_same_dtype(self, source);
  TORCH_CHECK(source.is_contiguous(), "the source must be contiguous, but has sizes ",
              source.sizes(), " and strides ", source.strides());
  return native::set_(self, source.storage(), checked_sum(source.storage_offset(), storage_offset),
                      size, stride);
}

}  // namespace at::inline sconce::native
