#include <ATen/native/index/EmbeddingBag.h>

#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>
#include <ATen/native/index/IndexProblem.h>

#include <algorithm>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

void check_bags(const BagProblem& problem) {
  const math::Bags& bags = problem.bags;
  const auto describe = [&](int64_t value, int64_t bound, int64_t position, math::BagFault fault) {
    return describe_bad_bag({value, bound, position, static_cast<int64_t>(fault)}, problem.notes);
  };
  int64_t previous = 0;
  for (int64_t bag = 0; bag < bags.offset_count; ++bag) {
    const int64_t start = bags.start(bag);
    TORCH_CHECK_INDEX(bags.is_valid_offset(bag, previous, start),
                      describe(start, previous, bag, math::BagFault::Offset));
    previous = start;
  }
  for (int64_t i = 0, end = bags.start(bags.count); i < end; ++i) {
    if (C10_LIKELY(!bags.has_bad_index_at(i))) continue;
    throw_bad_index(describe(bags.load(bags.indices, i), bags.rows, i, math::BagFault::Index),
                    bags.batch_rows(), [&](int64_t at) { return bags.has_bad_index_at(at); });
  }
}

template <class T, class Total>
void add_row(Total* totals, const T* row, int64_t columns, int64_t stride, Total factor) {
  if (stride != 1) {
    for (int64_t j = 0; j < columns; ++j) totals[j] += factor * static_cast<Total>(row[j * stride]);
    return;
  }
#pragma omp simd
  for (int64_t j = 0; j < columns; ++j) totals[j] += factor * static_cast<Total>(row[j]);
}

template <class T, class Total = opmath_type<T>>
void pool_bag(const math::Bags& bags, math::BagMode mode, int64_t bag, std::vector<Total>& totals) {
  const int64_t columns = bags.columns;
  const int64_t first = bag * columns;
  std::ranges::fill(totals, Total{0});
  int64_t size = 0;
  for (int64_t i = bags.start(bag), end = bags.start(bag + 1); i < end; ++i) {
    bags.store(bags.bag_of_index, i, bag);
    const int64_t index = bags.load(bags.indices, i);
    if (index == bags.padding) continue;
    ++size;
    if (columns == 0) continue;
    const T* const row = static_cast<const T*>(bags.table) + index * bags.row_stride;
    if (mode != math::BagMode::Max) {
      const T factor = bags.weights != nullptr ? static_cast<const T*>(bags.weights)[i] : T(1);
      add_row(totals.data(), row, columns, bags.column_stride, static_cast<Total>(factor));
      continue;
    }
    for (int64_t j = 0; j < columns; ++j) {
      const auto value = static_cast<Total>(row[j * bags.column_stride]);
      if (size == 1 || value > totals[j]) {
        totals[j] = value;
        bags.store(bags.winners, first + j, index);
      }
    }
  }
  bags.store(bags.sizes, bag, size);
  const auto divisor = static_cast<Total>(mode == math::BagMode::Mean && size != 0 ? size : 1);
  for (int64_t j = 0; j < columns; ++j) {
    static_cast<T*>(bags.out)[first + j] = totals[j] / divisor;
    if (mode == math::BagMode::Max && size == 0) bags.store(bags.winners, first + j, 0);
  }
}

}  // namespace

void run(const BagProblem& problem) {
  check_bags(problem);
  const math::Bags& bags = problem.bags;
  const int64_t work_per_bag = (bags.index_count / bags.count + 1) * (bags.columns + 1);
  parallel_for(0, bags.count, internal::GRAIN_SIZE / work_per_bag + 1,
               [&](int64_t first, int64_t last) {
                 c10::detail::visit_dtype(problem.dtype, [&]<class T>() {
                   if constexpr (!std::is_integral_v<T>) {
                     std::vector<opmath_type<T>> totals(bags.columns);
                     for (int64_t bag = first; bag < last; ++bag)
                       pool_bag<T>(bags, problem.mode, bag, totals);
                   }
                 });
               });
  // Indices beyond a last offset are not pooled, but must have a bag.
  for (int64_t i = bags.start(bags.count); i < bags.index_count; ++i) {
    bags.store(bags.bag_of_index, i, bags.count - 1);
  }
}

}  // namespace at::inline sconce::native::cpu
