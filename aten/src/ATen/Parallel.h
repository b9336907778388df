#pragma once

#include <c10/macros/Macros.h>

namespace at::internal::inline sconce {

inline constexpr int64_t GRAIN_SIZE = 32768;

}  // namespace at::internal::inline sconce

namespace at::inline sconce {

/// For the whole process. It sets OpenMP's count too: at once on this thread, and on each other
/// at its next parallel op or init_num_threads().
TORCH_API void set_num_threads(int count);
TORCH_API void init_num_threads();
TORCH_API int get_num_threads();
/// Which piece of the innermost parallel_for this thread is running; 0 outside of one.
TORCH_API int get_thread_num();
TORCH_API bool in_parallel_region();

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

TORCH_API extern SCONCE_THREAD_LOCAL int current_piece;
TORCH_API void run_in_parallel(int64_t begin, int64_t end, int64_t grain,
                               void (*call)(const void*, int64_t, int64_t), const void* body);

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

/// Calls `body(first, last)` on pieces of [begin, end), each on its own thread and of about `grain`
/// or more. The first exception is rethrown here.
template <class Body>
void parallel_for(int64_t begin, int64_t end, int64_t grain, const Body& body) {
  if (begin >= end) return;
  if (end - begin <= grain && detail::current_piece == 0) {
    return static_cast<void>(body(begin, end));
  }
  const auto call = [](const void* erased, int64_t first, int64_t last) {
    (*static_cast<const Body*>(erased))(first, last);
  };
  detail::run_in_parallel(begin, end, grain, call, &body);
}

}  // namespace at::inline sconce
