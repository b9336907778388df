#include <ATen/cuda/jit/Background.h>

#include <ATen/cuda/jit/BlobStore.h>
#include <c10/util/internal/BoundedCache.h>

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

namespace at::cuda::inline sconce::jit::background {
namespace {

/// Each needs up to 200 MB while it compiles.
constexpr int kMostWorkers = 16;
/// Results that nobody comes for make way. They are on disk too.
constexpr size_t kMostJobs = 4 * kMostQueued;

struct Job {
  KernelSource source{};
  int architecture = 0;
  bool ended = false;
  std::optional<CompiledKernel> result{};
};

struct Pool {
  std::mutex mutex;
  std::condition_variable has_work, job_ended;
  c10::detail::BoundedCache<std::string, std::shared_ptr<Job>, kMostJobs> jobs;
  std::deque<std::shared_ptr<Job>> queue;
  int workers = 0;
  int running = 0;
  int pauses = 0;  ///< A fork is one too.
  bool exiting = false;

  bool is_idle() const { return running == 0 && (queue.empty() || exiting); }
};

Pool& the_pool() {
  static Pool& pool = *new Pool;  // Leaked: its workers sleep on it until the process ends.
  return pool;
}

struct LockedPool {
  Pool* operator->() const { return &pool; }

  Pool& pool = the_pool();
  std::unique_lock<std::mutex> lock{pool.mutex};
};

// NVRTC's static objects must not be destroyed under a compile.
void finish_before_exit() {
  LockedPool pool;
  pool->exiting = true;
  pool->job_ended.notify_all();
  pool->job_ended.wait(pool.lock, [&] { return pool->running == 0; });
}

// NVRTC makes some of them during its first compile, and what is made last is destroyed first. Only
// the exiting thread's own objects are sure to go before them.
bool watch_main_thread() {
  struct Watch {
    ~Watch() { finish_before_exit(); }
  };
  if (gettid() != getpid()) return false;
  [[maybe_unused]] thread_local const Watch watch;
  return true;
}

// A child must inherit none of NVRTC's locks. The pool's own is held across the fork.
void before_fork() {
  LockedPool pool;
  ++pool->pauses;
  pool->job_ended.wait(pool.lock, [&] { return pool->running == 0; });
  pool.lock.release();
}

void after_fork_in_parent() {
  Pool& pool = the_pool();
  --pool.pauses;
  pool.has_work.notify_all();
  pool.mutex.unlock();
}

// The threads that were waiting are gone, so their condition variables cannot even be destroyed.
void after_fork_in_child() {
  Pool& pool = the_pool();
  pool.jobs.clear();
  pool.queue.clear();
  pool.workers = pool.pauses = 0;
  std::construct_at(&pool.has_work);
  std::construct_at(&pool.job_ended);
  pool.mutex.unlock();
}

[[maybe_unused]] const bool process_is_watched = [] {
  the_pool();  // Neither handler may have to allocate.
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  return watch_main_thread();
}();

std::optional<CompiledKernel> try_to_compile(const Job& job) noexcept {
  try {
    return compile_cached(job.source, job.architecture, BlobStore::global());
  } catch (...) {
    return std::nullopt;
  }
}

void work() {
  pthread_setname_np(pthread_self(), "sconce-compile");
  LockedPool pool;
  for (bool is_first = true;; is_first = false) {
    pool->has_work.wait(
        pool.lock, [&] { return !pool->queue.empty() && pool->pauses == 0 && !pool->exiting; });
    const std::shared_ptr<Job> job = std::move(pool->queue.front());
    pool->queue.pop_front();
    ++pool->running;
    pool.lock.unlock();
    // For an exit from any thread but the main one: after NVRTC has loaded, and has run.
    if (is_first) std::atexit(finish_before_exit);
    std::optional<CompiledKernel> result = try_to_compile(*job);
    if (is_first) std::atexit(finish_before_exit);
    pool.lock.lock();
    *job = {.ended = true, .result = std::move(result)};
    --pool->running;
    pool->job_ended.notify_all();
  }
}

// One core is left to the requests.
int most_workers() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::clamp(count - 1, 1, kMostWorkers);
}

// The process's signals are for its own threads.
bool add_worker() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool added = true;
  try {
    std::thread(work).detach();
  } catch (const std::system_error&) {
    added = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return added;
}

}  // namespace

Progress progress(const std::string& key) {
  const LockedPool pool;
  const auto* job = pool->jobs.find_and_renew(key);
  if (job == nullptr) return Progress::Unknown;
  return (*job)->ended || pool->exiting ? Progress::Ended : Progress::Pending;
}

void start(const std::string& key, KernelSource source, int architecture, Urgency urgency) {
  const LockedPool pool;
  if (pool->jobs.find(key) != nullptr || pool->queue.size() >= kMostQueued) return;
  const bool all_have_work = pool->running + std::ssize(pool->queue) >= pool->workers;
  if (all_have_work && !pool->exiting && pool->workers < most_workers() && add_worker())
    ++pool->workers;
  const auto job = std::make_shared<Job>(Job{std::move(source), architecture, pool->workers == 0});
  pool->jobs.add(key, job);
  if (job->ended) return;
  pool->queue.insert(urgency == Urgency::First ? pool->queue.begin() : pool->queue.end(), job);
  pool->has_work.notify_one();
}

void keep(const std::string& key, CompiledKernel kernel) {
  const LockedPool pool;
  if (pool->jobs.find(key) != nullptr) return;
  pool->jobs.add(key, std::make_shared<Job>(Job{.ended = true, .result = std::move(kernel)}));
}

std::optional<CompiledKernel> take(const std::string& key) {
  LockedPool pool;
  const auto* found = pool->jobs.find(key);
  if (found == nullptr) return std::nullopt;
  const std::shared_ptr<Job> job = *found;
  pool->jobs.erase(key);
  if (std::erase(pool->queue, job) != 0) {
    pool->job_ended.notify_all();
    return std::nullopt;
  }
  pool->job_ended.wait(pool.lock, [&] { return job->ended; });
  return std::move(job->result);
}

Pause::Pause() { ++LockedPool()->pauses; }

Pause::~Pause() {
  const LockedPool pool;
  --pool->pauses;
  pool->has_work.notify_all();
}

bool is_paused() { return LockedPool()->pauses != 0; }
bool is_busy() { return !LockedPool()->is_idle(); }

void wait_until_idle() {
  LockedPool pool;
  pool->job_ended.wait(pool.lock, [&] { return pool->is_idle(); });
}

}  // namespace at::cuda::inline sconce::jit::background
