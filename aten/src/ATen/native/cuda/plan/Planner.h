#pragma once

#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/jit/Background.h>
#include <ATen/native/cuda/plan/PlanCache.h>
#include <ATen/native/cuda/plan/Selection.h>
#include <c10/core/Allocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>

namespace at::inline sconce::native::cuda {

/// What a type of problem tells the planner. Each specialises this with:
///   kKind                    a name that no other type has;
///   key(problem)             PlanKey::Words, equal only if a plan for one problem runs the other;
///   options(problem)         the PlanOptions that are in force;
///   routes()                 a span of them, in the order that they are tried;
///   trial(problem, scratch)  a problem with the same key that may be run many times.
/// One that takes part in rehearsals adds:
///   kVendorRoute             the name of the first route that calls a library;
///   rehearse(problem, start)  compiles what a stand-in needs and, if told to, starts that library.
template <class Problem>
struct Planning;

template <class Problem>
class Planner {
 public:
  /// Runs the cached plan, or chooses one. Untimed, that is the first candidate that does not
  /// refuse. Timed, it is the one named in the disk cache, or else the fastest.
  static void run(const Problem& problem) {
    const PlanOptions options = Rules::options(problem);
    const PlanKey key = key_of(problem, options);
    if (!run_cached(key, problem)) choose_and_run(key, options, problem);
  }

  static PlanKey key_of(const Problem& problem, PlanOptions options) {
    return {Rules::key(problem), Rules::kKind, options.bits(), c10::cuda::current_device()};
  }

 private:
  using Rules = Planning<Problem>;

  static bool run_cached(const PlanKey& key, const Problem& problem) {
    const std::shared_ptr<const Plan> plan = find_plan(key);
    if (plan == nullptr) return false;
    static_cast<const PlanFor<Problem>&>(*plan).run(problem);
    if (c10::cuda::current_stream_is_capturing()) c10::cuda::keep_alive_in_graph(plan);
    return true;
  }

  SCONCE_COLD static void choose_and_run(PlanKey key, PlanOptions options, const Problem& problem) {
    if constexpr (requires { Rules::kVendorRoute; }) {
      if (c10::detail::is_rehearsing()) return rehearse(options, problem);
    }
    if (options.timed || options.deterministic || !at::cuda::jit::may_stand_in())
      return select_and_run(key, options, problem, Patience::Wait);
    try {
      PlanOptions deferring = options;
      deferring.may_defer = at::cuda::kernel_choice() == at::cuda::KernelChoice::FirstReady;
      return select_and_run(key, deferring, problem, Patience::StartCompiling);
    } catch (const c10::detail::StillCompiling&) {
      options.stand_in = true;  // The key stays free, so the next call looks again.
    }
    key.options = options.bits();
    if (!run_cached(key, problem)) select_and_run(key, options, problem, Patience::None);
  }

  static void rehearse(PlanOptions options, const Problem& problem) {
    const bool is_vendors = !compile_own_kernel(options, problem);
    Rules::rehearse(problem, is_vendors && !at::cuda::jit::background::is_paused());
  }

  /// False if the problem is the vendor's.
  static bool compile_own_kernel(PlanOptions options, const Problem& problem) {
    const PatienceGuard guard(Patience::StartCompiling);
    try {
      for (const Route<Problem>& route : Rules::routes()) {
        if (route.name == Rules::kVendorRoute) break;
        for (const Candidate<Problem>& candidate : route.candidates(problem, options)) {
          if (candidate.build()) return false;
        }
      }
    } catch (const c10::detail::StillCompiling&) {
      return true;
    }
    return false;
  }

  static void select_and_run(PlanKey key, PlanOptions options, const Problem& problem,
                             Patience patience) {
    // Loading a library or a kernel is barred during a capture unless the thread is relaxed.
    const c10::cuda::CUDAStreamCaptureModeGuard relaxed(cudaStreamCaptureModeRelaxed);
    Selection<Problem> selection(Rules::routes(), problem, patience);
    typename Selection<Problem>::Chosen plan;
    if (options.timed) {
      if (const auto name = stored_choice(key)) plan = selection.first_that_runs(options, *name);
      if (plan == nullptr && c10::cuda::current_stream_is_capturing()) {
        options.timed = false;  // The timed key stays free for the first call outside a capture.
        key.options = options.bits();
        if (run_cached(key, problem)) return;
      } else if (plan == nullptr) {
        DataPtr scratch;
        plan = selection.fastest(options, Rules::trial(problem, scratch));
        if (plan != nullptr) {
          store_choice(key, *plan);
          selection.run(plan);
        }
      }
    }
    if (plan == nullptr) plan = selection.first_that_runs(options);
    if (plan == nullptr) selection.give_up();
    log_choice(key, *plan);
    remember_plan(key, std::move(plan));
  }
};

}  // namespace at::inline sconce::native::cuda
