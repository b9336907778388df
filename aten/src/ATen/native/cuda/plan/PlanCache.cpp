#include <ATen/native/cuda/plan/PlanCache.h>

#include <c10/macros/Macros.h>
#include <c10/util/internal/PerThread.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace at::inline sconce::native::cuda {
namespace {

struct Hash {
  size_t operator()(const PlanKey& key) const noexcept {
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    uint64_t sum = key.options * 64 + key.device;
    uint64_t factor = kOdd;
#pragma GCC \
    unroll 32  // The factors fold to constants, and the products do not wait for each other.
    for (const int64_t word : key.words) sum += word * (factor *= kOdd);
    return (sum ^ sum >> 32) * kOdd >> 32;
  }
};

struct SharedPlans {
  std::mutex mutex;
  std::unordered_map<PlanKey, std::shared_ptr<const Plan>, Hash> plans;
  std::deque<PlanKey> oldest_first;
};

// Leaked: the vendor libraries may be gone by the time that statics are destroyed.
SharedPlans& shared_plans() {
  static auto* const plans = new SharedPlans;
  return *plans;
}

std::atomic<uint64_t> generation = 0;

// Set-associative, so that two layers of a model with one hash do not keep evicting each other.
struct RecentPlans {
  static constexpr size_t kWays = 4;
  struct Entry {
    PlanKey key{};
    std::shared_ptr<const Plan> plan;
  };
  using Set = std::array<Entry, kWays>;

  Set& set_of(const PlanKey& key) { return sets[Hash()(key) % sets.size()]; }

  std::array<Set, kRecentPlans / kWays> sets;
  uint64_t made_in = generation;
};

RecentPlans& recent() {
  using Table = c10::detail::PerThread<RecentPlans>;
  if (Table::get().made_in != generation.load(std::memory_order_relaxed)) [[unlikely]]
    Table::reset();
  return Table::get();
}

void put_first(RecentPlans::Set& set, const PlanKey& key, std::shared_ptr<const Plan> plan) {
  std::move_backward(set.begin(), set.end() - 1, set.end());
  set.front() = {key, std::move(plan)};
}

}  // namespace

std::shared_ptr<const Plan> find_plan(const PlanKey& key) {
  RecentPlans::Set& set = recent().set_of(key);
  for (const RecentPlans::Entry& entry : set) {
    if (entry.key == key && entry.plan != nullptr) return entry.plan;
  }
  SharedPlans& shared = shared_plans();
  std::unique_lock lock(shared.mutex);
  const auto found = shared.plans.find(key);
  if (found == shared.plans.end()) return nullptr;
  std::shared_ptr<const Plan> plan = found->second;
  lock.unlock();
  put_first(set, key, plan);
  return plan;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace does move it.
void remember_plan(const PlanKey& key, std::shared_ptr<const Plan> plan) {
  SharedPlans& shared = shared_plans();
  decltype(shared.plans)::node_type evicted;  // Destroyed outside the lock.
  const std::lock_guard lock(shared.mutex);
  if (!shared.plans.try_emplace(key, std::move(plan)).second) return;
  shared.oldest_first.push_back(key);
  if (shared.plans.size() > kMaxCachedPlans) {
    evicted = shared.plans.extract(shared.oldest_first.front());
    shared.oldest_first.pop_front();
  }
}

size_t cached_plan_count() {
  const std::lock_guard lock(shared_plans().mutex);
  return shared_plans().plans.size();
}

void forget_plans() {
  const std::lock_guard lock(shared_plans().mutex);
  shared_plans().plans.clear();
  shared_plans().oldest_first.clear();
  ++generation;
}

}  // namespace at::inline sconce::native::cuda
