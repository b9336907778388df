#include <ATen/native/cuda/plan/Stopwatch.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/cuda/plan/KernelSources.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/DriverAPI.h>

#include <algorithm>

namespace at::inline sconce::native::cuda {
namespace {

constexpr int kMostRepeats = 8;
constexpr int kRounds = 3;
constexpr double kSecondsPerRound = 300e-6;
constexpr int64_t kHostNanosecondsPerRepeat = 20'000;

// The device pauses while the host queues the repeats, so the host's speed stays out of the time.
double time_repeats(const std::function<void()>& enqueue, int repeats) {
  struct Pause {
    char only_variant = 0;
  };
  c10::cuda::CUDAEvent start(cudaEventDefault);
  c10::cuda::CUDAEvent stop(cudaEventDefault);
  c10::cuda::launch(at::cuda::jit::get_kernel(c10::cuda::current_device(), Pause{}, &pause_source),
                    {}, (repeats + 1) * kHostNanosecondsPerRepeat);
  start.record();
  for (int i = 0; i < repeats; ++i) enqueue();
  stop.record();
  // Not CUDAEvent::synchronize(), which would deliver a failed assertion from inside an op.
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuEventSynchronize(stop));
  return start.elapsed_time(stop) * 1e-3 / repeats;
}

}  // namespace

double time_on_device(const std::function<void()>& enqueue, double time_to_beat) {
  enqueue();
  const double once = time_repeats(enqueue, 1);
  if (once > 2 * time_to_beat + 10e-6) return once;
  const int repeats =
      static_cast<int>(std::clamp<double>(kSecondsPerRound / once, 1, kMostRepeats));
  double best = once;
  for (int round = 0; round < kRounds; ++round)
    best = std::min(best, time_repeats(enqueue, repeats));
  return best;
}

}  // namespace at::inline sconce::native::cuda
