// GEMM and convolution on the device. Convolutions have timed plans, as under cudnn.benchmark.

#include <ATen/ATen.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <harness/Harness.h>

#include <string>
#include <thread>

namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

template <class Call>
void time_with_peak(bench::State& state, bool timed_plans, Call call) {
  at::globalContext().setBenchmarkCuDNN(timed_plans);
#if !BENCH_LIBTORCH
  at::globalContext().setBenchmarkCuBLAS(timed_plans);
#endif
  call();
  // Large products reach the card's power limit, so each row starts from a rested card.
  bench::detail::synchronize();
  if (state.counters["flops"] > 1e11) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  allocator::resetPeakStats(0);
  bench::time_device(state, call);
  state.counters["peak_MB"] =
      static_cast<double>(allocator::getDeviceStats(0).allocated_bytes[0].peak) / 1e6;
}

void add_linear(int64_t m, int64_t n, int64_t k) {
  const auto row = [=](bool timed_plans) {
    return [=](bench::State& state) {
      const auto options = at::device(at::kCUDA).dtype(at::kBFloat16);
      const at::Tensor x = at::randn({m, k}, options);
      const at::Tensor weight = at::randn({n, k}, options);
      bench::set_flops(state, 2.0 * m * n * k);
      time_with_peak(state, timed_plans, [&] { return at::linear(x, weight); });
    };
  };
  const std::string name = c10::str("linear/", m, "x", n, "x", k);
  bench::add_row(name, row(false));
  if (!BENCH_LIBTORCH) bench::add_row(name + "@timed plans", row(true));
}

// In 8-bit floats, with a scale for each row of both factors.
void time_scaled_product(bench::State& state) {
  constexpr int64_t kSide = 4096;
  const auto factor = [] { return at::randn({kSide, kSide}, at::kCUDA).to(at::kFloat8_e4m3fn); };
  const at::Tensor x = factor();
  const at::Tensor weight = factor().t();
  const at::Tensor rows = at::rand({kSide, 1}, at::kCUDA);
  const at::Tensor columns = at::rand({1, kSide}, at::kCUDA);
  bench::set_flops(state, 2.0 * kSide * kSide * kSide);
  time_with_peak(state, false,
                 [&] { return at::_scaled_mm(x, weight, rows, columns, {}, {}, at::kBFloat16); });
}

struct Layer {
  int64_t in, out, filter, stride, side;
  bool residual = false;

  std::string name() const {
    return c10::str(in, "to", out, "_", filter, "x", filter, "_stride", stride, "_at", side,
                    residual ? "_residual" : "");
  }
};

// Convolution, bias and ReLU, in f16 and channels-last.
void time_layer(bench::State& state, int64_t batch, Layer layer, bool fused) {
  const auto options = at::device(at::kCUDA).dtype(at::kHalf);
  const auto image = [&](int64_t count, int64_t channels, int64_t side) {
    return at::randn({count, channels, side, side}, options)
        .contiguous(at::MemoryFormat::ChannelsLast);
  };
  const at::Tensor x = image(batch, layer.in, layer.side);
  const at::Tensor weight = image(layer.out, layer.in, layer.filter);
  const at::Tensor bias = at::randn({layer.out}, options);
  const int64_t out_side = layer.side / layer.stride;
  const at::Tensor z = layer.residual ? image(batch, layer.out, out_side) : at::Tensor();
  const std::vector<int64_t> stride(2, layer.stride);
  const std::vector<int64_t> padding(2, layer.filter / 2);
  bench::set_flops(state, 2.0 * batch * out_side * out_side * weight.numel());
  time_with_peak(state, true, [&] {
    if (!fused) return at::conv2d(x, weight, bias, stride, padding).relu_();
    if (z.defined())
      return at::cudnn_convolution_add_relu(x, weight, z, 1, bias, stride, padding, {1, 1}, 1);
    return at::cudnn_convolution_relu(x, weight, bias, stride, padding, {1, 1}, 1);
  });
}

void add_layer(const std::string& name, Layer layer, bool fused = true) {
  bench::add_row(name, [=](bench::State& state) { time_layer(state, 64, layer, fused); });
}

// Each distinct convolution of ResNet-50, with how often it occurs.
void add_resnet50_layers() {
  const auto add = [](int times, Layer layer) {
    add_layer(c10::str("resnet50_layers/", times, "_of_", layer.name()), layer);
  };
  add(1, {3, 64, 7, 2, 224});
  const int blocks[] = {3, 4, 6, 3};
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = 64 << stage;
    const int64_t side = 56 >> stage;
    const int64_t stride = stage == 0 ? 1 : 2;
    const int64_t in = stride * width;
    add(1, {in, width, 1, 1, side * stride});
    add(1, {in, 4 * width, 1, stride, side * stride});
    if (stride > 1) add(1, {width, width, 3, stride, side * stride});
    add(blocks[stage] - 1, {4 * width, width, 1, 1, side});
    add(blocks[stage] - (stride > 1 ? 1 : 0), {width, width, 3, 1, side});
    add(blocks[stage], {width, 4 * width, 1, 1, side, true});
  }
}

const bool kAdded = [] {
  bench::add_row("scaled_mm/4096x4096x4096", time_scaled_product);
  add_linear(8192, 8192, 8192);
  add_linear(4096, 4096, 4096);
  add_linear(2048, 3072, 768);
  add_linear(1, 4096, 4096);
  add_linear(16, 4096, 4096);
  add_linear(2048, 50257, 768);
  for (const Layer layer : {Layer{3, 64, 7, 2, 224}, Layer{64, 64, 3, 1, 56},
                            Layer{64, 256, 1, 1, 56}, Layer{256, 256, 3, 1, 14}}) {
    add_layer("conv/" + layer.name(), layer);
    if (BENCH_LIBTORCH) add_layer("conv/" + layer.name() + "@unfused", layer, false);
  }
  if (!BENCH_LIBTORCH) add_resnet50_layers();
  return true;
}();

}  // namespace
