#pragma once

#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/cuda/plan/PlanRecords.h>
#include <ATen/native/cuda/plan/Route.h>
#include <ATen/native/cuda/plan/Stopwatch.h>
#include <c10/core/internal/Rehearsal.h>
#include <c10/cuda/CUDAErrors.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <exception>
#include <limits>
#include <span>

namespace at::inline sconce::native::cuda {

using at::cuda::jit::Patience;
using at::cuda::jit::PatienceGuard;

/// Any number of threads may run it at once.
template <class Problem>
struct PlanFor : Plan {
  Runner<Problem> run;
};

/// The search among routes for one problem's plan.
template <class Problem>
class Selection {
 public:
  using Chosen = std::shared_ptr<const PlanFor<Problem>>;

  /// With no patience at all, it passes over candidates whose kernels are not compiled.
  Selection(std::span<const Route<Problem>> routes, const Problem& problem,
            Patience patience = Patience::Wait)
      : routes_(routes), problem_(problem), patience_(patience) {}

  /// The plan has been run, if there is one.
  Chosen first_that_runs(PlanOptions options, std::string_view wanted = {}) {
    for (const Route<Problem>& route : routes_) {
      if (!wanted.empty() && !wanted.starts_with(prefix_of(route))) continue;
      for (const Candidate<Problem>& candidate : route.candidates(problem_, options)) {
        if (!wanted.empty() && wanted != prefix_of(route) + candidate.name) continue;
        Chosen plan;
        const bool accepted = attempt([&] {
          plan = build(route, candidate);
          if (plan != nullptr) run(plan);
        });
        if (accepted && plan != nullptr) return plan;
      }
    }
    return nullptr;
  }

  /// Null if there is nothing to time.
  Chosen fastest(PlanOptions options, const Problem& trial) {
    Chosen best;
    double best_seconds = std::numeric_limits<double>::infinity();
    for (const Route<Problem>& route : routes_) {
      if (route.last_resort) continue;
      int timed = 0;
      for (const Candidate<Problem>& candidate : route.candidates(problem_, options)) {
        if (timed == kMostTimedPerRoute) break;
        try {
          attempt([&] {
            const Chosen plan = build(route, candidate);
            if (plan == nullptr) return;
            ++timed;
            const double seconds = time_on_device([&] { plan->run(trial); }, best_seconds);
            log_time(*plan, seconds);
            if (seconds >= best_seconds) return;
            best = plan;
            best_seconds = seconds;
          });
        } catch (const OutOfMemoryError&) {  // expected of engines with large workspaces
        }
      }
    }
    return best;
  }

  void run(const Chosen& plan) const {
    plan->run(problem_);
    c10::cuda::keep_alive_in_graph(plan);
  }

  [[noreturn]] void give_up() const {
    if (first_refusal_) std::rethrow_exception(first_refusal_);
    AT_ERROR("no kernel takes this problem");
  }

 private:
  static constexpr int kMostTimedPerRoute = 8;

  static std::string prefix_of(const Route<Problem>& route) {
    return std::string(route.name) + ' ';
  }

  Chosen build(const Route<Problem>& route, const Candidate<Problem>& candidate) const {
    const PatienceGuard guard(route.last_resort ? Patience::Wait : patience_);
    PlanFor<Problem> plan{{prefix_of(route) + candidate.name}, candidate.build()};
    return plan.run ? std::make_shared<const PlanFor<Problem>>(std::move(plan)) : nullptr;
  }

  // A library that is broken, out of memory or has lost its context is reported, not avoided.
  template <class Action>
  bool attempt(Action action) {
    try {
      action();
      return true;
    } catch (const CuDNNError& error) {
      if (error.get_error_code() < CUDNN_STATUS_BAD_PARAM) throw;
      note_refusal();
    } catch (const CuBLASError& error) {
      if (error.get_error_code() == CUBLAS_STATUS_NOT_INITIALIZED) throw;
      note_refusal();
    } catch (const c10::detail::StillCompiling&) {
      if (patience_ != Patience::None) throw;
    }
    return false;
  }

  void note_refusal() {
    if (!first_refusal_) first_refusal_ = std::current_exception();
  }

  std::span<const Route<Problem>> routes_;
  const Problem& problem_;
  Patience patience_;
  std::exception_ptr first_refusal_;
};

}  // namespace at::inline sconce::native::cuda
