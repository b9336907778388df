// Ops that read through one index tensor.

#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

// Replaces dimension `dim` of `self` by the dimensions of `index`.
Tensor select_slices(const Tensor& self, int64_t dim, const Tensor& index, IntArrayRef result_sizes,
                     IndexUnit unit) {
  const Device device = common_device({&self, &index});
  check_index_dtype(index);
  Tensor out = allocate(result_sizes, self.scalar_type(), device);

  // With nothing to copy, the indices must still be in range.
  const bool only_check = out.numel() == 0;
  IndexProblem problem{.action = only_check ? IndexAction::Check : IndexAction::Gather,
                       .dtype = self.scalar_type(),
                       .loop = Geometry(only_check ? index.sizes() : result_sizes, 3),
                       .indexed = raw_data(self),
                       .direct = raw_data(out),
                       .unit = unit,
                       .row_dim = only_check ? 0 : static_cast<size_t>(dim)};
  problem.indices.push_back({&index, dim, size_or_one(self, dim), stride_or_zero(self, dim)});
  Geometry& loop = problem.loop;
  if (only_check) {
    loop.set_strides(IndexProblem::kFirstIndex, index.sizes(), index.strides());
  } else {
    loop.set_strides(IndexProblem::kDirect, out.sizes(), out.strides());
    const int64_t picked_dims = out.dim() - self.dim() + 1;
    for (int64_t i = 0; i < out.dim(); ++i) {
      if (i >= dim && i < dim + picked_dims) {
        loop.stride(i, IndexProblem::kFirstIndex) = stride_or_zero(index, i - dim);
      } else {
        loop.stride(i, IndexProblem::kIndexed) = self.strides()[i < dim ? i : i - picked_dims + 1];
      }
    }
  }
  run_index_loop(device, problem);
  return out;
}

Tensor gather_along(const Tensor& self, int64_t dim, const Tensor& index,
                    bool negative_counts_from_end) {
  const Device device = common_device({&self, &index});
  dim = maybe_wrap_dim(dim, self.dim());
  Tensor out = allocate(index.sizes(), self.scalar_type(), device);
  if (index.numel() == 0) return out;
  IndexProblem problem = elementwise_index_problem(IndexAction::Gather, self, dim, index, &out);
  problem.negative_counts_from_end = negative_counts_from_end;
  run_index_loop(device, problem);
  return out;
}

}  // namespace

Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  dim = maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "the indices must be a vector, not of sizes ", index.sizes());
  TORCH_CHECK(self.dim() != 0 || index.numel() == 1,
              "a 0-dimensional tensor takes exactly one index, not ", index.numel());
  DimVector sizes(self.sizes());
  if (self.dim() != 0) sizes[dim] = index.numel();
  return select_slices(self, dim, index, sizes, IndexUnit::Dimension);
}

// The last three arguments only affect gradients.
Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t /*padding_idx*/,
                 bool /*scale_grad_by_freq*/, bool /*sparse*/) {
  TORCH_CHECK(weight.dim() == 2, "the weight must be a matrix, not of sizes ", weight.sizes());
  DimVector sizes(indices.sizes());
  sizes.push_back(weight.sizes()[1]);
  return select_slices(weight, 0, indices, sizes, IndexUnit::Rows);
}

Tensor gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/) {
  return gather_along(self, dim, index, /*negative_counts_from_end=*/false);
}

Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  if (!dim) return native::gather(self.reshape({-1}), 0, indices.reshape({-1}), false);
  TORCH_CHECK(self.dim() == indices.dim(), "indices of sizes ", indices.sizes(),
              " need the rank of the tensor, ", self.sizes());
  check_long_indices(indices);
  TORCH_CHECK_INDEX(self.dim() != 0, "a 0-dimensional tensor has no dimension ", *dim);
  const int64_t along = maybe_wrap_dim(*dim, self.dim());
  const int64_t length = self.size(along);
  DimVector sizes(self.sizes());
  sizes[along] = indices.size(along);
  sizes = broadcast_sizes(sizes, indices.sizes());
  const Tensor picks = indices.expand(sizes);
  sizes[along] = length;
  // PyTorch also wraps an index that is out of range, which would hide bad data.
  return gather_along(self.expand(sizes), along, picks, /*negative_counts_from_end=*/true);
}

}  // namespace at::inline sconce::native
