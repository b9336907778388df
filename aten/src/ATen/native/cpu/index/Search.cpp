#include <ATen/native/index/Search.h>

#include <ATen/Parallel.h>

namespace at::inline sconce::native::cpu {

void run(const SearchProblem& problem) {
  constexpr int64_t kSearchesPerTask = 2048;
  const math::Search& search = problem.search;
  parallel_for(0, search.count, kSearchesPerTask, [&](int64_t first, int64_t last) {
    c10::detail::visit_dtype(problem.dtype, [&]<class T>() {
      for (int64_t i = first; i < last; ++i) search.find<T>(i / search.values_per_line, i);
    });
  });
}

}  // namespace at::inline sconce::native::cpu
