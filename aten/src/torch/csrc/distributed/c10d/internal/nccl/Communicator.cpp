#include <torch/csrc/distributed/c10d/internal/nccl/Communicator.h>

#include <ATen/ATen.h>
#include <ATen/native/common/Allocate.h>
#include <c10/cuda/detail/CaptureMode.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <c10/util/ScopeGuard.h>
#include <torch/csrc/distributed/c10d/internal/KeyTable.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Stall.h>

#include <thread>

namespace c10d::detail::inline sconce {
namespace {

using namespace std::chrono_literals;
using at::cuda::nccl;
using at::math::Progress;
using Clock = std::chrono::steady_clock;

constexpr auto kWatchInterval = 10ms;
// A rank that has waited so long says where, for the others' roll call.
constexpr auto kQuietWait = 100ms;
// For the signatures to get round, before a mismatch ends NCCL's work.
constexpr auto kMismatchGrace = 50ms;
constexpr auto kLongestFarewell = 5s;

void pause_since(Clock::time_point start) {
  Clock::now() - start < 1ms ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
}

std::string describe_mismatch(const Progress& progress, int rank) {
  const std::string ours = c10::str("in collective ", progress.ours.sequence, ", rank ", rank,
                                    " called ", describe_call(progress.ours));
  if (progress.other_rank == rank)
    return ours + ", but some rank expects other counts than it is sent";
  return c10::str(ours, ", but rank ", progress.other_rank, " called ",
                  describe_call(progress.theirs));
}

}  // namespace

Communicator::Communicator(Meeting meeting, int rank, int size)
    : meeting_(std::move(meeting)),
      rank_(rank),
      size_(size),
      number_(new_group_number()),
      mapped_(at::empty({sizeof(Progress)}, at::dtype(at::kByte).pinned_memory(true))),
      counters_(at::zeros({2 * size + 3}, at::kLong).to(at::kCUDA)),
      progress_(new(at::native::raw_data(mapped_)) Progress{}) {}

int64_t* Communicator::counters() const {
  return static_cast<int64_t*>(at::native::raw_data(counters_));
}

void Communicator::connect(ncclConfig_t config, std::chrono::milliseconds timeout) {
  config.blocking = 0;
  const auto give_up = c10::make_scope_fail([this] { meeting_.give_up(); });
  const ncclUniqueId id = meeting_.unique_id(timeout, [this] { throw_if_broken(); });
  progress_->call = {.signature = {}, .timeout_ms = timeout.count(), .peer = -1};
  progress_->begun = kConnecting;
  {
    const std::scoped_lock lock(calls_);
    std::promise<void> ended;
    watchdog_ended_ = ended.get_future();
    std::thread([self = shared_from_this(), ended = std::move(ended)]() mutable {
      std::exchange(self, nullptr)->watch();
      ended.set_value();
    }).detach();
    C10D_NCCL_CHECK(nccl().ncclCommInitRankConfig(&handle_, size_, id, rank_, &config));
  }
  wait_until_ready();
  __atomic_store_n(&progress_->ended, kConnecting, __ATOMIC_RELEASE);
}

bool Communicator::is_broken() const {
  return acquire(progress_->is_aborted) != 0 || acquire(progress_->trouble) != Progress::kNone;
}

void Communicator::throw_if_broken() const {
  TORCH_CHECK_WITH(DistBackendError, !is_broken(), cause_of_incident(number_));
}

void Communicator::break_off(std::string cause) {
  record_incident(number_, std::move(cause));
  __atomic_store_n(&progress_->is_aborted, 1, __ATOMIC_SEQ_CST);
}

void Communicator::lose_patience(std::chrono::milliseconds waited) {
  vain_wait_ms_ = waited.count();
  poll_until(kLongestFarewell, [this] { return is_broken(); });
  throw_if_broken();
}

ncclResult_t Communicator::status() {
  const std::scoped_lock lock(calls_);
  ncclResult_t state = ncclInProgress;
  if (handle_ == nullptr) return state;
  const ncclResult_t asked = nccl().ncclCommGetAsyncError(handle_, &state);
  return asked != ncclSuccess ? asked : state;
}

// Asking the event also throws if the context is lost, when no call would ever end.
void Communicator::wait_for_room(const c10::cuda::CUDAEvent& last_end, int64_t most_calls) const {
  const auto start = Clock::now();
  while (queued_ - acquire(progress_->ended) > most_calls && !is_broken() &&
         !last_end.is_complete())
    pause_since(start);
  throw_if_broken();
}

// An error, like a peer that never comes, is for the watchdog to look into.
void Communicator::wait_until_ready(std::chrono::milliseconds patience) {
  const auto start = Clock::now();
  while (status() != ncclSuccess) {
    if (patience != 0ms &&
        std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start) >= patience)
      break_off(c10::str("NCCL did not take a captured call within ", patience.count(), " ms"));
    throw_if_broken();
    pause_since(start);
  }
}

