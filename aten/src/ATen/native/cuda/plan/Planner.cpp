#include <ATen/native/cuda/plan/Planner.h>

#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/native/cuda/plan/Stopwatch.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAErrors.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <c10/util/internal/Settings.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <exception>
#include <limits>

namespace at::inline sconce::native::cuda {
namespace {

using at::cuda::jit::BlobStore;

constexpr int kMostTimedPerRoute = 8;

std::string disk_key(const PlanKey& key) {
  using at::cuda::CuBLASLt, at::cuda::CuDNN;
  const cudaDeviceProp& card = c10::cuda::device_properties();
  int driver_version = 0;
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuDriverGetVersion(&driver_version));
  return fmt::format(
      "plan 2; {} x{}; driver {}; cuBLASLt {}; cuDNN {}; {}; {}", card.name,
      card.multiProcessorCount, driver_version,
      CuBLASLt::library.problem() == nullptr ? at::cuda::cublaslt().cublasLtGetVersion() : 0,
      CuDNN::library.problem() == nullptr ? at::cuda::cudnn().cudnnGetVersion() : 0, key.options,
      fmt::join(key.words, " "));
}

class Selection {
 public:
  Selection(const std::vector<Route>& routes, const void* problem)
      : routes_(routes), problem_(problem) {}

  // The plan has been run, if there is one.
  std::shared_ptr<const Plan> first_that_runs(PlanOptions options, std::string_view wanted = {}) {
    for (const Route& route : routes_) {
      if (!wanted.empty() && !wanted.starts_with(fmt::format("{} ", route.name))) continue;
      for (const Candidate& candidate : route.candidates(options)) {
        if (!wanted.empty() && wanted != name_of(route, candidate)) continue;
        std::shared_ptr<const Plan> plan;
        const bool accepted = attempt([&] {
          plan = build(route, candidate);
          if (plan != nullptr) run(plan);
        });
        if (accepted && plan != nullptr) return plan;
      }
    }
    return nullptr;
  }

  // Null if there is nothing to time.
  std::shared_ptr<const Plan> fastest(PlanOptions options, const void* trial) {
    std::shared_ptr<const Plan> best;
    double best_seconds = std::numeric_limits<double>::infinity();
    for (const Route& route : routes_) {
      if (route.last_resort) continue;
      int timed = 0;
      for (const Candidate& candidate : route.candidates(options)) {
        if (timed == kMostTimedPerRoute) break;
        try {
          attempt([&] {
            const std::shared_ptr<const Plan> plan = build(route, candidate);
            if (plan == nullptr) return;
            ++timed;
            const double seconds = time_on_device([&] { plan->run(trial); }, best_seconds);
            if (c10::detail::settings().log_plans) {
              fmt::print(stderr, "sconce:   {:9.1f} us  {}\n", seconds * 1e6, plan->name);
            }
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

  void run(const std::shared_ptr<const Plan>& plan) const {
    plan->run(problem_);
    c10::cuda::keep_alive_in_graph(plan);
  }

  [[noreturn]] void give_up() const {
    if (first_refusal_) std::rethrow_exception(first_refusal_);
    AT_ERROR("no kernel takes this problem");
  }

 private:
  static std::string name_of(const Route& route, const Candidate& candidate) {
    return fmt::format("{} {}", route.name, candidate.name);
  }

  static std::shared_ptr<const Plan> build(const Route& route, const Candidate& candidate) {
    Runner built = candidate.build();
    if (!built) return nullptr;
    return std::make_shared<const Plan>(Plan{name_of(route, candidate), std::move(built)});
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
    }
    return false;
  }

  void note_refusal() {
    if (!first_refusal_) first_refusal_ = std::current_exception();
  }

  const std::vector<Route>& routes_;
  const void* problem_;
  std::exception_ptr first_refusal_;
};

}  // namespace

bool run_cached_plan(const PlanKey& key, const void* problem) {
  const std::shared_ptr<const Plan> plan = find_plan(key);
  if (plan == nullptr) return false;
  plan->run(problem);
  if (c10::cuda::current_stream_is_capturing()) c10::cuda::keep_alive_in_graph(plan);
  return true;
}

void plan_and_run(PlanKey key, PlanOptions options, const std::vector<Route>& routes,
                  const void* problem, const void* trial) {
  // Loading a library or a kernel is barred during a capture unless the thread is relaxed.
  const c10::cuda::CUDAStreamCaptureModeGuard relaxed(cudaStreamCaptureModeRelaxed);
  Selection selection(routes, problem);
  std::shared_ptr<const Plan> plan;
  if (options.timed) {
    const std::string on_disk = disk_key(key);
    if (const auto name = BlobStore::global().load(on_disk))
      plan = selection.first_that_runs(options, *name);
    if (plan == nullptr && c10::cuda::current_stream_is_capturing()) {
      options.timed = false;  // The timed key stays free for the first call outside a capture.
      key.options = options.bits();
      if (run_cached_plan(key, problem)) return;
    } else if (plan == nullptr) {
      plan = selection.fastest(options, trial);
      if (plan != nullptr) {
        BlobStore::global().store(on_disk, plan->name);
        selection.run(plan);
      }
    }
  }
  if (plan == nullptr) plan = selection.first_that_runs(options);
  if (plan == nullptr) selection.give_up();
  if (c10::detail::settings().log_plans) {
    fmt::print(stderr, "sconce: {} for [{}]\n", plan->name, fmt::join(key.words, " "));
  }
  remember_plan(key, std::move(plan));
}

DataPtr allocate_workspace(size_t bytes) {
  return bytes == 0 ? DataPtr() : c10::cuda::CUDACachingAllocator::get()->allocate(bytes);
}

}  // namespace at::inline sconce::native::cuda
