#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#if !BENCH_LIBTORCH
#include <ATen/cuda/JitCache.h>
#endif

#include <cuda_runtime_api.h>

#include <memory>
#include <utility>

#include "Harness.h"

namespace bench::detail {
namespace {

// Far more than any L2 cache. Writing it also takes long enough for the host to queue the next
// call, so that the GPU does not wait between the two events. compiled/peer.py uses the same size.
constexpr size_t kFlushBytes = size_t{512} << 20;

#if !BENCH_LIBTORCH
// Rows time the kernels that a service ends up with, however few calls they make.
[[maybe_unused]] const bool waits_for_kernels = [] {
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::Specialised);
  return true;
}();
#endif

// Outside the caching allocator, so that it does not count as the row's memory.
void* flush_buffer() {
  static void* const buffer = [] {
    void* memory = nullptr;
    C10_CUDA_CHECK(cudaMalloc(&memory, kFlushBytes));
    return memory;
  }();
  return buffer;
}

using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

Event make_event() {
  cudaEvent_t event = nullptr;
  C10_CUDA_CHECK(cudaEventCreate(&event));
  return {event, cudaEventDestroy};
}

Repeat then_synchronize(Repeat repeat) {
  return [repeat = std::move(repeat)](int64_t count) {
    repeat(count);
    synchronize();
  };
}

int warm_up_and_count_samples(const Repeat& finish) {
  finish(3);
#if !BENCH_LIBTORCH
  at::cuda::wait_for_compiles();  // Those that a program's load began.
#endif
  return sample_count(seconds_of(finish, 3) / 3);
}

}  // namespace

void synchronize() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }

double time_on_device(const Repeat& repeat) {
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream().stream();
  const auto flush = [&] {
    C10_CUDA_CHECK(cudaMemsetAsync(flush_buffer(), 0, kFlushBytes, stream));
  };
  const int count = warm_up_and_count_samples(then_synchronize([&](int64_t calls) {
    for (int64_t i = 0; i < calls; ++i) {
      flush();
      repeat(1);
    }
  }));

  std::vector<std::pair<Event, Event>> spans;
  spans.reserve(count);
  for (int i = 0; i < count; ++i) spans.emplace_back(make_event(), make_event());
  for (const auto& [start, stop] : spans) {
    flush();
    C10_CUDA_CHECK(cudaEventRecord(start.get(), stream));
    repeat(1);
    C10_CUDA_CHECK(cudaEventRecord(stop.get(), stream));
  }
  synchronize();

  std::vector<double> samples;
  for (const auto& [start, stop] : spans) {
    float milliseconds = 0;
    C10_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
    samples.push_back(milliseconds * 1e-3);
  }
  return median(std::move(samples));
}

double time_to_completion(const Repeat& repeat) {
  const Repeat finish = then_synchronize(repeat);
  std::vector<double> samples(warm_up_and_count_samples(finish));
  for (double& sample : samples) sample = seconds_of(finish, 1);
  return median(std::move(samples));
}

}  // namespace bench::detail
