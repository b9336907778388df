#include <ATen/Parallel.h>
#include <ATen/math/SortEntry.h>
#include <ATen/native/sort/SortProblem.h>

#include <algorithm>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

template <class Entry>
void order_first(std::vector<Entry>& entries, int64_t keep) {
  const auto kept_end = entries.begin() + keep;
  // A small heap turns most entries away with one comparison.
  if (keep <= std::ssize(entries) / 64)
    return std::partial_sort(entries.begin(), kept_end, entries.end());
  std::nth_element(entries.begin(), kept_end, entries.end());
  std::sort(entries.begin(), kept_end);
}

template <class T, class Entry>
void sort_lines(const SortProblem& problem) {
  const math::Lines& lines = problem.lines;
  const math::Lines kept{lines.outer, problem.keep, lines.inner};
  parallel_for(
      0, lines.count(), internal::GRAIN_SIZE / 8 / lines.length + 1,
      [&](int64_t first, int64_t last) {
        std::vector<Entry> entries(lines.length);
        for (int64_t line = first; line < last; ++line) {
          const T* const input = static_cast<const T*>(problem.input) + lines.start(line);
          for (int64_t i = 0; i < lines.length; ++i) {
            entries[i] = math::make_entry<Entry>(input[i * lines.inner], i, problem.descending);
          }
          order_first(entries, problem.keep);
          for (int64_t i = 0, offset = kept.start(line); i < problem.keep;
               ++i, offset += lines.inner) {
            problem.indices[offset] = entries[i].index();
            static_cast<T*>(problem.values)[offset] = input[entries[i].index() * lines.inner];
          }
        }
      });
}

}  // namespace

void run(const SortProblem& problem) {
  c10::detail::visit_dtype(problem.type, [&]<class Element>() {
    using T = math::stored_t<Element>;
    if (math::needs_wide_entries(sizeof(T), problem.lines.length))
      return sort_lines<T, math::WideEntry>(problem);
    if constexpr (sizeof(T) <= 4) sort_lines<T, math::NarrowEntry>(problem);
  });
}

}  // namespace at::inline sconce::native::cpu
