#pragma once

#include <ATen/ceil_div.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace at::inline sconce::native::cuda {

struct PlanOptions {
  bool timed = false;
  bool deterministic = false;
  bool tf32 = false;

  int32_t bits() const { return (timed ? 1 : 0) | (deterministic ? 2 : 0) | (tf32 ? 4 : 0); }
};

/// Queues the work for any problem with the key that it was built for.
using Runner = std::function<void(const void* problem)>;

template <class Problem, class Run>
Runner runner(Run run) {
  return
      [run = std::move(run)](const void* problem) { run(*static_cast<const Problem*>(problem)); };
}

/// One way to run a problem.
struct Candidate {
  /// Unique within its route, and the same in every process: it is what the disk cache keeps.
  std::string name;
  /// May be slow. To refuse the problem it returns null, or it or its result throws a vendor's
  /// error.
  std::function<Runner()> build;
};
using Candidates = std::vector<Candidate>;

/// Lets candidates for `translate(problem)` stand for the problem itself.
template <class Problem, class Translate>
Candidates translated(Candidates candidates, Translate translate) {
  for (Candidate& candidate : candidates) {
    candidate.build = [build = std::move(candidate.build), translate] {
      Runner inner = build();
      if (!inner) return inner;
      return runner<Problem>([run = std::move(inner), translate](const Problem& problem) {
        const auto other = translate(problem);
        run(&other);
      });
    };
  }
  return candidates;
}

/// A library or a family of kernels.
struct Route {
  const char* name;
  /// Best guess first. Empty if the route does not apply or, unless timed, is not expected to win.
  std::function<Candidates(PlanOptions)> candidates;
  /// Taken only when all before it have refused, and never timed against them.
  bool last_resort = false;
};

/// The largest power of two, up to 16, that divides all of these addresses and byte counts.
template <class... Values>
int64_t common_alignment(Values... values) {
  return int64_t{1} << std::countr_zero((std::bit_cast<uint64_t>(values) | ... | 16U));
}

}  // namespace at::inline sconce::native::cuda
