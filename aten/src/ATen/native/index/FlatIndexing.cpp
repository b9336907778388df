// Ops whose indices count a tensor's elements in row-major order.

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

// How far from the first element of `self` each picked one lies.
Tensor offsets_in_memory(const Tensor& self, const Tensor& index) {
  check_range(index, self.numel(), IndexUnit::Elements, true);
  Tensor rest = index.remainder(self.numel());
  Tensor offsets = at::zeros_like(rest);
  for (int64_t dim = self.dim() - 1; dim >= 0; --dim) {
    offsets.add_(rest.remainder(self.size(dim)), self.stride(dim));
    rest.div_(self.size(dim), "trunc");
  }
  return offsets;
}

// `direct` has the sizes of `index`.
void move_by_flat_index(IndexAction action, const Tensor& self, const Tensor& index,
                        const Tensor& direct) {
  const bool is_line = self.dim() <= 1 || self.is_contiguous() || self.numel() == 0;
  const Tensor picks = is_line ? index : offsets_in_memory(self, index);
  IndexOperand operand{&picks, 0, self.numel(), self.dim() == 1 ? self.stride(0) : 1};
  if (!is_line) {
    operand.limit = 1;
    for (int64_t d = 0; d < self.dim(); ++d) operand.limit += (self.size(d) - 1) * self.stride(d);
  }
  IndexProblem problem{.action = action,
                       .dtype = self.scalar_type(),
                       .loop = Geometry(picks.sizes(), 3),
                       .indexed = raw_data(self),
                       .direct = raw_data(direct),
                       .indices = {operand},
                       .negative_counts_from_end = true,
                       .unit = IndexUnit::Elements,
                       .target = action == IndexAction::Gather ? nullptr : &self};
  problem.loop.set_strides(IndexProblem::kDirect, direct.sizes(), direct.strides());
  problem.loop.set_strides(IndexProblem::kFirstIndex, picks.sizes(), picks.strides());
  run_index_loop(self.device(), problem);
}

}  // namespace

Tensor take(const Tensor& self, const Tensor& index) {
  check_long_indices(index);
  Tensor out = allocate(index.sizes(), self.scalar_type(), common_device({&self, &index}));
  move_by_flat_index(IndexAction::Gather, self, index, out);
  return out;
}

Tensor& put_(Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  check_long_indices(index);
  check_indexed_write(self, index, &source);
  TORCH_CHECK_INDEX(source.numel() == index.numel(), "a source of ", source.numel(),
                    " elements does not fit ", index.numel(), " indices");
  move_by_flat_index(accumulate ? IndexAction::Add : IndexAction::Assign, self, index,
                     source.reshape(index.sizes()));
  return self;
}

Tensor put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  Tensor out = self.clone();
  return native::put_(out, index, source, accumulate);
}

}  // namespace at::inline sconce::native
