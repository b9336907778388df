#include <ATen/native/reduce/Reduction.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/elementwise/Anchor.h>

namespace at::inline sconce::native {
namespace {

DimVector reduced_sizes(const Tensor& self, Over over) {
  DimVector sizes;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!has_dim(over.dims, dim)) {
      sizes.push_back(self.size(dim));
    } else if (over.keepdim) {
      sizes.push_back(1);
    }
  }
  return sizes;
}

}  // namespace

Over over(const Tensor& self, int64_t dim, bool keepdim) {
  return {DimMask{1} << maybe_wrap_dim(dim, self.dim()), keepdim};
}

Over over(const Tensor& self, OptionalIntArrayRef dims, bool keepdim) {
  const bool all = !dims.has_value() || dims->empty();
  return {all ? kAllDims : dimension_mask(*dims, self.dim()), keepdim};
}

int64_t count_of(const Tensor& self, DimMask dims) {
  int64_t count = 1;
  for (int64_t dim = 0; dim < self.dim(); ++dim) count *= has_dim(dims, dim) ? self.size(dim) : 1;
  return count;
}

Tensor allocate_result(const Tensor& self, Over over, ScalarType dtype) {
  return allocate(reduced_sizes(self, over), dtype, self.device());
}

void reduce_into(const Tensor& result, const Tensor& second, ReduceOp op, ScalarType value_type,
                 const Tensor& self, DimMask dims, math::Finish finish, math::Term term) {
  if ((result.defined() ? result : second).numel() == 0) return;
  const bool in_order = info_of(op).needs_index;
  if (const auto shape = fit_reduction(self.sizes(), self.strides(), dims, in_order)) {
    return execute(
        self.device(),
        ReductionProblem{op, self.scalar_type(), value_type,
                         (result.defined() ? result : self).scalar_type(), raw_data(self),
                         result.defined() ? raw_data(result) : nullptr,
                         second.defined() ? raw_data(second) : nullptr, *shape, finish, term});
  }
  // Too scattered: go through a copy that has the reduced dimensions last.
  DimVector order;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (!has_dim(dims, dim)) order.push_back(dim);
  }
  const DimMask last_dims = order.size() < 64 ? kAllDims << order.size() : 0;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if (has_dim(dims, dim)) order.push_back(dim);
  }
  reduce_into(result, second, op, value_type, self.permute(order).contiguous(), last_dims, finish,
              term);
}

Tensor reduce(ReduceOp op, const Tensor& self, Over over, ScalarType value_type,
              ScalarType result_type, math::Finish finish, math::Term term) {
  if (anchor_recorder != nullptr) {
    Anchor anchor{strides_like(self), result_type, nullptr, reduced_sizes(self, over)};
    if (const auto shape =
            fit_reduction(self.sizes(), anchor.strides, over.dims, info_of(op).needs_index)) {
      anchor.launch = launch_of(ReductionProblem{op, self.scalar_type(), value_type, result_type,
                                                 nullptr, nullptr, nullptr, *shape, finish, term});
    }
    return anchor_recorder->record(std::move(anchor), self, nullptr, nullptr);
  }
  Tensor result = allocate_result(self, over, result_type);
  reduce_into(result, {}, op, value_type, self, over.dims, finish, term);
  return result;
}

}  // namespace at::inline sconce::native
