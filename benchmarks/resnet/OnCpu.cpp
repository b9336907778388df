#include <harness/Harness.h>

#include "RandomWeights.h"

namespace {

void time_resnet18(bench::State& state, classify::Form form) {
  const classify::ResNet model(bench::random_resnet(18, at::kCPU), at::kFloat, form);
  const at::Tensor image = bench::random_images(1, at::kFloat);
  bench::time_threads(state, [&] { return model(image); });
}

}  // namespace

BENCH_ROW("cpu/resnet18_f32") { time_resnet18(state, classify::Form::Plain); }

#if !BENCH_LIBTORCH
BENCH_ROW("cpu/resnet18_f32@fused") { time_resnet18(state, classify::Form::Fused); }
#endif
