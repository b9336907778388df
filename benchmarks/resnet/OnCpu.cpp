#include <harness/Harness.h>

#include "RandomWeights.h"

namespace {

void time_resnet18(bench::State& state, classify::Form form) {
  const classify::ResNet model(bench::random_resnet(18, at::kCPU), at::kFloat, form);
  const at::Tensor image = bench::random_images(1, at::kFloat);
  for (int i = 0; i < 10; ++i) model(image);
  bench::time_host(state, [&] { return model(image); });
}

}  // namespace

BENCH_ROW("cpu/resnet18_f32") { time_resnet18(state, classify::Form::Plain); }

#if !BENCH_LIBTORCH
BENCH_ROW("cpu/resnet18_f32@fused") { time_resnet18(state, classify::Form::Fused); }
#endif
