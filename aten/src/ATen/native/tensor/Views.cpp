// Views that reorder or repeat dimensions.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Geometry.h>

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

Tensor broadcast_to(const Tensor& self, IntArrayRef size) {
  return native::expand(self, size, false);
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  DimVector sizes;
  for (const Tensor& tensor : tensors) sizes = broadcast_sizes(sizes, tensor.sizes());
  std::vector<Tensor> expanded = tensors.vec();
  for (Tensor& tensor : expanded) tensor = native::broadcast_to(tensor, sizes);
  return expanded;
}

std::vector<Tensor> meshgrid(TensorList tensors) { return native::meshgrid(tensors, "ij"); }

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  TORCH_CHECK(!tensors.empty(), "there are no tensors to make a grid of");
  TORCH_CHECK(indexing == "ij" || indexing == "xy", "the indexing must be ij or xy, not ",
              indexing);
  const bool swaps = indexing == "xy" && tensors.size() > 1;
  const auto axis_of = [&](size_t i) { return swaps && i < 2 ? 1 - i : i; };
  DimVector sizes(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    common_device({&tensors[0], &tensors[i]});
    TORCH_CHECK(tensors[i].dim() <= 1 && tensors[i].scalar_type() == tensors[0].scalar_type(),
                "expected vectors of ", tensors[0].scalar_type(), ", but tensor ", i, " is ",
                tensors[i].scalar_type(), tensors[i].sizes());
    sizes[axis_of(i)] = tensors[i].numel();
  }
  std::vector<Tensor> grids(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    DimVector line(sizes.size(), 1);
    line[axis_of(i)] = tensors[i].numel();
    grids[i] = native::broadcast_to(native::view(tensors[i], line), sizes);
  }
  return grids;
}

Tensor unfold(const Tensor& self, int64_t dimension, int64_t size, int64_t step) {
  const int64_t dim = maybe_wrap_dim(dimension, self.dim());
  const int64_t length = self.dim() == 0 ? 1 : self.sizes()[dim];
  TORCH_CHECK(size >= 0 && size <= length, "dimension ", dim, " of sizes ", self.sizes(),
              " has no window of ", size);
  TORCH_CHECK(step > 0, "the step must be positive, not ", step);
  DimVector sizes(self.sizes());
  DimVector strides(self.strides());
  sizes.push_back(size);
  strides.push_back(self.dim() == 0 ? 1 : self.strides()[dim]);
  if (self.dim() > 0) {
    sizes[dim] = (length - size) / step + 1;
    // A huge step leaves one window, whose stride does not matter.
    if (__builtin_mul_overflow(strides[dim], step, &strides[dim])) strides[dim] = 1;
  }
  return make_view(self, sizes, strides, self.storage_offset());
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

Tensor movedim(const Tensor& self, int64_t source, int64_t destination) {
  return native::movedim(self, IntArrayRef(source), IntArrayRef(destination));
}

Tensor movedim(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  TORCH_CHECK(source.size() == destination.size(), "dimensions ", source, " cannot move to ",
              destination);
  const uint64_t moved = dimension_mask(source, self.dim());
  const uint64_t taken = dimension_mask(destination, self.dim());
  if (self.dim() == 0) return native::alias(self);
  DimVector order(self.dim());
  for (size_t i = 0; i < source.size(); ++i)
    order[maybe_wrap_dim(destination[i], self.dim())] = source[i];
  for (int64_t place = 0, next = 0; place < self.dim(); ++place) {
    if ((taken >> place & 1) != 0) continue;
    while ((moved >> next & 1) != 0) ++next;
    order[place] = next++;
  }
  return native::permute(self, order);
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

Tensor swapaxes(const Tensor& self, int64_t axis0, int64_t axis1) {
  return native::transpose(self, axis0, axis1);
}

Tensor mT(const Tensor& self) {
  TORCH_CHECK(self.dim() != 1, "expected matrices, but the sizes are ", self.sizes());
  return self.dim() == 0 ? native::alias(self) : native::transpose(self, -2, -1);
}

Tensor numpy_T(const Tensor& self) {
  DimVector order;
  for (int64_t dim = self.dim(); dim-- > 0;) order.push_back(dim);
  return native::permute(self, order);
}

// No dtype is complex, and no view negates.
Tensor mH(const Tensor& self) { return native::mT(self); }
Tensor adjoint(const Tensor& self) { return native::mT(self); }
Tensor resolve_conj(const Tensor& self) { return self; }
Tensor resolve_neg(const Tensor& self) { return self; }

Tensor matrix_H(const Tensor& self) {
  TORCH_CHECK(self.dim() <= 2, "expected one matrix, but the sizes are ", self.sizes());
  return native::mT(self);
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
