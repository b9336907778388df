#include <ATen/program/run/Stopwatch.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAStream.h>
#endif

namespace at::inline sconce::program {

void Stopwatch::mark() {
#if SCONCE_WITH_CUDA
  if (device_.is_cuda())
    return events_.emplace_back(cudaEventDefault)
        .record(c10::cuda::getCurrentCUDAStream(device_.index()));
#endif
  times_.push_back(std::chrono::steady_clock::now());
}

std::vector<double> Stopwatch::laps_ms() {
  std::vector<double> laps;
#if SCONCE_WITH_CUDA
  if (!events_.empty()) events_.back().synchronize();
  for (size_t i = 1; i < events_.size(); ++i)
    laps.push_back(events_[i - 1].elapsed_time(events_[i]));
#endif
  for (size_t i = 1; i < times_.size(); ++i)
    laps.push_back(std::chrono::duration<double, std::milli>(times_[i] - times_[i - 1]).count());
  return laps;
}

}  // namespace at::inline sconce::program
