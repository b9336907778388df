#pragma once

// What planning leaves on the disk and in the log.

#include <ATen/native/cuda/plan/PlanCache.h>

#include <optional>
#include <string>

namespace at::inline sconce::native::cuda {

/// The name of the plan that timing chose, in any process with this card and these libraries.
std::optional<std::string> stored_choice(const PlanKey& key);
void store_choice(const PlanKey& key, const Plan& plan);

/// These print under SCONCE_LOG_PLANS=1.
void log_time(const Plan& plan, double seconds);
void log_choice(const PlanKey& key, const Plan& plan);

}  // namespace at::inline sconce::native::cuda
