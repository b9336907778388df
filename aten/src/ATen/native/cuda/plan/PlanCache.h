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

  struct Hash {
    size_t operator()(const PlanKey& key) const noexcept {
      constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
      uint64_t sum = key.options * 64 + key.device;
      uint64_t factor = kOdd;
#pragma GCC \
    unroll 32  // The factors fold to constants, and the products do not wait for each other.
      for (const int64_t word : key.words) sum += word * (factor *= kOdd);
      return sum ^ sum >> 32;
    }
  };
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
