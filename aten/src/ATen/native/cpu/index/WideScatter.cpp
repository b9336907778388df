#include <ATen/native/cpu/index/WideScatter.h>

#include <ATen/Parallel.h>
#include <ATen/native/cpu/index/IndexRows.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

// Calls body(offset into `indexed`, offset into `direct`) at each position of the loop.
template <class Body>
void for_each_pick(const IndexProblem& problem, const Body& body) {
  for_each_row(problem, [&](const IndexProblem& /*problem*/, const IndexRow& row) {
    const int64_t first = row.pick(0);
    for (int64_t i = 0; i < row.count; ++i) {
      body((row.one_pick ? first : row.pick(i)) + i * row.indexed_stride,
           row.direct + i * row.direct_stride);
    }
  });
}

template <class T>
class WideScatter {
 public:
  explicit WideScatter(const IndexProblem& problem)
      : problem_(problem),
        indexed_(static_cast<T*>(problem.indexed)),
        direct_(static_cast<const T*>(problem.direct)),
        factor_(problem.factor.to<T>()),
        adds_(problem.action == IndexAction::Add) {}

  // Either way, the memory needed grows with the picks and not with the indexed tensor.
  void run() const {
    constexpr int64_t kMostTotalsPerPick = 4;
    int64_t picks = 1;
    for (const int64_t size : problem_.loop.sizes()) picks *= size;
    const int64_t span = largest_pick(problem_) + 1;
    span / kMostTotalsPerPick <= picks ? total_every_element(span) : total_sorted_runs();
  }

 private:
  /// Where some elements that are picked together start. Two runs meet wholly or not at all.
  struct Run {
    int64_t to;
    int64_t from;
  };

  float combined(float total, int64_t from) const {
    const float term = direct_ != nullptr ? factor_ * direct_[from] : factor_;
    return adds_ ? total + term : total * term;
  }

  void total_every_element(int64_t span) const {
    const auto totals = std::make_unique_for_overwrite<float[]>(span);
    for_each_pick(problem_, [&](int64_t to, int64_t /*from*/) { totals[to] = indexed_[to]; });
    for_each_pick(problem_,
                  [&](int64_t to, int64_t from) { totals[to] = combined(totals[to], from); });
    for_each_pick(problem_, [&](int64_t to, int64_t /*from*/) { indexed_[to] = totals[to]; });
  }

  void total_sorted_runs() const {
    const int64_t to_step = problem_.loop.stride(0, IndexProblem::kIndexed);
    const int64_t from_step = problem_.loop.stride(0, IndexProblem::kDirect);
    const int64_t length = to_step != 0 && !problem_.picks_along(0) ? problem_.loop.size(0) : 1;
    std::vector<Run> runs;
    for_each_row_in_order(problem_, [&](const IndexProblem& /*problem*/, const IndexRow& row) {
      for (int64_t i = 0; i < row.count; i += length) {
        runs.push_back({row.pick(i) + i * to_step, row.direct + i * from_step});
      }
    });
    std::ranges::stable_sort(runs, {}, &Run::to);

    const int64_t count = std::ssize(runs);
    parallel_for(0, count, internal::GRAIN_SIZE / length + 1, [&](int64_t first, int64_t last) {
      std::vector<float> totals(length);
      for (int64_t leader = first; leader < last; ++leader) {
        const int64_t to = runs[leader].to;
        if (leader > 0 && runs[leader - 1].to == to) continue;
        for (int64_t i = 0; i < length; ++i) totals[i] = indexed_[to + i * to_step];
        for (int64_t run = leader; run < count && runs[run].to == to; ++run) {
          for (int64_t i = 0; i < length; ++i) {
            totals[i] = combined(totals[i], runs[run].from + i * from_step);
          }
        }
        for (int64_t i = 0; i < length; ++i) indexed_[to + i * to_step] = totals[i];
      }
    });
  }

  const IndexProblem& problem_;
  T* indexed_;
  const T* direct_;
  float factor_;
  bool adds_;
};

}  // namespace

void scatter_through_floats(const IndexProblem& problem) {
  if (problem.dtype == kHalf) return WideScatter<Half>(problem).run();
  TORCH_INTERNAL_ASSERT(problem.dtype == kBFloat16, "no wide totals for ", problem.dtype);
  WideScatter<BFloat16>(problem).run();
}

}  // namespace at::inline sconce::native::cpu
