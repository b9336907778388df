#pragma once

#include <ATen/native/cuda/plan/PlanCache.h>
#include <ATen/native/cuda/plan/Route.h>
#include <c10/core/Allocator.h>

namespace at::inline sconce::native::cuda {

/// Runs the cached plan for `key` on `problem`. False if there is none.
bool run_cached_plan(const PlanKey& key, const void* problem);

/// Chooses a plan among `routes`, runs it on `problem` and caches it. Untimed, that is the first
/// candidate that does not refuse. Timed, it is the one named in the disk cache, or else the
/// fastest on `trial`: a problem with the same key that may be run many times.
void plan_and_run(PlanKey key, PlanOptions options, const std::vector<Route>& routes,
                  const void* problem, const void* trial);

/// Device memory for the current stream; during a capture, from the graph's own pool.
DataPtr allocate_workspace(size_t bytes);

}  // namespace at::inline sconce::native::cuda
