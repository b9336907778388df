#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

namespace at::inline sconce::native::cuda {

/// A problem without its addresses: sizes, strides, alignments, epilogue and precision.
struct PlanKey {
  using Words = std::array<int64_t, 26>;

  Words words;
  const char* kind;  ///< The name of the problem's type, compared by address.
  int32_t options;   ///< PlanOptions::bits()
  int32_t device;

  bool operator==(const PlanKey&) const = default;
};

/// A chosen way to run every problem with one key: a PlanFor the type that the key names.
struct Plan {
  std::string name;
};

/// The cache drops its oldest plan beyond this many. Each thread also keeps its recent ones.
inline constexpr size_t kMaxCachedPlans = 1024;
inline constexpr size_t kRecentPlans = 256;

/// Null on a miss. Takes no lock if this thread has used the plan recently.
std::shared_ptr<const Plan> find_plan(const PlanKey& key);
void remember_plan(const PlanKey& key, std::shared_ptr<const Plan> plan);

size_t cached_plan_count();
void forget_plans();

}  // namespace at::inline sconce::native::cuda
