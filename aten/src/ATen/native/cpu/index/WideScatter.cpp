#include <ATen/native/cpu/index/WideScatter.h>

#include <ATen/native/cpu/index/IndexRows.h>

#include <memory>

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
void scatter_as(const IndexProblem& problem) {
  T* const indexed = static_cast<T*>(problem.indexed);
  const T* const direct = static_cast<const T*>(problem.direct);
  const float factor = problem.factor.to<T>();
  const bool adds = problem.action == IndexAction::Add;
  // Only the picked totals are ever touched, so a few rows of a large table cost a few pages.
  const auto totals = std::make_unique_for_overwrite<float[]>(largest_pick(problem) + 1);

  for_each_pick(problem, [&](int64_t to, int64_t /*from*/) { totals[to] = indexed[to]; });
  for_each_pick(problem, [&](int64_t to, int64_t from) {
    const float term = direct != nullptr ? factor * direct[from] : factor;
    totals[to] = adds ? totals[to] + term : totals[to] * term;
  });
  for_each_pick(problem, [&](int64_t to, int64_t /*from*/) { indexed[to] = totals[to]; });
}

}  // namespace

void scatter_through_floats(const IndexProblem& problem) {
  problem.dtype == kHalf ? scatter_as<Half>(problem) : scatter_as<BFloat16>(problem);
}

}  // namespace at::inline sconce::native::cpu
