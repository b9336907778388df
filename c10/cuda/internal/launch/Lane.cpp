#include <c10/cuda/internal/launch/Lane.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/launch/LaunchMemory.h>
#include <c10/util/internal/Settings.h>

#include <fmt/format.h>

#include <algorithm>

namespace c10::cuda::inline sconce::detail {
namespace {

// The lane's number fills the top of an id; the rest lasts for years of back-to-back launches.
constexpr int kCounterBits = 44;
// The stream's own stamp costs about as much as a launch, so this adds under 1%.
constexpr uint64_t kLaunchesPerStreamStamp = 128;

struct LaneDirectory {
  std::mutex mutex;
  std::vector<Lane*> lanes;
};

LaneDirectory& lane_directory() {
  static auto* const instance = new LaneDirectory;
  return *instance;
}

}  // namespace

std::string LaunchInfo::where() const {
  if (!launch_site.known()) return "called at " + op_site.str();
  if (!op_site.known()) return "launched at " + launch_site.str();
  return fmt::format("called at {}, launched at {}", op_site.str(), launch_site.str());
}

Lane::Lane(const CUDAStream& stream, uint64_t number)
    : blocking(c10::detail::settings().launch_blocking),
      stream_(stream),
      stamp_(static_cast<Word*>(take_mapped_cell())),
      registry_(CUDAKernelLaunchRegistry::get_singleton_ref()),
      last_id_(number << kCounterBits),
      reached_(number << kCounterBits),
      last_stamp_by_stream_(number << kCounterBits) {}

Lane& Lane::create(const CUDAStream& stream) {
  static std::mutex creation;  // apart from the directory's, which reporting an error here needs
  const std::lock_guard creating(creation);
  if (Lane* const raced = stream.state().lane.load(std::memory_order_acquire)) return *raced;
  auto* const lane = new Lane(stream, all().size() + 1);
  const std::lock_guard lock(lane_directory().mutex);
  lane_directory().lanes.push_back(lane);
  stream.state().lane.store(lane, std::memory_order_release);
  return *lane;
}

std::vector<Lane*> Lane::all() {
  if (mapped_memory_lost) return {};
  const std::lock_guard lock(lane_directory().mutex);
  return lane_directory().lanes;
}

uint64_t Lane::note_reached(uint64_t id) noexcept {
  uint64_t known = reached_.load(std::memory_order_acquire);
  while (known < id && !reached_.compare_exchange_weak(known, id, std::memory_order_acq_rel)) {
  }
  return std::max(known, id);
}

bool is_idle(Lane& lane) noexcept {
  return std::ranges::all_of(
      lane.records(), [&](const LaunchRecord& record) { return lane.has_passed(record.horizon); });
}

void Lane::wait() {
  const RelaxedCaptureMode relaxed;
  const StreamWait wait(stream_);
  C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(stream_));
  wait.finished();
}

bool Lane::is_due_for_stamp(uint64_t id) noexcept {
  const uint64_t last = last_stamp_by_stream_.load(std::memory_order_relaxed);
  if (id < last + kLaunchesPerStreamStamp) return false;
  last_stamp_by_stream_.store(id, std::memory_order_relaxed);
  return true;
}

std::optional<LaunchRecord> Lane::read(uint64_t id) const noexcept {
  const Entry& entry = ring_[id % kRingSize];
  if (entry.id != id) return std::nullopt;
  const LaunchRecord record{{entry.kernel, entry.op, entry.op_site, entry.launch_site, entry.graph,
                             entry.stamps, entry.origin},
                            id,
                            entry.horizon};
  return entry.id == id ? std::optional(record) : std::nullopt;
}

std::vector<LaunchRecord> Lane::records() const {
  std::vector<LaunchRecord> records;
  const uint64_t last = last_id_.load(std::memory_order_acquire);
  for (uint64_t id = last - kRingSize + 1; id <= last; ++id) {
    if (const auto record = read(id)) records.push_back(*record);
  }
  return records;
}

void Lane::set_stack_trace(uint64_t id, std::string trace) {
  const std::lock_guard lock(stack_traces_mutex_);
  stack_traces_.resize(kRingSize);
  stack_traces_[id % kRingSize] = {id, std::move(trace)};
}

std::string Lane::stack_trace(uint64_t id) const {
  const std::lock_guard lock(stack_traces_mutex_);
  if (stack_traces_.empty() || stack_traces_[id % kRingSize].first != id) return {};
  return stack_traces_[id % kRingSize].second;
}

StreamWait::StreamWait(const CUDAStream& stream) {
  Lane* const lane = stream.state().lane.load(std::memory_order_acquire);
  if (lane != nullptr) marks_.push_back({lane, lane->next_id()});
}

StreamWait::StreamWait(int device) {
  for (Lane* lane : Lane::all()) {
    if (lane->device() == device) marks_.push_back({lane, lane->next_id()});
  }
}

void StreamWait::finished() const noexcept {
  for (const Mark& mark : marks_) mark.lane->note_reached(mark.id);
}

}  // namespace c10::cuda::inline sconce::detail