void Communicator::enqueue(const char* name, std::chrono::milliseconds patience,
                           const std::function<void(ncclComm_t)>& call) {
  c10::cuda::launch_vendor(name, [&] {
    {
      // The watchdog takes the handle only once the group is broken.
      std::unique_lock lock(calls_);
      if (is_broken()) {
        lock.unlock();
        throw_if_broken();
      }
      call(handle_);
    }
    wait_until_ready(patience);
  });
}

std::string Communicator::find_loss(Stall& stall) {
  const bool is_waiting = stall.look_at(*progress_);
  const auto account = [&](const std::string& what) {
    const Meeting::Place place = stall.place(rank_);
    return place.description() + what + meeting_.call_the_roll(place);
  };
  if (acquire(progress_->trouble) == Progress::kDesertion)
    return c10::str("rank ", progress_->other_rank, " did not see collective ",
                    progress_->ours.sequence, " through");
  if (const ncclResult_t state = status(); c10::cuda::StatusTraits<ncclResult_t>::failed(state)) {
    const auto error = c10::cuda::StatusTraits<ncclResult_t>::diagnose(state);
    const std::string what =
        c10::str(error.text, " (", error.name, error.reason.empty() ? "" : "; ", error.reason, ')');
    return is_waiting ? account(" ended because " + what) : what;
  }
  if (const int64_t waited = vain_wait_ms_; waited != 0) {
    const std::string what = c10::str(" was waited for longer than ", waited, " ms");
    return is_waiting ? account(what) : "a call that had not begun" + what;
  }
  if (!is_waiting) return {};
  if (stall.is_connecting() && stall.has_aged_by(kQuietWait) && meeting_.was_given_up())
    return account(" was given up by another rank");
  if (stall.age() >= stall.timeout())
    return account(c10::str(" did not end within ", stall.timeout().count(), " ms"));
  if (stall.age() >= kQuietWait && !std::exchange(stall.is_announced, true))
    meeting_.announce(stall.place(rank_));
  return {};
}

std::string Communicator::find_trouble(Stall& stall) {
  const auto is_mismatched = [this] { return acquire(progress_->trouble) == Progress::kMismatch; };
  // NCCL may choke on a peer's data before this device has compared the signatures.
  std::string trouble = is_mismatched() ? "" : find_loss(stall);
  if (!is_mismatched()) return trouble;
  trouble = describe_mismatch(*progress_, rank_);
  meeting_.tell_of_mismatch(trouble);
  std::this_thread::sleep_for(kMismatchGrace);
  return trouble;
}

void Communicator::watch() noexcept {
  bool knows_of_leaving = false;
  bool leaves_in_order = false;
  try {
    for (Stall stall; acquire(progress_->is_aborted) == 0 && !leaves_in_order;) {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kWatchInterval, [&] { return is_leaving_ != knows_of_leaving; });
      knows_of_leaving = is_leaving_;
      lock.unlock();
      if (std::string trouble = find_trouble(stall); !trouble.empty())
        break_off(std::move(trouble));
      leaves_in_order = knows_of_leaving && !is_broken() && !stall.look_at(*progress_);
    }
  } catch (const std::exception& error) {
    break_off(error.what());
  }
  break_off("it has been shut down");
  end_handle(leaves_in_order);
}

// An abort would drop what this rank has yet to send to one that is a little behind.
void Communicator::end_handle(bool in_order) noexcept {
  std::unique_lock lock(calls_);
  ncclComm* const handle = std::exchange(handle_, nullptr);
  lock.unlock();
  if (handle == nullptr) return;
  const c10::cuda::detail::RelaxedCaptureMode spares_other_threads_captures;
  ncclResult_t state = in_order ? nccl().ncclCommFinalize(handle) : ncclInternalError;
  poll_until(kLongestFarewell, [&] {
    return state != ncclInProgress || nccl().ncclCommGetAsyncError(handle, &state) != ncclSuccess;
  });
  C10_CUDA_CHECK_WARN(state == ncclSuccess ? nccl().ncclCommDestroy(handle)
                                           : nccl().ncclCommAbort(handle));
}

void Communicator::leave() {
  std::unique_lock lock(mutex_);
  is_leaving_ = true;
  lock.unlock();
  changed_.notify_all();
  poll_until(kLongestFarewell, [this] { return is_broken(); });
}

void Communicator::wait_until_gone() {
  if (watchdog_ended_.valid()) std::exchange(watchdog_ended_, {}).wait_for(kLongestFarewell + 1s);
}

}  // namespace c10d::detail::inline sconce
