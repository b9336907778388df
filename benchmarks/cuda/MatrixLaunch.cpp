// The host's time for a small GEMM or convolution, beside the vendor call inside it.

#include <ATen/ATen.h>

#include <harness/BareCall.h>

#if !BENCH_LIBTORCH
#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#endif

namespace {

at::Tensor random(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(dtype));
}

auto square_mm(int64_t side) {
  return [a = random({side, side}, at::kHalf), b = random({side, side}, at::kHalf)] {
    return at::mm(a, b);
  };
}

auto square_linear(int64_t side) {
  return [x = random({side, side}, at::kHalf), weight = random({side, side}, at::kHalf),
          bias = std::optional(random({side}, at::kHalf))] { return at::linear(x, weight, bias); };
}

auto small_conv2d() {
  return [x = random({1, 16, 32, 32}, at::kFloat), weight = random({16, 16, 3, 3}, at::kFloat)] {
    return at::conv2d(x, weight, {}, {1, 1}, {1, 1});
  };
}

}  // namespace

// Sconce has a kernel of its own for these.
BENCH_ROW("vendor_call/mm_64") { bench::time_launch(state, square_mm(64)); }
BENCH_ROW("vendor_call/linear_64") { bench::time_launch(state, square_linear(64)); }
BENCH_ROW("small_on_device/mm_64") { bench::time_device(state, square_mm(64)); }
BENCH_ROW("small_on_device/linear_64") { bench::time_device(state, square_linear(64)); }
BENCH_ROW("small_on_device/mm_128") { bench::time_device(state, square_mm(128)); }

#if BENCH_LIBTORCH
BENCH_ROW("vendor_call/mm_256") { bench::time_launch(state, square_mm(256)); }
BENCH_ROW("vendor_call/linear_256") { bench::time_launch(state, square_linear(256)); }
BENCH_ROW("vendor_call/conv2d") { bench::time_launch(state, small_conv2d()); }
#else
BENCH_ROW("vendor_call/mm_256") {
  bench::time_over_bare_call(state, at::cuda::cublaslt().cublasLtMatmul, square_mm(256));
}
BENCH_ROW("vendor_call/linear_256") {
  bench::time_over_bare_call(state, at::cuda::cublaslt().cublasLtMatmul, square_linear(256));
}
BENCH_ROW("vendor_call/conv2d") {
  bench::time_over_bare_call(state, at::cuda::cudnn().cudnnBackendExecute, small_conv2d());
}
#endif
