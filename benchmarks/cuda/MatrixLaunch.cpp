// The host's time for a small GEMM or convolution, beside the vendor call inside it.

#include <ATen/ATen.h>

#include <harness/Harness.h>

#if !BENCH_LIBTORCH
#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>

#include <harness/BareCall.h>
#endif

namespace {

at::Tensor random(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(dtype));
}

auto small_mm() {
  return
      [a = random({64, 64}, at::kHalf), b = random({64, 64}, at::kHalf)] { return at::mm(a, b); };
}

auto small_linear() {
  return [x = random({64, 64}, at::kHalf), weight = random({64, 64}, at::kHalf),
          bias = std::optional(random({64}, at::kHalf))] { return at::linear(x, weight, bias); };
}

auto small_conv2d() {
  return [x = random({1, 16, 32, 32}, at::kFloat), weight = random({16, 16, 3, 3}, at::kFloat)] {
    return at::conv2d(x, weight, {}, {1, 1}, {1, 1});
  };
}

template <class Op>
void time_op(bench::State& state, const char* floor, const Op& op) {
  op();
  bench::set_floor(state, floor);
  bench::time_launch(state, op);
}

}  // namespace

#if !BENCH_LIBTORCH
BENCH_ROW("vendor_call/bare_mm") {
  bench::time_bare_call(state, at::cuda::cublaslt().cublasLtMatmul, small_mm());
}
BENCH_ROW("vendor_call/bare_linear") {
  bench::time_bare_call(state, at::cuda::cublaslt().cublasLtMatmul, small_linear());
}
BENCH_ROW("vendor_call/bare_conv2d") {
  bench::time_bare_call(state, at::cuda::cudnn().cudnnBackendExecute, small_conv2d());
}
#endif

BENCH_ROW("vendor_call/mm") { time_op(state, "vendor_call/bare_mm", small_mm()); }
BENCH_ROW("vendor_call/linear") { time_op(state, "vendor_call/bare_linear", small_linear()); }
BENCH_ROW("vendor_call/conv2d") { time_op(state, "vendor_call/bare_conv2d", small_conv2d()); }
