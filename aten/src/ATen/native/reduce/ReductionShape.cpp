#include <ATen/native/reduce/ReductionShape.h>

#include <c10/util/SmallVector.h>

#include <algorithm>
#include <utility>

namespace at::inline sconce::native {
namespace {

using math::Axis;
using Axes = SmallVector<Axis, 6>;

/// Broadcast axes count as the slowest.
bool is_faster(Axis a, Axis b) {
  return static_cast<uint64_t>(a.stride - 1) < static_cast<uint64_t>(b.stride - 1);
}

/// Merges neighbours of `axes`, which lists the fastest first. False if more than two remain.
bool merge_into(const Axes& axes, Axis& fast, Axis& slow) {
  Axis* current = &fast;
  for (const Axis& axis : axes) {
    if (current->size == 1) {
      *current = axis;
    } else if (axis.stride == current->size * current->stride) {
      current->size *= axis.size;
    } else if (current == &fast) {
      current = &slow;
      slow = axis;
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

std::optional<math::ReductionShape> fit_reduction(IntArrayRef sizes, IntArrayRef strides,
                                                  DimMask dims, bool in_order) {
  const bool empty = std::ranges::find(sizes, 0) != sizes.end();
  Axes kept;
  Axes reduced;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] == 1) continue;
    (has_dim(dims, dim) ? reduced : kept).push_back({sizes[dim], empty ? 0 : strides[dim]});
  }
  if (!in_order && reduced.size() > 1) std::sort(reduced.begin(), reduced.end(), is_faster);

  math::ReductionShape shape;
  if (!merge_into(kept, shape.inner, shape.outer) ||
      !merge_into(reduced, shape.length, shape.segments)) {
    return std::nullopt;
  }
  shape.result_outer_stride = shape.inner.size;
  if (is_faster(shape.outer, shape.inner)) {
    std::swap(shape.outer, shape.inner);
    std::swap(shape.result_outer_stride, shape.result_inner_stride);
  }
  return shape;
}

math::Lines lines_of(IntArrayRef sizes, int64_t dim) {
  math::Lines lines;
  for (int64_t d = 0; d < std::ssize(sizes); ++d) {
    (d < dim ? lines.outer : d == dim ? lines.length : lines.inner) *= sizes[d];
  }
  return lines;
}

}  // namespace at::inline sconce::native
