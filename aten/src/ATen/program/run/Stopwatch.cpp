#include <ATen/program/run/Stopwatch.h>

#if SCONCE_WITH_CUDA
#include <ATen/program/run/cuda/GpuStopwatches.h>
#endif

#include <chrono>

namespace at::inline sconce::program {
namespace {

class HostStopwatch final : public Stopwatch {
  void mark(size_t /*step*/) override { times_.push_back(std::chrono::steady_clock::now()); }

  void stop(std::vector<ProgramStep>& steps) override {
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i].milliseconds =
          std::chrono::duration<double, std::milli>(times_[i + 1] - times_[i]).count();
    }
  }

  std::vector<std::chrono::steady_clock::time_point> times_;
};

}  // namespace

std::unique_ptr<Stopwatch> Stopwatch::on([[maybe_unused]] Device device) {
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) return gpu_stopwatch();
#endif
  return std::make_unique<HostStopwatch>();
}

}  // namespace at::inline sconce::program
