#include <torch/csrc/distributed/c10d/internal/nccl/Incident.h>

#include <c10/util/internal/BoundedCache.h>
#include <torch/csrc/distributed/c10d/internal/Collective.h>

#include <atomic>
#include <condition_variable>

namespace c10d::detail::inline sconce {
namespace {

struct Incidents {
  std::mutex mutex;
  std::condition_variable added;
  c10::detail::BoundedCache<int64_t, std::string, 256> causes;
};

Incidents& incidents() {
  static auto* const all = new Incidents;
  return *all;
}

}  // namespace

int64_t new_group_number() {
  static constinit std::atomic<int64_t> count = 0;
  return ++count;
}

void record_incident(int64_t group, std::string cause) {
  Incidents& all = incidents();
  const std::scoped_lock lock(all.mutex);
  if (all.causes.find(group) == nullptr) all.causes.add(group, std::move(cause));
  all.added.notify_all();
}

std::string cause_of_incident(int64_t group) {
  Incidents& all = incidents();
  std::unique_lock lock(all.mutex);
  const bool is_known = all.added.wait_for(lock, std::chrono::seconds(3),
                                           [&] { return all.causes.find(group) != nullptr; });
  return c10::str("the group is broken", is_known ? ": " + *all.causes.find(group) : "");
}

std::string describe_call(const at::math::Signature& call) {
  const auto op = static_cast<OpType>(call.op);
  std::string text = name_of(op);
  if (op != OpType::BARRIER) {
    const bool is_dtype =
        call.dtype >= 0 && call.dtype < static_cast<int>(c10::ScalarType::Undefined);
    text +=
        c10::str(" of ", call.count == call.kAny ? "uneven parts of" : c10::str(call.count), ' ',
                 is_dtype ? static_cast<c10::ScalarType>(call.dtype) : c10::ScalarType::Undefined);
  }
  if (op == OpType::BROADCAST) text += c10::str(" from rank ", call.detail);
  if (op == OpType::ALLREDUCE || op == OpType::REDUCE_SCATTER)
    text += c10::str(" by ", name_of(static_cast<ReduceOp::RedOpType>(call.detail)));
  if (call.skips > 0) text += c10::str(", after ", call.skips, " dropped request(s)");
  return text;
}

std::string describe_verdict(c10::IntArrayRef values, c10::IntArrayRef notes) {
  const std::string start = c10::str("collective ", values[1], " failed, as ");
  if (values[0] == at::math::Handshake::Verdict::kBroken)
    return start + cause_of_incident(notes[0]);
  return c10::str(start, "the data of rank ", values[2],
                  values[3] > 1 ? c10::str(" and ", values[3] - 1, " more") : "",
                  " had failed; the group is still usable");
}

}  // namespace c10d::detail::inline sconce
