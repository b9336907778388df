#include <ATen/Parallel.h>
#include <ATen/math/Maths.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cpu/index/IndexRows.h>
#include <ATen/native/cpu/index/WideScatter.h>

#include <cstring>

namespace at::inline sconce::native::cpu {
namespace {

constexpr int64_t kElementsPerTask = 32768;

int64_t lowest_index(const IndexProblem& problem, const IndexOperand& index) {
  return problem.negative_counts_from_end ? -index.limit : 0;
}

bool has_bad_index(const IndexProblem& problem, int64_t position) {
  size_t operand = IndexProblem::kFirstIndex;
  for (const IndexOperand& index : problem.indices) {
    int64_t offset = 0;
    int64_t rest = position;
    for (size_t dim = 0; dim < problem.loop.rank(); ++dim) {
      offset += rest % problem.loop.size(dim) * problem.loop.stride(dim, operand);
      rest /= problem.loop.size(dim);
    }
    const int64_t value = load_index(raw_data(*index.tensor), index.tensor->scalar_type(), offset);
    if (value < lowest_index(problem, index) || value >= index.limit) return true;
    ++operand;
  }
  return false;
}

// Goes through an index tensor's own elements before anything is written.
class IndexCheck {
 public:
  IndexCheck(const IndexProblem& problem, size_t k)
      : problem_(problem),
        index_(problem.indices[k]),
        operand_(IndexProblem::kFirstIndex + k),
        lowest_(lowest_index(problem, index_)) {}

  void run(size_t dim, int64_t offset) const {
    const int64_t stride = problem_.loop.stride(dim, operand_);
    const int64_t count = stride == 0 ? 1 : problem_.loop.size(dim);
    if (dim != 0) {
      for (int64_t i = 0; i < count; ++i) run(dim - 1, offset + i * stride);
      return;
    }
    const void* const data = raw_data(*index_.tensor);
    const ScalarType dtype = index_.tensor->scalar_type();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t value = load_index(data, dtype, offset + i * stride);
      if (value < lowest_ || value >= index_.limit) fail(value, offset + i * stride);
    }
  }

 private:
  [[noreturn]] SCONCE_COLD void fail(int64_t value, int64_t offset) const {
    DimVector notes;
    append_index_notes(notes, problem_.unit, index_.dim, *index_.tensor);
    const IndexProblem distinct = check_of(problem_);
    throw_bad_index(describe_bad_index({value, index_.limit, offset, 0}, notes), problem_.rows,
                    [&](int64_t position) { return has_bad_index(distinct, position); });
  }

  const IndexProblem& problem_;
  const IndexOperand& index_;
  size_t operand_;
  int64_t lowest_;
};

template <class T, IndexAction kAction>
void apply(math::stored_t<T>& indexed, math::stored_t<T>& direct, T factor) {
  if constexpr (kAction == IndexAction::Gather) {
    direct = indexed;
  } else if constexpr (kAction == IndexAction::Assign) {
    indexed = direct;
  } else if constexpr (kAction == IndexAction::Maximum) {
    indexed = math::max<T>(indexed, direct);
  } else if constexpr (kAction == IndexAction::Minimum) {
    indexed = math::min<T>(indexed, direct);
  } else if constexpr (std::is_same_v<T, bool>) {
    indexed = kAction == IndexAction::Add ? indexed || (factor && direct) : indexed && direct;
  } else {
    // Unsigned, so that integers wrap.
    using Math = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    const auto a = static_cast<Math>(indexed);
    const auto b = static_cast<Math>(direct);
    indexed =
        static_cast<T>(kAction == IndexAction::Add ? a + static_cast<Math>(factor) * b : a * b);
  }
}

template <class T, IndexAction kAction>
void run_row(const IndexProblem& problem, const IndexRow& row) {
  using Stored = math::stored_t<T>;
  Stored value = problem.factor.to<T>();
  const T factor = problem.direct != nullptr ? T(value) : T(1);
  auto* const indexed = static_cast<Stored*>(problem.indexed);
  auto* const direct =
      problem.direct != nullptr ? static_cast<Stored*>(problem.direct) + row.direct : &value;
  const int64_t count = row.count;
  const int64_t indexed_stride = row.indexed_stride;
  const int64_t direct_stride = row.direct_stride;

  if (!row.one_pick) {
    for (int64_t i = 0; i < count; ++i) {
      apply<T, kAction>(indexed[row.pick(i) + i * indexed_stride], direct[i * direct_stride],
                        factor);
    }
    return;
  }
  Stored* const picked = indexed + row.pick(0);
  if (indexed_stride != 1 || direct_stride != 1) {
    for (int64_t i = 0; i < count; ++i) {
      apply<T, kAction>(picked[i * indexed_stride], direct[i * direct_stride], factor);
    }
  } else if (kAction == IndexAction::Gather) {
    std::memcpy(direct, picked, count * sizeof(T));
  } else {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) apply<T, kAction>(picked[i], direct[i], factor);
  }
}

