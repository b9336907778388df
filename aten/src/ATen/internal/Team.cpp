#include <ATen/internal/Team.h>

#include <ATen/internal/AddressSpace.h>
#include <c10/util/internal/PerThread.h>

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <thread>

namespace at::inline sconce::detail {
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

size_t bytes_per_thread() {
  constexpr size_t kGuardAndBookkeeping = size_t{1} << 20;
  pthread_attr_t defaults;
  size_t stack = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  return stack + kGuardAndBookkeeping;
}

}  // namespace

bool has_room_for_team(int threads) {
  const int missing = threads - 1 - threads_started;
  return missing <= 0 || can_map(static_cast<size_t>(missing) * bytes_per_thread());
}

void run_team(int threads, const TeamWork& work) {
  threads_started = threads - 1;
  if (has_survived_fork) return deputy.run(threads, work);
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num(), omp_get_num_threads());
}

}  // namespace at::inline sconce::detail
