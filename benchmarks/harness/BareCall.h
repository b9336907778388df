#pragma once

#include <c10/cuda/FaultInjection.h>

#include <optional>

#include "Harness.h"

namespace bench {

/// The floor under `op`: steps into its call of `entry`, and times that very call alone.
template <class Result, class... Args, class Op>
void time_bare_call(State& state, const c10::cuda::Entry<Result(Args...)>& entry, const Op& op) {
  op();
  std::optional<c10::cuda::ReplacedEntry<Result(Args...)>> intercepted;
  intercepted.emplace(entry, [&](Args... args) {
    void* const replacement = entry.exchange_replacement(nullptr);
    time_launch(state, [&] { return entry(args...); });
    entry.exchange_replacement(replacement);
    return Result{};
  });
  op();
}

}  // namespace bench
