#include <ATen/native/cuda/plan/PlanCache.h>

#include <c10/core/internal/Rehearsal.h>
#include <c10/macros/Macros.h>
#include <c10/util/internal/BoundedCache.h>
#include <c10/util/internal/PerThread.h>

#include <atomic>
#include <mutex>
#include <utility>

namespace at::inline sconce::native::cuda {
namespace {

template <size_t kCapacity>
using Plans =
    c10::detail::BoundedCache<PlanKey, std::shared_ptr<const Plan>, kCapacity, PlanKey::Hash>;

struct SharedPlans {
  std::mutex mutex;
  Plans<kMaxCachedPlans> plans;
};

// Leaked: the vendor libraries may be gone by the time that statics are destroyed.
SharedPlans& shared_plans() {
  static auto* const plans = new SharedPlans;
  return *plans;
}

std::atomic<uint64_t> generation = 0;

struct RecentPlans {
  Plans<kRecentPlans> plans;
  uint64_t made_in = generation;
};

RecentPlans& recent() {
  using Table = c10::detail::PerThread<RecentPlans>;
  if (Table::get().made_in != generation.load(std::memory_order_relaxed)) [[unlikely]]
    Table::reset();
  return Table::get();
}

C10_NOINLINE std::shared_ptr<const Plan> find_shared_plan(const PlanKey& key) {
  if (c10::detail::is_rehearsing()) return nullptr;  // It must run none.
  SharedPlans& shared = shared_plans();
  std::unique_lock lock(shared.mutex);
  const auto* found = shared.plans.find(key);
  if (found == nullptr) return nullptr;
  std::shared_ptr<const Plan> plan = *found;
  lock.unlock();
  recent().plans.add(key, plan);
  return plan;
}

}  // namespace

std::shared_ptr<const Plan> find_plan(const PlanKey& key) {
  const auto* plan = recent().plans.find(key);
  return plan != nullptr ? *plan : find_shared_plan(key);
}

void remember_plan(const PlanKey& key, std::shared_ptr<const Plan> plan) {
  SharedPlans& shared = shared_plans();
  std::shared_ptr<const Plan> evicted;  // Destroyed outside the lock.
  {
    const std::lock_guard lock(shared.mutex);
    if (shared.plans.find(key) == nullptr) evicted = shared.plans.add(key, std::move(plan));
  }
  find_shared_plan(key);  // Spares this thread's second call the lock, and an allocation.
}

size_t cached_plan_count() {
  const std::lock_guard lock(shared_plans().mutex);
  return shared_plans().plans.size();
}

void forget_plans() {
  const std::lock_guard lock(shared_plans().mutex);
  shared_plans().plans.clear();
  ++generation;
}

}  // namespace at::inline sconce::native::cuda
