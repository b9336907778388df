#include <ATen/program/run/Shortcuts.h>

#include <ATen/core/internal/Registry.h>

#if SCONCE_WITH_CUDA
#include <ATen/program/run/cuda/Replay.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>
#endif

namespace at::inline sconce::program {

// A mode or a user's kernel must see each op. Inside an operator, every launch would be recorded as
// that one's.
bool Shortcuts::apply() const {
  if (!bound_.plan.size_work && !bound_.plan.replayable) return false;
#if SCONCE_WITH_CUDA
  if (bound_.device.is_cuda() && Replay::is_callers_capture_under_way()) return false;
#endif
  return c10::detail::OperatorEntry::with_modes({}).empty() &&
         !c10::detail::Registry::instance().has_overrides() &&
         c10::detail::current_op.op == nullptr;
}

bool Shortcuts::is_capture_due([[maybe_unused]] const Entry& entry) const {
#if SCONCE_WITH_CUDA
  const Replay* const replay = entry.shortcut->replay.get();
  return entry.nodes_to_capture != 0 && (replay == nullptr || replay->has_lost_its_memory()) &&
         credit_ >= kCallsPerCapture && Replay::can_capture_now(bound_);
#else
  return false;
#endif
}

std::shared_ptr<const Shortcut> Shortcuts::find(const Shape& shape, const Stack& inputs) {
  std::shared_ptr<const Shortcut> replaced;  // These are destroyed outside the lock.
  std::shared_ptr<const Shortcut> evicted;
  std::unique_lock lock(mutex_);
  credit_ = std::min(credit_ + 1, kMostCredit);
  const std::shared_ptr<Entry>* const found = entries_.find_and_renew(shape);
  if (found == nullptr) return nullptr;
  (*found)->last_call = ++calls_;
  if ((*found)->failures >= kMostFailures) return (*found)->shortcut;
  const size_t nodes_to_capture = is_capture_due(**found) ? (*found)->nodes_to_capture : 0;
  if (nodes_to_capture == 0 && (*found)->has_been_made) return (*found)->shortcut;
  const std::shared_ptr<Entry> entry = *found;
  const std::unique_lock making(making_, std::try_to_lock);
  if (!making) return entry->shortcut;

  if (nodes_to_capture != 0) credit_ -= kCallsPerCapture;
  lock.unlock();
  std::shared_ptr<const Shortcut> made = make(inputs, nodes_to_capture);
  lock.lock();
  if (made == nullptr || (nodes_to_capture != 0 && made->replay == nullptr)) ++entry->failures;
  if (made != nullptr) {
    entry->has_been_made = true;
    replaced = std::exchange(entry->shortcut, std::move(made));
    if (entry->shortcut->replay != nullptr) evicted = count_graph_of(entry);
  }
  return entry->shortcut;
}

std::shared_ptr<const Shortcut> Shortcuts::count_graph_of(const std::shared_ptr<Entry>& entry) {
  with_graphs_.insert(entry);
  const size_t nodes = bound_.plan.model.graph.main.nodes.size();
  if (with_graphs_.size() <= std::clamp(kMostCapturedNodes / nodes, kFewestGraphs, kMostShapes))
    return nullptr;
  const std::shared_ptr<Entry> oldest = std::ranges::min(with_graphs_, {}, &Entry::last_call);
  with_graphs_.erase(oldest);
  return std::exchange(oldest->shortcut, std::make_shared<Shortcut>());
}

// Nothing here touches what the call reads or writes, so after any error it can run as usual.
std::shared_ptr<const Shortcut> Shortcuts::make(const Stack& inputs,
                                                [[maybe_unused]] size_t nodes_to_capture) {
#if SCONCE_WITH_CUDA
  // No request's failure may be thrown here, where it would be swallowed.
  std::optional<c10::cuda::FailureScope> own_failures;
  if (bound_.device.is_cuda()) own_failures.emplace();
#endif
  std::shared_ptr<Shortcut> made;
  try {
    Stack values = bound_.size_values(inputs, CallSite::unknown());
    std::set<const StorageImpl*> seen{nullptr};
    size_t bytes = 0;
    for (const IValue& value : values) {
      const StorageImpl* const storage = storage_of(value);
      if (seen.insert(storage).second && !bound_.owns(storage)) bytes += storage->nbytes();
    }
    if (size_value_bytes_ + bytes > kMostSizeValueBytes) {
      values.clear();
      bytes = 0;
    }
    size_value_bytes_ += bytes;
    const auto destroy = [this, bytes](const Shortcut* shortcut) {
      size_value_bytes_ -= bytes;
      delete shortcut;
    };
    made = std::shared_ptr<Shortcut>(new Shortcut{std::move(values)}, destroy);
#if SCONCE_WITH_CUDA
    if (nodes_to_capture != 0)
      made->replay = std::make_shared<Replay>(bound_, inputs, made->size_values, nodes_to_capture);
#endif
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the call meets what is lasting
  }
  return made;
}

void Shortcuts::add(Shape shape, size_t nodes_to_capture) {
  auto entry = std::make_shared<Entry>(Entry{nodes_to_capture});
  const std::scoped_lock lock(mutex_);
  if (entries_.find(shape) != nullptr) return;
  entry = entries_.add(std::move(shape), std::move(entry));
  with_graphs_.erase(entry);
}

void Shortcuts::drop_replay(const Shape& shape) {
  const std::scoped_lock lock(mutex_);
  if (const std::shared_ptr<Entry>* const entry = entries_.find(shape)) {
    ++(*entry)->failures;
    (*entry)->shortcut = std::make_shared<Shortcut>();
  }
}

}  // namespace at::inline sconce::program
