#pragma once

// The one loop behind every op that follows indices.

#include <ATen/core/Tensor.h>
#include <ATen/math/BatchRows.h>
#include <ATen/native/common/Geometry.h>

#include <functional>
#include <string>

namespace at::inline sconce::native {

/// Both limits apply after dimensions that can be walked as one have been merged.
inline constexpr size_t kMaxIndexDims = 16;
inline constexpr size_t kMaxIndexTensors = 16;

/// What an error says an index counts.
enum class IndexUnit : uint8_t {
  Dimension,
  Rows,
  Classes,
  Elements,
  // These are numbers that only check_range() looks at.
  Selected,  ///< How many elements a mask takes from a source.
  Repeats,
  Surplus,  ///< By how much the repeats exceed an output_size.
};

struct IndexOperand {
  const Tensor* tensor;  ///< int32 or int64
  int64_t dim;           ///< The dimension of the indexed tensor that it picks from...
  int64_t limit;         ///< ...its size...
  int64_t step;          ///< ...and its stride.
};

enum class IndexAction : uint8_t {
  Gather,    ///< direct = indexed[indices]
  Assign,    ///< indexed[indices] = direct
  Add,       ///< indexed[indices] += factor * direct
  Multiply,  ///< indexed[indices] *= direct
  Maximum,   ///< indexed[indices] = max(indexed[indices], direct), where NaN wins
  Minimum,
  Check,  ///< Only looks at the indices.
};

/// At each position of the loop, the indices pick an element of `indexed`.
struct IndexProblem {
  /// The operands of `loop`. Index tensor k is kFirstIndex + k.
  static constexpr size_t kDirect = 0;
  static constexpr size_t kIndexed = 1;
  static constexpr size_t kFirstIndex = 2;

  IndexAction action;
  ScalarType dtype;
  Geometry loop;
  void* indexed = nullptr;
  void* direct = nullptr;  ///< If null, `factor` stands for each of its elements.
  Scalar factor = 1;
  SmallVector<IndexOperand, 1> indices{};
  bool negative_counts_from_end = false;
  IndexUnit unit = IndexUnit::Dimension;
  size_t row_dim = 0;  ///< Where the indices' first dimension lies in the loop, if they have one.
  const Tensor* target = nullptr;  ///< The indexed tensor, if it is written and may be an argument.

  // run_index_loop sets these.
  math::BatchRows rows{};
  StorageImpl* withheld = nullptr;  ///< If set, one bad index must keep all elements from landing.

  /// Whether any index changes along this dimension of the loop.
  bool picks_along(size_t dim) const {
    for (size_t operand = kFirstIndex; operand < loop.operands(); ++operand) {
      if (loop.stride(dim, operand) != 0) return true;
    }
    return false;
  }
};

/// The problem of gather and scatter, where `index` has an entry for each element that moves.
/// Checks that it fits `self` and `direct`, which may be null.
IndexProblem elementwise_index_problem(IndexAction action, const Tensor& self, int64_t dim,
                                       const Tensor& index, const Tensor* direct);

/// Simplifies the loop and runs it. `order` lists the dimensions, fastest first; by default the
/// last is the fastest.
void run_index_loop(Device device, IndexProblem& problem, IntArrayRef order = {});

/// Fails the op in progress unless each of the int32 or int64 `values` lies in [0, limit). Does not
/// wait for the device.
void check_range(const Tensor& values, int64_t limit, IndexUnit unit,
                 bool negative_counts_from_end = false);

/// A 16-bit float that took its terms one at a time would soon be too coarse to notice them.
inline bool needs_wide_totals(const IndexProblem& problem) {
  return isReducedFloatingType(problem.dtype) &&
         (problem.action == IndexAction::Add || problem.action == IndexAction::Multiply);
}

/// The part of the loop that lies along the dimensions for which `is_kept` is true, simplified.
Geometry part_of_loop(const Geometry& loop, const std::function<bool(size_t)>& is_kept);

/// The problem that only looks at each distinct index.
IndexProblem check_of(const IndexProblem& problem);

/// The largest offset into `indexed` that valid indices can pick.
int64_t largest_pick(const IndexProblem& problem);

/// What describe_bad_index needs to know of one index tensor, appended to `notes`.
void append_index_notes(DimVector& notes, IndexUnit unit, int64_t dim, const Tensor& indices);
/// `values` are the index, its limit, its offset in its tensor, and which tensor that is.
std::string describe_bad_index(IntArrayRef values, IntArrayRef notes);

/// For the CPU: throws an IndexError with the rows that have a position for which `is_bad` is true.
[[noreturn]] void throw_bad_index(std::string message, const math::BatchRows& rows,
                                  const std::function<bool(int64_t)>& is_bad);

/// A 0-dimensional tensor counts as a vector of one element.
inline int64_t size_or_one(const Tensor& tensor, int64_t dim) {
  return tensor.dim() == 0 ? 1 : tensor.sizes()[dim];
}
inline int64_t stride_or_zero(const Tensor& tensor, int64_t dim) {
  return tensor.dim() == 0 ? 0 : tensor.strides()[dim];
}

void check_index_dtype(const Tensor& index);
void check_long_indices(const Tensor& index);

/// The checks of an op that writes `source`, which may be null, into `self`.
Device check_indexed_write(const Tensor& self, const Tensor& index, const Tensor* source);

namespace cpu {
void run(const IndexProblem& problem);
}
namespace cuda {
void run(const IndexProblem& problem);
}

}  // namespace at::inline sconce::native
