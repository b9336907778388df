// The functional forms of writes: a copy of a tensor, with all or a part of it replaced.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>

namespace at::inline sconce::native {
namespace {

Tensor blank_like(const Tensor& self) {
  return allocate(self.sizes(), strides_like(self), self.scalar_type(), self.device());
}

void replace(const Tensor& part, const Tensor& src) {
  TORCH_CHECK(part.sizes() == src.sizes(), "a source of sizes ", src.sizes(),
              " cannot replace a part of sizes ", part.sizes());
  part.copy_(src);
}

// A copy of the whole storage, so that offsets and strides keep their meaning.
Tensor clone_with_storage(const Tensor& self) {
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (self.sizes()[dim] > 1 && self.strides()[dim] == 0) return self.clone();
  }
  const auto count = static_cast<int64_t>(self.storage().nbytes() / self.itemsize());
  return make_view(make_view(self, count, 1, 0).clone(), self.sizes(), self.strides(),
                   self.storage_offset());
}

}  // namespace

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  return blank_like(self).copy_(src, non_blocking);
}

Tensor fill(const Tensor& self, const Scalar& value) { return blank_like(self).fill_(value); }
Tensor fill(const Tensor& self, const Tensor& value) { return blank_like(self).fill_(value); }

Tensor as_strided_scatter(const Tensor& self, const Tensor& src, IntArrayRef size,
                          IntArrayRef stride, std::optional<int64_t> storage_offset) {
  Tensor result = clone_with_storage(self);
  replace(native::as_strided(result, size, stride, storage_offset), src);
  return result;
}

Tensor select_scatter(const Tensor& self, const Tensor& src, int64_t dim, int64_t index) {
  Tensor result = self.clone();
  replace(native::select(result, dim, index), src);
  return result;
}

Tensor slice_scatter(const Tensor& self, const Tensor& src, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  Tensor result = self.clone();
  replace(native::slice(result, dim, start, end, step), src);
  return result;
}

Tensor diagonal_scatter(const Tensor& self, const Tensor& src, int64_t offset, int64_t dim1,
                        int64_t dim2) {
  Tensor result = self.clone();
  replace(native::diagonal(result, offset, dim1, dim2), src);
  return result;
}

}  // namespace at::inline sconce::native
