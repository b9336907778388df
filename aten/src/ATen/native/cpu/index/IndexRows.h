#pragma once

#include <ATen/native/index/IndexProblem.h>

#include <functional>

namespace at::inline sconce::native::cpu {

inline int64_t load_index(const void* data, ScalarType dtype, int64_t offset) {
  return dtype == kLong ? static_cast<const int64_t*>(data)[offset]
                        : static_cast<const int32_t*>(data)[offset];
}

/// One run along the innermost dimension.
struct IndexRow {
  struct Index {
    const void* data;
    ScalarType dtype;
    int64_t offset, stride, limit, step;
  };

  int64_t count;
  int64_t indexed, indexed_stride;
  int64_t direct, direct_stride;
  SmallVector<Index, 4> indices;
  bool one_pick;  // the indices are the same all along

  int64_t pick(int64_t i) const {
    int64_t offset = indexed;
    for (const Index& index : indices) {
      const int64_t value = load_index(index.data, index.dtype, index.offset + i * index.stride);
      offset += (value < 0 ? value + index.limit : value) * index.step;
    }
    return offset;
  }
};

using RowFunction = std::function<void(const IndexProblem&, const IndexRow&)>;

/// The indices must have been checked. Rows that write the same element come in order, on one
/// thread.
void for_each_row(const IndexProblem& problem, const RowFunction& function);

/// The same on this thread alone. Every row is whole.
void for_each_row_in_order(const IndexProblem& problem, const RowFunction& function);

}  // namespace at::inline sconce::native::cpu
