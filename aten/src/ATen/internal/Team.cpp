#include <ATen/internal/Team.h>

#include <ATen/internal/AddressSpace.h>
#include <c10/util/internal/PerThread.h>

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>

namespace at::detail::inline sconce {
namespace {

// libgomp keeps a team for each thread that has led one, for whichever library. After a fork, the
// one thread that is left would wait for ever for its old team. So that thread leads none: it has a
// new thread, the deputy, run the other members.
class Deputy {
 public:
  void run(int threads, const TeamWork& work) {
    if (!started_) {
      std::thread([this] { serve(); }).detach();
      c10::detail::at_thread_exit<dismiss>(this);
      started_ = true;
    }
    members_ = threads;
    work_ = &work;
    hand_over(Turn::Deputy);
    work(0, threads);
    await(Turn::Caller);
  }

  void forget_thread() {
    started_ = false;
    turn_ = Turn::Caller;
  }

 private:
  enum class Turn : int { Caller, Deputy };
  // Some tens of microseconds, which is what it takes to wake a sleeping thread.
  static constexpr int kLooksBeforeSleep = 1 << 16;

  static void dismiss(void* deputy) {
    static_cast<Deputy*>(deputy)->work_ = nullptr;
    static_cast<Deputy*>(deputy)->hand_over(Turn::Deputy);
  }

  void serve() {
    for (await(Turn::Deputy); work_ != nullptr; await(Turn::Deputy)) {
#pragma omp parallel for num_threads(members_ - 1) schedule(static, 1)
      for (int member = 1; member < members_; ++member) (*work_)(member, members_);
      hand_over(Turn::Caller);
    }
  }

  void hand_over(Turn turn) {
    turn_ = turn;
    turn_.notify_all();
  }

  void await(Turn wanted) const {
    Turn seen = turn_;
    for (int looks = 0; seen != wanted; ++looks, seen = turn_) {
      if (looks >= kLooksBeforeSleep) turn_.wait(seen);
    }
  }

  std::atomic<Turn> turn_ = Turn::Caller;
  bool started_ = false;
  int members_ = 0;
  const TeamWork* work_ = nullptr;
};

constinit Deputy deputy;
SCONCE_THREAD_LOCAL bool has_survived_fork = false;
SCONCE_THREAD_LOCAL int threads_started = 0;

[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] {
  has_survived_fork = true;
  threads_started = 0;
  deputy.forget_thread();
});

// A number and then B, K, M or G. Without one, OpenMP counts kibibytes.
size_t stack_size_in(const char* variable) noexcept {
  constexpr size_t kMost = size_t{1} << 40;
  const char* const text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): at start-up
  if (text == nullptr) return 0;
  char* rest = nullptr;
  const size_t number = std::strtoull(text, &rest, 10);
  while (std::isspace(static_cast<unsigned char>(*rest)) != 0) ++rest;
  const size_t unit = std::string_view("bBkKmMgG").find(*rest);
  const size_t shift = unit == std::string_view::npos ? 10 : unit / 2 * 10;
  return std::min(number, kMost >> shift) << shift;
}

// OpenMP too reads them once, when it is loaded.
const size_t requested_stack =
    std::max({stack_size_in("OMP_STACKSIZE"), stack_size_in("OMP_STACKSIZE_ALL"),
              stack_size_in("GOMP_STACKSIZE")});

size_t bytes_per_thread() {
  constexpr size_t kGuardAndBookkeeping = size_t{1} << 20;
  pthread_attr_t defaults;
  size_t stack = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  return std::max(stack, requested_stack) + kGuardAndBookkeeping;
}

}  // namespace

bool has_room_for_team(int threads) {
  // Starting a thread calls malloc, which may map an arena for the thread that leads.
  constexpr size_t kMallocArena = size_t{64} << 20;
  const int missing = threads - 1 - threads_started;
  return missing <= 0 || can_map(static_cast<size_t>(missing) * bytes_per_thread() + kMallocArena);
}

void run_team(int threads, const TeamWork& work) {
  const bool grows = std::exchange(threads_started, threads - 1) < threads - 1;
  if (has_survived_fork) {
    // The caller does not wait for the others to start, and its work could take their room.
    if (grows) deputy.run(threads, [](int /*member*/, int /*members*/) {});
    return deputy.run(threads, work);
  }
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num(), omp_get_num_threads());
}

}  // namespace at::detail::inline sconce