RowFunction row_function(const IndexProblem& problem) {
  return c10::detail::visit_dtype(problem.dtype, [&]<class T>() -> RowFunction {
    using enum IndexAction;
    switch (problem.action) {
      case Gather:
        return run_row<T, Gather>;
      case Assign:
        return run_row<T, Assign>;
      case Add:
        return run_row<T, Add>;
      case Multiply:
        return run_row<T, Multiply>;
      case Maximum:
        return run_row<T, Maximum>;
      case Minimum:
        return run_row<T, Minimum>;
      case Check:
        break;
    }
    TORCH_INTERNAL_ASSERT(false, "a check moves no elements");
  });
}

// Walks the part of the loop where dimension `split` lies in [begin, end).
void walk(const IndexProblem& problem, const RowFunction& function, size_t split, int64_t begin,
          int64_t end) {
  const Geometry& loop = problem.loop;
  DimVector sizes(loop.sizes());
  sizes[split] = end - begin;
  IndexRow row{sizes[0],
               0,
               loop.stride(0, IndexProblem::kIndexed),
               0,
               loop.stride(0, IndexProblem::kDirect),
               {},
               true};
  for (const IndexOperand& index : problem.indices) {
    const int64_t stride = loop.stride(0, IndexProblem::kFirstIndex + row.indices.size());
    row.indices.push_back(
        {raw_data(*index.tensor), index.tensor->scalar_type(), 0, stride, index.limit, index.step});
    row.one_pick &= stride == 0;
  }
  const auto move = [&](size_t dim, int64_t steps) {
    row.indexed += steps * loop.stride(dim, IndexProblem::kIndexed);
    row.direct += steps * loop.stride(dim, IndexProblem::kDirect);
    for (size_t k = 0; k < row.indices.size(); ++k) {
      row.indices[k].offset += steps * loop.stride(dim, IndexProblem::kFirstIndex + k);
    }
  };

  move(split, begin);
  DimVector position(sizes.size());
  while (true) {
    function(problem, row);
    size_t dim = 1;
    for (; dim < sizes.size() && position[dim] == sizes[dim] - 1; ++dim) {
      move(dim, -std::exchange(position[dim], 0));
    }
    if (dim == sizes.size()) return;
    ++position[dim];
    move(dim, 1);
  }
}

}  // namespace

void run(const IndexProblem& problem) {
  const size_t rank = problem.loop.rank();
  for (size_t k = 0; k < problem.indices.size(); ++k) IndexCheck(problem, k).run(rank - 1, 0);
  if (problem.action == IndexAction::Check) return;
  if (needs_wide_totals(problem)) return scatter_through_floats(problem);
  for_each_row(problem, row_function(problem));
}

void for_each_row_in_order(const IndexProblem& problem, const RowFunction& function) {
  walk(problem, function, 0, 0, problem.loop.size(0));
}

void for_each_row(const IndexProblem& problem, const RowFunction& function) {
  const Geometry& loop = problem.loop;
  const size_t rank = loop.rank();
  // Threads may share out a dimension only if its steps cannot write the same element.
  size_t split = rank;
  int64_t count = 1;
  for (size_t dim = rank; dim-- != 0;) {
    count *= loop.size(dim);
    const bool disjoint =
        problem.action == IndexAction::Gather || loop.stride(dim, IndexProblem::kIndexed) != 0;
    const bool enough = split != rank && loop.size(split) >= get_num_threads();
    if (disjoint && !enough) split = dim;
  }
  if (split == rank) return for_each_row_in_order(problem, function);

  const int64_t size = loop.size(split);
  const int64_t min_grain = split == 0 ? 64 : 1;  // keeps threads off each other's cache lines
  parallel_for(0, size, std::max(min_grain, kElementsPerTask / (count / size)),
               [&](int64_t begin, int64_t end) { walk(problem, function, split, begin, end); });
}

}  // namespace at::inline sconce::native::cpu
