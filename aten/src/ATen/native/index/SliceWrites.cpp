// Ops that write a whole slice for each index.

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

DimVector sizes_of_slices(const Tensor& self, int64_t dim, const Tensor& index) {
  if (self.dim() == 0) return {index.numel()};
  DimVector sizes(self.sizes());
  sizes[dim] = index.numel();
  return sizes;
}

// `source` is null, or can be broadcast to the slices.
IndexProblem slice_problem(IndexAction action, const Tensor& self, int64_t dim, const Tensor& index,
                           const Tensor* source) {
  IndexProblem problem{.action = action,
                       .dtype = self.scalar_type(),
                       .loop = Geometry(sizes_of_slices(self, dim, index), 3),
                       .indexed = raw_data(self),
                       .row_dim = static_cast<size_t>(dim),
                       .target = &self};
  problem.indices.push_back({&index, dim, size_or_one(self, dim), stride_or_zero(self, dim)});
  for (int64_t i = 0; i < self.dim(); ++i) {
    if (i != dim) problem.loop.stride(i, IndexProblem::kIndexed) = self.strides()[i];
  }
  problem.loop.stride(dim, IndexProblem::kFirstIndex) = stride_or_zero(index, 0);
  if (source != nullptr) {
    problem.direct = raw_data(*source);
    problem.loop.set_strides(IndexProblem::kDirect, source->sizes(), source->strides());
  }
  return problem;
}

std::string misfit(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  return str("a source of sizes ", source.sizes(), " does not fit ", index.numel(),
             " indices into dimension ", dim, " of ", self.sizes());
}

// Without a `source`, the slices are filled with `value`.
Tensor& fill_slices(Tensor& self, int64_t dim, const Tensor& index, const Tensor* source,
                    const Scalar& value = 1) {
  TORCH_CHECK_INDEX(index.scalar_type() == kLong, "indices must be Long, not ",
                    index.scalar_type());
  TORCH_CHECK(index.dim() <= 1, "the indices must be a vector, not of sizes ", index.sizes());
  dim = maybe_wrap_dim(dim, self.dim());
  const Device device = check_indexed_write(self, index, source);
  value.check_fits(self.scalar_type());
  IndexProblem problem = slice_problem(IndexAction::Assign, self, dim, index, source);
  problem.factor = value;
  problem.negative_counts_from_end = true;
  run_index_loop(device, problem);
  return self;
}

}  // namespace

Tensor& index_add_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   const Scalar& alpha) {
  dim = maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "the indices must be a vector, not of sizes ", index.sizes());
  check_index_dtype(index);
  const Device device = check_indexed_write(self, index, &source);
  TORCH_CHECK(self.dim() == 0 ? source.dim() == 0 && index.numel() == 1
                              : source.sizes() == IntArrayRef(sizes_of_slices(self, dim, index)),
              misfit(self, dim, index, source));
  alpha.check_fits(self.scalar_type());
  IndexProblem problem = slice_problem(IndexAction::Add, self, dim, index, &source);
  problem.factor = alpha;
  run_index_loop(device, problem);
  return self;
}

Tensor& index_copy_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  dim = maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "the indices must be a vector, not of sizes ", index.sizes());
  TORCH_CHECK_INDEX(source.dim() == 0 ? index.numel() == 1
                                      : (self.dim() == 0 || source.dim() == self.dim()) &&
                                            source.sizes()[dim] == index.numel(),
                    misfit(self, dim, index, source));
  check_long_indices(index);
  const Device device = check_indexed_write(self, index, &source);
  TORCH_CHECK(source.dim() == 0 ? self.dim() <= 1
                                : source.sizes() == IntArrayRef(sizes_of_slices(self, dim, index)),
              misfit(self, dim, index, source));
  IndexProblem problem = slice_problem(IndexAction::Assign, self, dim, index, &source);
  run_index_loop(device, problem);
  return self;
}

Tensor& index_fill_(Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return fill_slices(self, dim, index, nullptr, value);
}

Tensor& index_fill_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  TORCH_CHECK(value.dim() == 0, "the value must have no dimensions, not sizes ", value.sizes());
  if (value.is_cpu()) return fill_slices(self, dim, index, nullptr, value.item());
  // A copy, since the value may lie in `self`. masked_fill checks on the device that it fits.
  const Tensor own = value.scalar_type() == self.scalar_type()
                         ? value.clone()
                         : self.new_zeros({}).masked_fill(self.new_ones({}, kBool), value);
  return fill_slices(self, dim, index, &own);
}

Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 const Scalar& alpha) {
  Tensor out = self.clone(MemoryFormat::Contiguous);
  return native::index_add_(out, dim, index, source, alpha);
}

Tensor index_copy(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  Tensor out = self.clone(MemoryFormat::Contiguous);
  return native::index_copy_(out, dim, index, source);
}

Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  Tensor out = self.clone();
  return native::index_fill_(out, dim, index, value);
}

Tensor index_fill(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  Tensor out = self.clone();
  return native::index_fill_(out, dim, index, value);
}

}  // namespace at::inline sconce::native
