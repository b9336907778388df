// Ops that copy elements to new places.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/elementwise/Elementwise.h>
#include <ATen/native/tensor/Sizes.h>

namespace at::inline sconce::native {
namespace {

Tensor& keep_triangle(FunctorId functor, const Tensor& self, int64_t diagonal, Tensor& result) {
  check_has_rows_and_columns(self);
  const ScalarType dtype = self.scalar_type();
  elementwise(Computation{functor, dtype, compute_type(dtype), dtype}, in_place(result),
              {self, position(self.dim() - 2), position(self.dim() - 1), Scalar(diagonal)});
  return result;
}

Tensor triangle(FunctorId functor, const Tensor& self, int64_t diagonal) {
  Tensor result = allocate(self.sizes(), self.scalar_type(), self.device());
  return keep_triangle(functor, self, diagonal, result);
}

Tensor rolled_along(const Tensor& self, int64_t shift, int64_t dim) {
  const int64_t size = self.size(dim);
  const int64_t split = (size - shift % size) % size;
  return native::cat(
      {native::narrow(self, dim, split, size - split), native::narrow(self, dim, 0, split)}, dim);
}

}  // namespace

Tensor repeat(const Tensor& self, IntArrayRef repeats) {
  TORCH_CHECK(repeats.size() >= self.sizes().size(), "sizes ", self.sizes(),
              " need more repeats than ", repeats);
  DimVector pairs;
  DimVector strides;
  DimVector sizes;
  for (auto dim = self.dim() - static_cast<int64_t>(repeats.size());
       const int64_t count : repeats) {
    const int64_t size = dim >= 0 ? self.sizes()[dim] : 1;
    TORCH_CHECK(count >= 0 && !__builtin_mul_overflow(count, size, &sizes.emplace_back()), "sizes ",
                self.sizes(), " cannot be repeated ", repeats, " times");
    pairs.push_back(count);
    strides.push_back(0);
    pairs.push_back(size);
    strides.push_back(dim >= 0 ? self.strides()[dim] : 0);
    ++dim;
  }
  return make_view(self, pairs, strides, self.storage_offset())
      .clone(MemoryFormat::Contiguous)
      .view(sizes);
}

Tensor tile(const Tensor& self, IntArrayRef dims) {
  DimVector repeats(std::max(dims.size(), self.sizes().size()) - dims.size(), 1);
  repeats.append(dims.begin(), dims.end());
  return native::repeat(self, repeats);
}

Tensor roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  TORCH_CHECK(shifts.size() == std::max<size_t>(dims.size(), 1), "shifts ", shifts,
              " do not match dimensions ", dims);
  if (self.numel() == 0) return self.clone();
  if (dims.empty()) return rolled_along(native::reshape(self, -1), shifts[0], 0).view(self.sizes());
  Tensor result = self;
  for (size_t i = 0; i < dims.size(); ++i) result = rolled_along(result, shifts[i], dims[i]);
  return result;
}

Tensor flip(const Tensor& self, IntArrayRef dims) {
  return convert(reversed(self, dimension_mask(dims, self.dim())), self.scalar_type());
}

Tensor rot90(const Tensor& self, int64_t k, IntArrayRef dims) {
  TORCH_CHECK(dims.size() == 2 && self.dim() >= 2, "sizes ", self.sizes(), " have no plane ", dims);
  dimension_mask(dims, self.dim());
  const int64_t turns = k & 3;
  if (turns == 0) return self.clone(MemoryFormat::Contiguous);
  if (turns == 2) return self.flip(dims);
  return self.flip(dims[turns == 1 ? 1 : 0]).transpose_(dims[0], dims[1]);
}

Tensor tril(const Tensor& self, int64_t diagonal) {
  return triangle(FunctorId::Tril, self, diagonal);
}

Tensor triu(const Tensor& self, int64_t diagonal) {
  return triangle(FunctorId::Triu, self, diagonal);
}

Tensor& tril_(Tensor& self, int64_t diagonal) {
  return keep_triangle(FunctorId::Tril, self, diagonal, self);
}

Tensor& triu_(Tensor& self, int64_t diagonal) {
  return keep_triangle(FunctorId::Triu, self, diagonal, self);
}

Tensor diag_embed(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  const int64_t rank = self.dim() + 1;
  const uint64_t both = dimension_mask({dim1, dim2}, rank);
  const int64_t side = checked_sum(self.size(-1), checked_product(offset, offset < 0 ? -1 : 1));
  DimVector sizes(rank);
  for (int64_t dim = 0, next = 0; dim < rank; ++dim)
    sizes[dim] = (both >> dim & 1) != 0 ? side : self.sizes()[next++];
  Tensor result = self.new_zeros(sizes);
  native::diagonal(result, offset, dim1, dim2).copy_(self);
  return result;
}

Tensor diag(const Tensor& self, int64_t diagonal) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2,
              "expected a vector or a matrix, but the sizes are ", self.sizes());
  if (self.dim() == 1) return native::diag_embed(self, diagonal, 0, 1);
  return native::diagonal(self, diagonal, 0, 1).clone(MemoryFormat::Contiguous);
}

Tensor& fill_diagonal_(Tensor& self, const Scalar& fill_value, bool wrap) {
  TORCH_CHECK(self.dim() == 2 ||
                  (self.dim() > 2 && std::ranges::count(self.sizes(), self.size(0)) == self.dim()),
              "expected a matrix or a cube, but the sizes are ", self.sizes());
  Tensor diagonal = self;
  while (diagonal.dim() > 1) diagonal = native::diagonal(diagonal, 0, 0, 1);
  diagonal.fill_(fill_value);
  // Down a tall matrix, the diagonal starts again after each gap of one row.
  const int64_t period = self.size(1) + 1;
  if (!wrap || self.size(0) <= period) return self;
  const int64_t whole = self.size(0) / period * period;
  self.narrow(0, 0, whole).unflatten(0, {-1, period}).diagonal(0, 1, 2).fill_(fill_value);
  self.slice(0, whole).diagonal().fill_(fill_value);
  return self;
}

Tensor diff(const Tensor& self, int64_t n, int64_t dim, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  check_has_dimensions(self);
  TORCH_CHECK(n >= 0, "the order cannot be negative, but is ", n);
  std::vector<Tensor> parts;
  for (const Tensor* part : {given(prepend), &self, given(append)}) {
    if (part == nullptr) continue;
    TORCH_CHECK(part->dim() == self.dim(), "sizes ", part->sizes(), " cannot extend ",
                self.sizes());
    parts.push_back(*part);
  }
  Tensor result = parts.size() > 1 ? native::cat(parts, dim) : self;
  if (n == 0) return self.clone();
  const int64_t length = result.size(dim);
  if (n >= length) return native::narrow(result, dim, 0, 0).clone();
  for (int64_t order = 1; order <= n; ++order) {
    const Tensor later = native::narrow(result, dim, 1, length - order);
    const Tensor earlier = native::narrow(result, dim, 0, length - order);
    result = result.scalar_type() == kBool ? later.logical_xor(earlier) : later.sub(earlier);
  }
  return result;
}

}  // namespace at::inline sconce::native
