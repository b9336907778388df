#include <ATen/Parallel.h>

#include <c10/core/OpFrame.h>
#include <c10/util/Exception.h>
#include <c10/util/Fork.h>

#include <omp.h>

#include <algorithm>
#include <atomic>

namespace at::inline sconce {
namespace {

std::atomic<int> chosen_threads = 0;

}  // namespace

void set_num_threads(int count) {
  TORCH_CHECK(count > 0, "the number of threads must be positive, not ", count);
  chosen_threads = count;
}

int get_num_threads() {
  // libgomp would wait for ever on threads that the fork left behind.
  if (c10::detail::fork_generation() != 0) return 1;
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

int get_thread_num() { return omp_get_thread_num(); }

bool in_parallel_region() { return omp_in_parallel() != 0; }

void detail::run_in_parallel(int64_t begin, int64_t end, int64_t grain,
                             void (*call)(const void*, int64_t, int64_t), const void* body) {
  const int64_t total = end - begin;
  const int threads = in_parallel_region() ? 1 : get_num_threads();
  if (threads == 1) return call(body, begin, end);

  const c10::detail::OpCall op = c10::detail::current_op;
  std::atomic_flag failed;
  std::exception_ptr failure;
  // Always the whole team: libgomp ends and restarts threads whenever its size changes.
#pragma omp parallel num_threads(threads)
  {
    const int64_t pieces =
        std::min<int64_t>(omp_get_num_threads(), (total - 1) / std::max<int64_t>(grain, 1) + 1);
    const int64_t share = (total - 1) / pieces + 1;
    const int64_t skipped = omp_get_thread_num() * share;
    try {
      const c10::detail::OpFrame frame(op);
      if (skipped < total) call(body, begin + skipped, begin + std::min(total, skipped + share));
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace at::inline sconce
