#pragma once

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Alignment.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace at::inline sconce::native::cuda {

struct PlanOptions {
  bool timed = false;
  bool deterministic = false;
  bool tf32 = false;
  bool exhaustive = false;  ///< Lists hopeless candidates too. No plan is made with it.
  bool stand_in = false;    ///< The plan serves only while a better one's kernel is missing.
  /// A route may throw StillCompiling, to be asked for a stand-in. No part of a plan's key.
  bool may_defer = false;

  int32_t bits() const {
    return (timed ? 1 : 0) | (deterministic ? 2 : 0) | (tf32 ? 4 : 0) | (stand_in ? 8 : 0);
  }
};

/// Queues the work for any problem with the key that it was built for.
template <class Problem>
using Runner = std::function<void(const Problem&)>;

/// One way to run a problem. It uses no address of the problem that it was listed for.
template <class Problem>
struct Candidate {
  /// Unique within its route, and the same in every process: it is what the disk cache keeps.
  std::string name;
  /// May be slow. To refuse the problem it returns null, or it or its result throws a vendor's
  /// error.
  std::function<Runner<Problem>()> build;
};

template <class Problem>
using Candidates = std::vector<Candidate<Problem>>;

/// For a route with nothing to choose or to build.
template <class Problem>
Candidates<Problem> only(const char* name, void (*run)(const Problem&)) {
  return {{name, [run] { return Runner<Problem>(run); }}};
}

/// Lets candidates for `translate(problem)` stand for the problem itself.
template <class Problem, class Other, class Translate>
Candidates<Problem> translated(const Candidates<Other>& others, Translate translate) {
  Candidates<Problem> candidates;
  for (const Candidate<Other>& other : others) {
    candidates.push_back({other.name, [build = other.build, translate]() -> Runner<Problem> {
                            Runner<Other> inner = build();
                            if (!inner) return nullptr;
                            return [run = std::move(inner), translate](const Problem& problem) {
                              run(translate(problem));
                            };
                          }});
  }
  return candidates;
}

/// A library or a family of kernels.
template <class Problem>
struct Route {
  const char* name;
  /// Best guess first. Empty if the route does not apply or, unless timed, is not expected to win.
  Candidates<Problem> (*candidates)(const Problem&, PlanOptions);
  /// Taken only when all before it have refused, and never timed against them.
  bool last_resort = false;
};

}  // namespace at::inline sconce::native::cuda
