// Elementwise kernels against the card's bandwidth, counting each input and output once.

#include <ATen/ATen.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include <cuda_runtime_api.h>
#include <harness/Harness.h>

#if !BENCH_LIBTORCH
#include <ATen/Fuse.h>
#endif

namespace {

using at::Tensor;
constexpr int64_t kSide = 8192;

Tensor random(at::IntArrayRef sizes = {kSide, kSide}, at::ScalarType dtype = at::kBFloat16) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(dtype));
}

template <class Op, class... Inputs>
void time_op(bench::State& state, const Op& op, const Inputs&... inputs) {
  bench::set_bytes(state, static_cast<int64_t>((op(inputs...).nbytes() + ... + inputs.nbytes())));
  bench::set_floor(state, "memory/copy");
  bench::time_device(state, [&] { return op(inputs...); });
}

Tensor add(const Tensor& a, const Tensor& b) { return a + b; }
Tensor mul(const Tensor& a, const Tensor& b) { return a * b; }
Tensor pack(const Tensor& x) { return x.contiguous(); }
Tensor to_channels_last(const Tensor& x) { return x.contiguous(at::MemoryFormat::ChannelsLast); }

auto gated() {
  const auto chain = [](const Tensor& x, const Tensor& y, const Tensor& row) {
    return at::silu(x) * y + row;
  };
#if BENCH_LIBTORCH
  return chain;
#else
  return at::fuse(chain);
#endif
}

BENCH_ROW("memory/copy") {
  const Tensor from = random({kSide, kSide}, at::kFloat);
  const Tensor to = at::empty_like(from);
  bench::set_bytes(state, static_cast<int64_t>(2 * from.nbytes()));
  bench::time_device(state, [&] {
    C10_CUDA_CHECK(cudaMemcpyAsync(to.data_ptr(), from.data_ptr(), from.nbytes(),
                                   cudaMemcpyDeviceToDevice, c10::cuda::getCurrentCUDAStream()));
  });
}

BENCH_ROW("memory/add_f32") {
  time_op(state, add, random({kSide, kSide}, at::kFloat), random({kSide, kSide}, at::kFloat));
}
BENCH_ROW("memory/add") { time_op(state, add, random(), random()); }
BENCH_ROW("memory/gelu") {
  time_op(state, [](const Tensor& x) { return at::gelu(x); }, random());
}
BENCH_ROW("memory/where") {
  const auto where = [](const Tensor& c, const Tensor& a, const Tensor& b) {
    return at::where(c, a, b);
  };
  time_op(state, where, random() > 0, random(), random());
}
BENCH_ROW("memory/add_row") { time_op(state, add, random(), random({kSide})); }
BENCH_ROW("memory/mul_column") { time_op(state, mul, random(), random({kSide, 1})); }
BENCH_ROW("memory/add_transposed") { time_op(state, add, random(), random().t()); }
BENCH_ROW("memory/transpose") { time_op(state, pack, random().t()); }
BENCH_ROW("memory/add_bf16_f32") {
  time_op(state, add, random(), random({kSide, kSide}, at::kFloat));
}
BENCH_ROW("memory/cast_to_f32") {
  time_op(state, [](const Tensor& x) { return x.to(at::kFloat); }, random());
}
BENCH_ROW("memory/cast_to_f8") {
  time_op(state, [](const Tensor& x) { return x.to(at::kFloat8_e4m3fn); }, random());
}
BENCH_ROW("memory/glu") {
  time_op(state, [](const Tensor& x) { return at::glu(x); }, random());
}
BENCH_ROW("memory/mul_halves") {
  const std::vector<Tensor> halves = random().chunk(2, 1);
  time_op(state, mul, halves[0], halves[1]);
}
BENCH_ROW("memory/add_at_offset_1") {
  time_op(state, add, random().view(-1).slice(0, 1), random().view(-1).slice(0, 1));
}
BENCH_ROW("memory/to_channels_last") {
  time_op(state, to_channels_last, random({64, 256, 56, 56}, at::kHalf));
}
BENCH_ROW("memory/add_channel_bias") {
  time_op(state, add, random({64, 256, 56, 56}, at::kHalf), random({256, 1, 1}, at::kHalf));
}
BENCH_ROW("memory/fused_silu_mul_add") {
  time_op(state, gated(), random(), random(), random({kSide}));
}

