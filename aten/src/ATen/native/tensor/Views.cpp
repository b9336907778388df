// Views that reorder or repeat dimensions.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {
namespace {

Tensor& become(Tensor& self, const Tensor& view) {
  self.unsafeGetTensorImpl()->set_sizes_and_strides(view.sizes(), view.strides(),
                                                    view.storage_offset());
  return self;
}

}  // namespace

Tensor as_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                  std::optional<int64_t> storage_offset) {
  return make_view(self, size, stride, storage_offset.value_or(self.storage_offset()));
}

Tensor alias(const Tensor& self) {
  return native::as_strided(self, self.sizes(), self.strides(), {});
}

Tensor detach(const Tensor& self) { return native::alias(self); }

Tensor expand(const Tensor& self, IntArrayRef size, bool /*implicit*/) {
  TORCH_CHECK(size.size() >= self.sizes().size(), "sizes ", self.sizes(), " cannot be expanded to ",
              size);
  const size_t added = size.size() - self.sizes().size();
  DimVector sizes(size);
  DimVector strides(size.size());
  for (size_t dim = added; dim < size.size(); ++dim) {
    const int64_t old = self.sizes()[dim - added];
    if (sizes[dim] == -1) sizes[dim] = old;
    TORCH_CHECK(old == sizes[dim] || old == 1, "sizes ", self.sizes(), " cannot be expanded to ",
                size);
    if (old == sizes[dim]) strides[dim] = self.strides()[dim - added];
  }
  // A new dimension of size 1 gets the stride that unsqueeze would give it.
  for (size_t dim = self.dim() > 0 ? added : 0; dim-- > 0;) {
    if (sizes[dim] == 1 && __builtin_mul_overflow(sizes[dim + 1], strides[dim + 1], &strides[dim]))
      break;
  }
  return make_view(self, sizes, strides, self.storage_offset());
}

Tensor expand_as(const Tensor& self, const Tensor& other) {
  return native::expand(self, other.sizes(), false);
}

Tensor permute(const Tensor& self, IntArrayRef dims) {
  TORCH_CHECK(dims.size() == self.sizes().size(), dims, " is not an order of the dimensions of ",
              self.sizes());
  dimension_mask(dims, self.dim());
  DimVector sizes;
  DimVector strides;
  for (const int64_t dim : dims) {
    sizes.push_back(self.size(dim));
    strides.push_back(self.stride(dim));
  }
  return make_view(self, sizes, strides, self.storage_offset());
}

Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  dim0 = maybe_wrap_dim(dim0, self.dim());
  dim1 = maybe_wrap_dim(dim1, self.dim());
  DimVector sizes(self.sizes());
  DimVector strides(self.strides());
  if (dim0 != dim1) {
    std::swap(sizes[dim0], sizes[dim1]);
    std::swap(strides[dim0], strides[dim1]);
  }
  return make_view(self, sizes, strides, self.storage_offset());
}

Tensor t(const Tensor& self) {
  TORCH_CHECK(self.dim() <= 2, "expected at most 2 dimensions, but the sizes are ", self.sizes());
  return native::transpose(self, 0, -1);
}

Tensor diagonal(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const uint64_t both = dimension_mask({dim1, dim2}, self.dim());
  DimVector sizes;
  DimVector strides;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if ((both >> dim & 1) != 0) continue;
    sizes.push_back(self.size(dim));
    strides.push_back(self.stride(dim));
  }
  offset = std::clamp(offset, -self.size(dim1), self.size(dim2));
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  sizes.push_back(std::min(self.size(dim1) - row, self.size(dim2) - column));
  strides.push_back(self.stride(dim1) + self.stride(dim2));
  const int64_t skipped =
      sizes.back() > 0 ? row * self.stride(dim1) + column * self.stride(dim2) : 0;
  return make_view(self, sizes, strides, self.storage_offset() + skipped);
}

Tensor& squeeze_(Tensor& self) { return become(self, native::squeeze(self)); }
Tensor& squeeze_(Tensor& self, int64_t dim) { return become(self, native::squeeze(self, dim)); }
Tensor& unsqueeze_(Tensor& self, int64_t dim) { return become(self, native::unsqueeze(self, dim)); }
Tensor& t_(Tensor& self) { return become(self, native::t(self)); }
Tensor& transpose_(Tensor& self, int64_t dim0, int64_t dim1) {
  return become(self, native::transpose(self, dim0, dim1));
}

}  // namespace at::inline sconce::native
