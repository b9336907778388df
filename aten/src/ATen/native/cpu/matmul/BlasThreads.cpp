#include <ATen/native/cpu/matmul/BlasThreads.h>

#include <ATen/Parallel.h>
#include <ATen/internal/AddressSpace.h>
#include <ATen/native/cpu/matmul/OpenBlasLibrary.h>
#include <c10/util/Exception.h>

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

// The table has two entries for each thread that OpenBLAS was built for, and at least 50. Its own
// threads may hold one each.
int table_entries_for_callers() {
  constexpr std::string_view kKey = "MAX_THREADS=";
  const std::string_view config = openblas().openblas_get_config();
  int threads = 1;
  if (const size_t at = config.find(kKey); at != std::string_view::npos) {
    std::from_chars(&config[at] + kKey.size(), config.data() + config.size(), threads);
  }
  return std::max(50, 2 * threads) - threads;
}

class BlasState {
 public:
  static BlasState& get() {
    static auto& instance = *new BlasState;
    return instance;
  }

  void begin_serial() {
    const std::lock_guard lock(mutex_);
    if (serial_holders_ == 0) {
      // The best moment to add seats: no call is in progress, and no team is starting.
      const int wanted = std::exchange(was_crowded_, false) ? get_num_threads() : 1;
      while (std::ssize(buffers_) < wanted && add_seat(/*spare_buffers=*/0)) {
      }
      users_threads_ = build_ == OPENBLAS_THREAD ? openblas().openblas_get_num_threads() : 1;
      if (users_threads_ > 1) openblas().openblas_set_num_threads(1);
    }
    ++serial_holders_;
  }

  void end_serial() {
    const std::lock_guard lock(mutex_);
    if (--serial_holders_ == 0 && users_threads_ > 1)
      openblas().openblas_set_num_threads(users_threads_);
  }

  void take_seat() {
    for (int free = free_seats_; free == 0 || !free_seats_.compare_exchange_weak(free, free - 1);) {
      if (free > 0) continue;
      add_seat_or_wait();
      free = free_seats_;
    }
  }

  void leave_seats(int count) {
    free_seats_ += count;
    free_seats_.notify_all();
  }

  bool uses_openmp() const { return build_ == OPENBLAS_OPENMP; }

 private:
  // No call may be in progress at a fork, or the child could find OpenBLAS's lock taken.
  BlasState() {
    pthread_atfork([] { get().stop_calls(); }, [] { get().resume_calls(); },
                   [] {
                     get().serial_holders_ = 0;
                     get().resume_calls();
                   });
  }

  void stop_calls() {
    mutex_.lock();
    for (int taken = 0; (taken += free_seats_.exchange(0)) < std::ssize(buffers_);) {
      free_seats_.wait(0);
    }
  }

  void resume_calls() {
    leave_seats(static_cast<int>(buffers_.size()));
    mutex_.unlock();
  }

  void add_seat_or_wait() {
    {
      const std::lock_guard lock(mutex_);
      // A thread's first malloc maps about a buffer's worth, which the team may be doing right now.
      if (free_seats_ > 0 || add_seat(/*spare_buffers=*/get_num_threads())) return;
      if (buffers_.empty()) throw_no_room_for_blas();
      was_crowded_ = true;
    }
    free_seats_.wait(0);
  }

  // Holds buffers until OpenBLAS hands out one that is new. Meanwhile each call in progress may
  // find those taken and map another, so there must be room for that too.
  bool add_seat(int spare_buffers) {
    const int seats = static_cast<int>(buffers_.size());
    if (seats >= table_entries_) return false;
    std::vector<void*> held;
    held.reserve(seats + 1);
    buffers_.reserve(seats + 1);
    if (!at::detail::can_map((seats + 1 + spare_buffers) * kBlasBufferBytes)) return false;
    const int idle = free_seats_.exchange(0);
    const bool fits_table = seats + 1 + (seats - idle) <= table_entries_;
    if (fits_table) {
      do {
        held.push_back(openblas().blas_memory_alloc(0));
      } while (std::ranges::count(buffers_, held.back()) > 0);
      buffers_.push_back(held.back());
      std::ranges::for_each(held, openblas().blas_memory_free);
    }
    leave_seats(idle + (fits_table ? 1 : 0));
    return fits_table;
  }

  const int build_ = openblas().openblas_get_parallel();
  const int table_entries_ = table_entries_for_callers();
  std::mutex mutex_;
  int serial_holders_ = 0;
  int users_threads_ = 1;
  bool was_crowded_ = false;
  std::vector<void*> buffers_;  // one for each seat
  std::atomic<int> free_seats_ = 0;
};

// Now, so that no fork finds it half loaded.
[[maybe_unused]] const bool is_loaded_at_start = [] {
  try {
    BlasState::get();
    return true;
  } catch (const c10::Error&) {
    return false;  // The first product tries again, and says what is wrong.
  }
}();

}  // namespace

SerialBlas::SerialBlas() { BlasState::get().begin_serial(); }

SerialBlas::~SerialBlas() { BlasState::get().end_serial(); }

BlasSeat::BlasSeat() {
  BlasState::get().take_seat();
  if (BlasState::get().uses_openmp() && omp_in_parallel() == 0) {
    openmp_threads_ = omp_get_max_threads();
    omp_set_num_threads(1);
  }
}

BlasSeat::~BlasSeat() {
  if (openmp_threads_ > 1) omp_set_num_threads(openmp_threads_);
  BlasState::get().leave_seats(1);
}

}  // namespace at::inline sconce::native::cpu
