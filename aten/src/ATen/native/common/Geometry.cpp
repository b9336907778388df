#include <ATen/native/common/Geometry.h>

namespace at::inline sconce::native {

DimVector broadcast_sizes(IntArrayRef a, IntArrayRef b) {
  const IntArrayRef shorter = a.size() < b.size() ? a : b;
  DimVector sizes(a.size() < b.size() ? b : a);
  size_t dim = sizes.size() - shorter.size();
  for (const int64_t size : shorter) {
    TORCH_CHECK(size == sizes[dim] || size == 1 || sizes[dim] == 1, "sizes ", a, " and ", b,
                " do not broadcast: they differ in dimension ", dim);
    if (size != 1) sizes[dim] = size;
    ++dim;
  }
  return sizes;
}

bool broadcasts_to(IntArrayRef from, IntArrayRef to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t size, int64_t target) { return size == 1 || size == target; });
}

void Geometry::set_strides(size_t operand, IntArrayRef sizes, IntArrayRef strides) {
  const size_t skipped = rank() - sizes.size();
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    stride(skipped + dim, operand) = sizes[dim] == size(skipped + dim) ? strides[dim] : 0;
  }
}

DimVector Geometry::memory_order() const {
  // Positive if `a` is the slower dimension, zero if no operand tells.
  const auto compare = [&](int64_t a, int64_t b) {
    for (size_t operand = 0; operand < operands_; ++operand) {
      const int64_t stride_a = std::abs(stride(a, operand));
      const int64_t stride_b = std::abs(stride(b, operand));
      if (stride_a == 0 || stride_b == 0) continue;
      if (stride_a != stride_b) return stride_a > stride_b ? 1 : -1;
      if (size(a) > size(b)) return 1;
    }
    return 0;
  };
  // An insertion sort that looks past undecided pairs: they make this no strict ordering.
  DimVector order;
  for (size_t dim = rank(); dim-- > 0;) {
    size_t position = order.size();
    order.push_back(static_cast<int64_t>(dim));
    for (size_t earlier = position; earlier-- > 0;) {
      const int verdict = compare(order[earlier], order[position]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(order[earlier], order[std::exchange(position, earlier)]);
    }
  }
  return order;
}

void Geometry::simplify(IntArrayRef order) {
  const Geometry old = *this;
  sizes_.clear();
  strides_.clear();
  for (const int64_t dim : order) {
    if (old.size(dim) == 1) continue;
    bool merges = rank() > 0;
    for (size_t operand = 0; merges && operand < operands_; ++operand) {
      merges = old.stride(dim, operand) == stride(rank() - 1, operand) * sizes_.back();
    }
    if (merges) {
      sizes_.back() *= old.size(dim);
    } else {
      sizes_.push_back(old.size(dim));
      const int64_t* row = &old.strides_[dim * operands_];
      strides_.append(row, row + operands_);
    }
  }
  if (rank() == 0) {
    sizes_.push_back(1);
    strides_.resize(operands_, 1);
  }
}

}  // namespace at::inline sconce::native