BENCH_ROW("shapes/add_row_8191x8193") { time_op(state, add, random({8191, 8193}), random({8193})); }
BENCH_ROW("shapes/add_row_of_100") { time_op(state, add, random({671'088, 100}), random({100})); }
BENCH_ROW("shapes/add_row_of_100000") {
  time_op(state, add, random({671, 100'000}), random({100'000}));
}
BENCH_ROW("shapes/add_row_of_3") { time_op(state, add, random({22'000'000, 3}), random({3})); }
BENCH_ROW("shapes/mul_column_rows_of_100") {
  time_op(state, mul, random({671'088, 100}), random({671'088, 1}));
}
BENCH_ROW("shapes/mul_column_8191x8193") {
  time_op(state, mul, random({8191, 8193}), random({8191, 1}));
}
BENCH_ROW("shapes/add_channel_bias_at_7") {
  time_op(state, add, random({640, 2048, 7, 7}, at::kHalf), random({2048, 1, 1}, at::kHalf));
}
BENCH_ROW("shapes/permute_heads") {
  time_op(state, pack, random({16, 2048, 32, 64}).permute({0, 2, 1, 3}));
}
BENCH_ROW("shapes/permute_keys") {
  time_op(state, pack, random({16, 2048, 32, 64}).permute({0, 2, 3, 1}));
}
BENCH_ROW("shapes/transpose_8191x8193") { time_op(state, pack, random({8191, 8193}).t()); }
BENCH_ROW("shapes/transpose_rows_of_100") { time_op(state, pack, random({671'088, 100}).t()); }
BENCH_ROW("shapes/transpose_f32") { time_op(state, pack, random({kSide, kSide}, at::kFloat).t()); }
BENCH_ROW("shapes/transpose_u8") {
  time_op(state, pack, random({2 * kSide, kSide}).to(at::kByte).t());
}
BENCH_ROW("shapes/to_channels_last_rgb") {
  time_op(state, to_channels_last, random({448, 3, 224, 224}, at::kHalf));
}
BENCH_ROW("shapes/from_channels_last_rgb") {
  time_op(state, pack, to_channels_last(random({448, 3, 224, 224}, at::kHalf)));
}
BENCH_ROW("shapes/mul_halves_8191x8194") {
  const std::vector<Tensor> halves = random({8191, 8194}).chunk(2, 1);
  time_op(state, mul, halves[0], halves[1]);
}
BENCH_ROW("shapes/add_u8") {
  const Tensor bytes = random({2 * kSide, kSide}).to(at::kByte);
  time_op(state, add, bytes, bytes.clone());
}
BENCH_ROW("shapes/compare_f32") {
  time_op(state, [](const Tensor& x) { return x > 0.5; }, random({kSide, kSide}, at::kFloat));
}
BENCH_ROW("shapes/tanh") {
  time_op(state, [](const Tensor& x) { return x.tanh(); }, random());
}
BENCH_ROW("shapes/div") {
  time_op(state, [](const Tensor& a, const Tensor& b) { return a / b; }, random(), random());
}

// `a + b` in f32, named by the bytes of each operand.
[[maybe_unused]] const bool kSweepAdded = [] {
  for (int64_t bytes = 1 << 10; bytes <= 1 << 30; bytes *= 4) {
    bench::add_row("sweep/" + std::to_string(bytes), [bytes](bench::State& state) {
      time_op(state, add, random(bytes / 4, at::kFloat), random(bytes / 4, at::kFloat));
    });
  }
  return true;
}();

}  // namespace
