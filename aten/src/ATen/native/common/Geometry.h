#pragma once

#include <c10/util/ArrayRef.h>

namespace at::inline sconce::native {

/// The sizes that `a` and `b` broadcast to. Throws, giving both, if there are none.
DimVector broadcast_sizes(IntArrayRef a, IntArrayRef b);
bool broadcasts_to(IntArrayRef from, IntArrayRef to);

/// One index space that several operands walk together, each with strides of its own (in elements).
class Geometry {
 public:
  Geometry() = default;
  /// Every stride starts as zero.
  Geometry(IntArrayRef sizes, size_t operands)
      : sizes_(sizes), strides_(sizes.size() * operands), operands_(operands) {}

  size_t rank() const { return sizes_.size(); }
  size_t operands() const { return operands_; }
  IntArrayRef sizes() const { return sizes_; }
  int64_t size(size_t dim) const { return sizes_[dim]; }
  int64_t stride(size_t dim, size_t operand) const { return strides_[dim * operands_ + operand]; }
  int64_t& stride(size_t dim, size_t operand) { return strides_[dim * operands_ + operand]; }

  /// Lines a tensor up with the last dimensions; those it is broadcast along keep stride zero.
  void set_strides(size_t operand, IntArrayRef sizes, IntArrayRef strides);

  /// Becomes one dimension of `count` elements, with every stride zero.
  void reset_flat(int64_t count, size_t operands) {
    sizes_.resize(1);
    sizes_[0] = count;
    strides_.clear();
    strides_.resize(operands);
    operands_ = operands;
  }

  /// The dimensions from fastest to slowest in memory, earlier operands deciding first. This is
  /// PyTorch's rule for the layout of a result.
  DimVector memory_order() const;

  /// Puts the dimensions in `order`, drops those of size one and merges neighbours that every
  /// operand walks as one. At least one dimension remains, and dimension 0 is now the fastest.
  void simplify(IntArrayRef order);

  /// After simplify(): whether the operand's offset equals the linear index.
  bool is_linear(size_t operand) const {
    int64_t expected = 1;
    for (size_t dim = 0; dim < rank(); expected *= sizes_[dim++]) {
      if (stride(dim, operand) != expected) return false;
    }
    return true;
  }

 private:
  DimVector sizes_;
  SmallVector<int64_t, 24> strides_;
  size_t operands_ = 0;
};

}  // namespace at::inline sconce::native
