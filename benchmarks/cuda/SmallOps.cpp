// The host's time for ops too small to keep a GPU busy.

#include <ATen/ATen.h>

#include <harness/BareCall.h>

#if !BENCH_LIBTORCH
#include <ATen/Fuse.h>
#include <c10/cuda/DriverAPI.h>
#endif

namespace {

at::Tensor random(at::IntArrayRef sizes = {32, 32}) { return at::randn(sizes, at::kCUDA); }

auto add_to_square(const at::Tensor& other) {
  return [square = random(), other] { return square + other; };
}

template <class Op>
void time_op(bench::State& state, const Op& op) {
#if BENCH_LIBTORCH
  bench::time_launch(state, op);
#else
  bench::time_over_bare_call(state, c10::cuda::driver().cuLaunchKernelEx, op);
#endif
}

#if !BENCH_LIBTORCH
// The other rows' floor has Sconce's dependent-launch attribute, which makes a launch cheaper.
BENCH_ROW("launch/add_over_plain_launch") {
  const auto& launch = c10::cuda::driver().cuLaunchKernelEx;
  const auto plain = [&](const CUlaunchConfig* config, auto... rest) {
    CUlaunchConfig without_attributes = *config;
    without_attributes.numAttrs = 0;
    return launch(&without_attributes, rest...);
  };
  bench::time_over_bare_call(state, launch, add_to_square(random()), plain);
}

void time_fused(bench::State& state, at::Record when) {
  const auto chain = [](const at::Tensor& x, const at::Tensor& y, const at::Tensor& z) {
    return at::silu(x) * y + z;
  };
  const auto gated = at::fuse(chain, when);
  time_op(state, [&, x = random(), y = random(), z = random()] { return gated(x, y, z); });
}

BENCH_ROW("launch/fused_silu_mul_add") { time_fused(state, at::Record::EveryCall); }
BENCH_ROW("launch/fused_recorded_once") { time_fused(state, at::Record::OncePerSignature); }
#endif

BENCH_ROW("launch/add") { time_op(state, add_to_square(random())); }
BENCH_ROW("launch/add_row") { time_op(state, add_to_square(random({32}))); }
BENCH_ROW("launch/sum") {
  time_op(state, [x = random()] { return x.sum(); });
}

BENCH_ROW("host/empty_cuda") {
  bench::time_host(state, [options = random().options()] { return at::empty({32, 32}, options); });
}

}  // namespace
