#include <ATen/native/matmul/Contraction.h>

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/matmul/Product.h>

namespace at::inline sconce::native {
namespace {

/// Each group of dimensions becomes one. Those in no group have size one.
Tensor grouped(const Tensor& tensor, std::initializer_list<IntArrayRef> groups) {
  DimVector sizes;
  DimVector strides;
  DimVector merged;
  for (const IntArrayRef group : groups) {
    merged.push_back(1);
    for (const int64_t dim : group) {
      sizes.push_back(tensor.size(dim));
      strides.push_back(tensor.stride(dim));
      merged.back() *= sizes.back();
    }
  }
  return tensor.as_strided(sizes, strides).reshape(merged);
}

/// A factor that is constant along a summed dimension multiplies the other's sum.
void sum_where_other_is_constant(Tensor& a, Tensor& b, int64_t a_dim, int64_t b_dim) {
  if (a.size(a_dim) == b.size(b_dim)) return;
  if (b.size(b_dim) == 1) {
    a = a.sum(a_dim, true, a.scalar_type());
  } else {
    TORCH_CHECK(a.size(a_dim) == 1, "cannot contract dimension ", a_dim, " of size ", a.size(a_dim),
                " with dimension ", b_dim, " of size ", b.size(b_dim));
    b = b.sum(b_dim, true, b.scalar_type());
  }
}

}  // namespace

Tensor contract(const Tensor& a, const Tensor& b, DimMask summed) {
  if (summed == 0) return a.mul(b);
  DimVector batch;
  DimVector rows;
  DimVector columns;
  DimVector inner;
  DimVector sizes(a.dim(), 1);
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    if (has_dim(summed, dim)) {
      inner.push_back(dim);
    } else if (a.size(dim) != 1 || b.size(dim) != 1) {
      (a.size(dim) == 1 ? columns : b.size(dim) == 1 ? rows : batch).push_back(dim);
      sizes[dim] = (a.size(dim) == 1 ? b : a).size(dim);
    }
  }
  // The transposed product leaves the dimensions in their order in memory.
  if (!rows.empty() && !columns.empty() && columns.back() < rows.front())
    return contract(b, a, summed);
  const Tensor product =
      at::bmm(grouped(a, {batch, rows, inner}), grouped(b, {batch, inner, columns}));
  DimVector strides(a.dim(), 1);
  int64_t stride = 1;
  for (const DimVector* group : {&columns, &rows, &batch}) {
    for (int64_t i = std::ssize(*group) - 1; i >= 0; --i) {
      strides[(*group)[i]] = stride;
      stride *= sizes[(*group)[i]];
    }
  }
  return product.as_strided(sizes, strides);
}

Tensor tensordot(const Tensor& self, const Tensor& other, IntArrayRef dims_self,
                 IntArrayRef dims_other) {
  TORCH_CHECK(dims_self.size() == dims_other.size(), "cannot contract the dimensions ", dims_self,
              " with ", dims_other, ", which are not as many");
  check_factors(self, {&other});
  Tensor left = self;
  Tensor right = other;
  for (size_t i = 0; i < dims_self.size(); ++i) {
    sum_where_other_is_constant(left, right, dims_self[i], dims_other[i]);
  }
  DimVector sizes;
  const auto keep_all_but = [&](IntArrayRef contracted, const Tensor& tensor) {
    const DimMask summed = dimension_mask(contracted, tensor.dim());
    DimVector kept;
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      if (has_dim(summed, dim)) continue;
      kept.push_back(dim);
      sizes.push_back(tensor.size(dim));
    }
    return kept;
  };
  const DimVector rows = keep_all_but(dims_self, left);
  const DimVector columns = keep_all_but(dims_other, right);
  return at::mm(grouped(left, {rows, dims_self}), grouped(right, {dims_other, columns}))
      .view(sizes);
}

}  // namespace at::inline sconce::native
