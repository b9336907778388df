#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include <map>
#include <mutex>

namespace c10d::inline sconce {
namespace {

struct GroupNames {
  std::mutex mutex;
  std::map<std::string, c10::intrusive_ptr<ProcessGroup>> groups;
};

std::atomic<bool> threads_are_isolated = false;

GroupNames& group_names() {
  static auto* const shared = new GroupNames;
  thread_local GroupNames own;
  return threads_are_isolated ? own : *shared;
}

}  // namespace

void ProcessGroup::setBackend(c10::DeviceType device, BackendType /*type*/,
                              const std::optional<c10::intrusive_ptr<Backend>>& backend) {
  TORCH_CHECK_NOT_IMPLEMENTED(device == c10::kCUDA, "there is no back end for ", device);
  TORCH_CHECK_VALUE(backend && *backend && (*backend)->getRank() == getRank() &&
                        (*backend)->getSize() == getSize(),
                    "the back end must be rank ", getRank(), " of ", getSize(),
                    ", as its group is");
  backend_ = *backend;
}

c10::intrusive_ptr<Backend> ProcessGroup::getBackend(c10::DeviceType device) const {
  TORCH_CHECK(device == c10::kCUDA && backend_, "the group has no back end for ", device);
  return backend_;
}

ProcessGroup::Queued ProcessGroup::run(const detail::Collective& call) {
  return getDefaultBackend()->run(call);
}

void ProcessGroup::note_skip(int peer, detail::Catcher catcher) noexcept {
  if (backend_) backend_->note_skip(peer, catcher);
}

void register_process_group(const std::string& name,
                            const c10::intrusive_ptr<ProcessGroup>& group) {
  TORCH_CHECK_VALUE(group, "the group is null");
  GroupNames& names = group_names();
  const std::scoped_lock lock(names.mutex);
  TORCH_CHECK_VALUE(names.groups.emplace(name, group).second, "a group is already named '", name,
                    "'");
}

c10::intrusive_ptr<ProcessGroup> resolve_process_group(const std::string& name) {
  GroupNames& names = group_names();
  const std::scoped_lock lock(names.mutex);
  const auto found = names.groups.find(name);
  TORCH_CHECK_VALUE(found != names.groups.end(), "no group is named '", name,
                    "': call c10d::register_process_group first");
  return found->second;
}

// In these a group ends outside the lock, since that waits for its work.
void unregister_process_group(const std::string& name) {
  GroupNames& names = group_names();
  std::unique_lock lock(names.mutex);
  const auto removed = names.groups.extract(name);
  lock.unlock();
}

void unregister_all_process_groups() {
  GroupNames& names = group_names();
  std::unique_lock lock(names.mutex);
  const auto removed = std::exchange(names.groups, {});
  lock.unlock();
}

void set_thread_isolation_mode(bool enable) { threads_are_isolated = enable; }

}  // namespace c10d::inline sconce
