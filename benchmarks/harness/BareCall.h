#pragma once

#include "Harness.h"

#if !BENCH_LIBTORCH
#include <c10/cuda/FaultInjection.h>

namespace bench {

/// The host's time for `op`, and how far that is over its floor: the one call of `entry` that it
/// makes, whose arguments are given to `floor` again and again. The two alternate, as a launch's
/// cost drifts.
template <class Result, class... Args, class Op, class Floor>
void time_over_bare_call(State& state, const c10::cuda::Entry<Result(Args...)>& entry, Op op,
                         const Floor& floor) {
  const auto batch = [](auto call) {
    constexpr int kCalls = 128;
    const double seconds = detail::seconds_of(detail::repeat(call), kCalls) / kCalls;
    detail::synchronize();
    return seconds;
  };
  std::vector<double> whole;
  std::vector<double> excess;
  for (int round = 0; round < 200; ++round) {
    whole.push_back(batch(std::ref(op)));
    const c10::cuda::ReplacedEntry<Result(Args...)> intercepted(entry, [&](Args... args) {
      void* const replacement = entry.exchange_replacement(nullptr);
      excess.push_back(whole.back() - batch([&] { return floor(args...); }));
      entry.exchange_replacement(replacement);
      return Result{};
    });
    op();
  }
  TORCH_CHECK(excess.size() == whole.size(), "the op does not make exactly one such call");
  state.counters["over_bare_call_ns"] = median(excess) * 1e9;
  report_seconds(state, median(whole));
}

template <class Entry, class Op>
void time_over_bare_call(State& state, const Entry& entry, Op op) {
  time_over_bare_call(state, entry, std::move(op), entry);
}

}  // namespace bench
#endif
