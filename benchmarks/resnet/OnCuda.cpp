// ResNet-50 in f16, channels-last. Sconce runs the fused form; libtorch runs the plain one, and the
// fused one on its cuDNN ops as a further column.

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <harness/Harness.h>

#include "RandomWeights.h"

namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;
using classify::Form;

constexpr Form kUsualForm = BENCH_LIBTORCH ? Form::Plain : Form::Fused;

struct Run {
  Form form = kUsualForm;
  bool graph = true;
  bool timed_plans = true;
};

void time_resnet50(bench::State& state, int64_t batch, Run run) {
  at::globalContext().setBenchmarkCuDNN(run.timed_plans);
  static const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool();
  const c10::cuda::CUDAStreamGuard on_stream(stream);
  const classify::ResNet model(bench::random_resnet(50, at::kCUDA), at::kHalf, run.form);
  const at::Tensor images = bench::random_images(batch, at::device(at::kCUDA).dtype(at::kHalf));
  TORCH_CHECK(std::isfinite(model(images).sum(at::kFloat).item<float>()), "the logits overflowed");

  allocator::resetPeakStats(0);
  if (run.graph) {
    at::cuda::CUDAGraph graph;
    graph.capture_begin();
    const at::Tensor logits = model(images);
    graph.capture_end();
    bench::time_device(state, [&] { graph.replay(); });
  } else {
    bench::time_latency(state, [&] { return model(images); });
  }
  state.counters["peak_MB"] =
      static_cast<double>(allocator::getDeviceStats(0).allocated_bytes[0].peak) / 1e6;
}

const bool kAdded = [] {
  for (const int64_t batch : {64, 1}) {
    const auto add = [batch](const char* suffix, Run run) {
      bench::add_row("resnet50/batch_" + std::to_string(batch) + suffix,
                     [=](bench::State& state) { time_resnet50(state, batch, run); });
    };
    add("", {});
    add("_no_graph", {.graph = false});
    if (BENCH_LIBTORCH) {
      add("@cuDNN-fused", {.form = Form::Fused});
    } else {
      add("@untimed plans", {.timed_plans = false});
    }
  }
  return true;
}();

}  // namespace
