#include <ATen/Parallel.h>
#include <ATen/math/SortEntry.h>
#include <ATen/native/sort/SortProblem.h>

#include <algorithm>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

/// Finds the smallest `keep` of the entries that it is offered, in linear time and with room for
/// about twice as many.
template <class Entry>
class Smallest {
 public:
  Smallest(int64_t keep, int64_t offers) : keep_(keep), entries_(std::min(2 * keep + 64, offers)) {}

  void restart() {
    size_ = 0;
    bound_ = Entry::make(~uint64_t{0}, ~uint64_t{0});
  }

  void offer(Entry entry) {
    if (bound_ < entry) return;
    if (size_ == std::ssize(entries_)) drop_the_rest();
    entries_[size_++] = entry;
  }

  const Entry* finish(bool needs_only_last) {
    if (size_ > keep_ || needs_only_last) drop_the_rest();
    if (!needs_only_last) std::sort(entries_.begin(), entries_.begin() + keep_);
    return entries_.data();
  }

 private:
  void drop_the_rest() {
    std::nth_element(entries_.begin(), entries_.begin() + keep_ - 1, entries_.begin() + size_);
    bound_ = entries_[keep_ - 1];
    size_ = keep_;
  }

  int64_t keep_;
  std::vector<Entry> entries_;
  int64_t size_ = 0;
  Entry bound_{};
};

template <class T, class Entry>
void sort_lines(const SortProblem& problem) {
  const math::Lines& lines = problem.lines;
  const math::Lines kept{lines.outer, problem.keep, lines.inner};
  parallel_for(
      0, lines.count(), internal::GRAIN_SIZE / 8 / lines.length + 1,
      [&](int64_t first, int64_t last) {
        Smallest<Entry> smallest(problem.keep, lines.length);
        for (int64_t line = first; line < last; ++line) {
          const T* const input = static_cast<const T*>(problem.input) + lines.start(line);
          smallest.restart();
          for (int64_t i = 0; i < lines.length; ++i) {
            smallest.offer(math::make_entry<Entry>(input[i * lines.inner], i, problem.descending));
          }
          const Entry* const entries = smallest.finish(problem.needs_only_last);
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
