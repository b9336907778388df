#include <ATen/Parallel.h>

#include <ATen/internal/Team.h>
#include <c10/core/detail/OpFrame.h>
#include <c10/util/Exception.h>
#include <c10/util/ScopeGuard.h>

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace at::inline sconce {
namespace {

std::atomic<int> chosen_threads = 0;
std::atomic<unsigned> choices_made = 0;
SCONCE_THREAD_LOCAL unsigned choices_adopted = 0;
SCONCE_THREAD_LOCAL bool is_in_team = false;

template <class T>
auto assign_for_scope(T& variable, T value) {
  return c10::make_scope_exit(
      [&variable, old = std::exchange(variable, value)] { variable = old; });
}

}  // namespace

void set_num_threads(int count) {
  TORCH_CHECK(count > 0, "the number of threads must be positive, not ", count);
  chosen_threads = count;
  ++choices_made;
  init_num_threads();
}

void init_num_threads() {
  const unsigned made = choices_made;
  if (made == 0) return;
  omp_set_num_threads(chosen_threads);
  // OpenMP forgets what is set inside a region when it ends.
  if (omp_get_level() == 0) choices_adopted = made;
}

int get_num_threads() {
  if (choices_adopted != choices_made.load(std::memory_order_relaxed)) init_num_threads();
  return omp_get_max_threads();
}

int get_thread_num() { return detail::current_piece; }

bool in_parallel_region() { return is_in_team || omp_in_parallel() != 0; }

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

SCONCE_THREAD_LOCAL int current_piece = 0;

void run_in_parallel(int64_t begin, int64_t end, int64_t grain,
                     void (*call)(const void*, int64_t, int64_t), const void* body) {
  const int64_t total = end - begin;
  const int64_t most_pieces = (total - 1) / std::max<int64_t>(grain, 1) + 1;
  // Always the whole team: libgomp ends and restarts threads whenever its size changes.
  const int threads = most_pieces == 1 || in_parallel_region() ? 1 : get_num_threads();
  if (threads == 1 || !has_room_for_team(threads)) {
    const auto numbered = assign_for_scope(current_piece, 0);
    return call(body, begin, end);
  }

  const c10::detail::OpCall op = c10::detail::current_op;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto run_piece = [&](int piece, int members) noexcept {
    const int64_t share = (total - 1) / std::min<int64_t>(members, most_pieces) + 1;
    const int64_t skipped = piece * share;
    if (skipped >= total) return;
    const auto numbered = assign_for_scope(current_piece, piece);
    const auto in_team = assign_for_scope(is_in_team, true);
    try {
      const c10::detail::OpFrame frame(op);
      call(body, begin + skipped, begin + std::min(total, skipped + share));
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  run_team(threads, std::cref(run_piece));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace at::detail::inline sconce
