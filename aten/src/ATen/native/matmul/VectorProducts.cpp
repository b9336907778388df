#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/matmul/Product.h>
#include <ATen/native/tensor/Sizes.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

Tensor outer_column(const Tensor& self, const Tensor& other) {
  TORCH_CHECK(self.dim() == 1 && other.dim() == 1, "expected two 1-D tensors, but got ",
              self.sizes(), " and ", other.sizes());
  return self.unsqueeze(1);
}

}  // namespace

Tensor outer(const Tensor& self, const Tensor& vec2) { return outer_column(self, vec2).mul(vec2); }

Tensor& outer_out(const Tensor& self, const Tensor& vec2, Tensor& out) {
  return at::mul_out(out, outer_column(self, vec2), vec2);
}

Tensor linalg_cross(const Tensor& self, const Tensor& other, int64_t dim) {
  TORCH_CHECK(self.dim() == other.dim(), "the operands must have as many dimensions, but got ",
              self.sizes(), " and ", other.sizes());
  TORCH_CHECK(self.size(dim) == 3 && other.size(dim) == 3, "dimension ", dim,
              " must have size 3 in both ", self.sizes(), " and ", other.sizes());
  check_factors(self, {&other});
  const ScalarType type = self.scalar_type();
  // In (y, z, x, y), each rotation of the components is a view.
  const auto wrapped = [&](const Tensor& vectors) {
    const Tensor wide = vectors.to(toOpMathType(type));
    return at::cat({wide.narrow(dim, 1, 2), wide.narrow(dim, 0, 2)}, dim);
  };
  const Tensor a = wrapped(self);
  const Tensor b = wrapped(other);
  const auto product = [&](int64_t from_a, int64_t from_b) {
    return a.narrow(dim, from_a, 3).mul(b.narrow(dim, from_b, 3));
  };
  return product(0, 1).sub_(product(1, 0)).to(type).contiguous();
}

Tensor cross(const Tensor& self, const Tensor& other, std::optional<int64_t> dim) {
  const IntArrayRef sizes = self.sizes();
  const int64_t first_of_three = std::ranges::find(sizes, 3) - sizes.begin();
  TORCH_CHECK(dim.has_value() || first_of_three < self.dim(), "no dimension of ", sizes,
              " has size 3");
  return native::linalg_cross(self, other, dim.value_or(first_of_three));
}

Tensor vdot(const Tensor& self, const Tensor& other) { return self.dot(other); }

Tensor linalg_vecdot(const Tensor& x, const Tensor& y, int64_t dim) {
  check_floating(x.scalar_type());
  check_factors(x, {&y});
  const ScalarType wide = toOpMathType(x.scalar_type());
  return x.to(wide).mul(y.to(wide)).sum(dim).to(x.scalar_type());
}

Tensor inner(const Tensor& self, const Tensor& other) {
  if (self.dim() == 0 || other.dim() == 0) return self.mul(other);
  TORCH_CHECK(self.size(-1) == other.size(-1), "the last dimensions of ", self.sizes(), " and ",
              other.sizes(), " differ");
  return native::tensordot(self, other, -1, -1);
}

Tensor kron(const Tensor& self, const Tensor& other) {
  // Each dimension becomes two: which block, and where in it.
  DimVector blocks;
  DimVector places;
  DimVector sizes;
  for (int64_t dim = -std::max(self.dim(), other.dim()); dim < 0; ++dim) {
    const int64_t count = -dim <= self.dim() ? self.size(dim) : 1;
    const int64_t size = -dim <= other.dim() ? other.size(dim) : 1;
    blocks.push_back(count);
    blocks.push_back(1);
    places.push_back(1);
    places.push_back(size);
    sizes.push_back(checked_product(count, size));
  }
  return self.view(blocks).mul(other.view(places)).contiguous().view(sizes);
}

}  // namespace at::inline sconce::native
