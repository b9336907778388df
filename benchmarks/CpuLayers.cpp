#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

using at::Tensor;

struct Depthwise {
  int64_t batch, channels, side, filter, stride;
};

// From ConvNeXt-T, MobileNetV3 and EfficientNet-B0.
constexpr Depthwise kDepthwise[] = {{4, 96, 56, 7, 1},  {4, 384, 14, 7, 1}, {4, 768, 7, 7, 1},
                                    {4, 32, 112, 3, 1}, {4, 96, 112, 3, 2}, {1, 144, 56, 3, 1},
                                    {8, 72, 56, 5, 2},  {8, 240, 28, 5, 1}, {8, 200, 14, 3, 1},
                                    {8, 672, 14, 5, 2}, {1, 960, 7, 5, 1}};

void add_depthwise(Depthwise layer, at::MemoryFormat layout) {
  const std::string name = c10::str("cpu/depthwise_", layer.batch, "x", layer.channels, "_at",
                                    layer.side, "_k", layer.filter, "s", layer.stride,
                                    layout == at::MemoryFormat::Contiguous ? "_planar" : "");
  bench::add_row(name, [=](bench::State& state) {
    const Tensor x =
        at::randn({layer.batch, layer.channels, layer.side, layer.side}).contiguous(layout);
    const Tensor weight = at::randn({layer.channels, 1, layer.filter, layer.filter});
    const Tensor bias = at::randn({layer.channels});
    bench::time_threads(state, [&] {
      return at::conv2d(x, weight, bias, layer.stride, layer.filter / 2, 1, layer.channels);
    });
  });
}

bool add_rows() {
  for (const auto layout : {at::MemoryFormat::ChannelsLast, at::MemoryFormat::Contiguous}) {
    for (const Depthwise& layer : kDepthwise) add_depthwise(layer, layout);
  }
  for (const int64_t rows : {512, 4096}) {
    for (const int64_t width : {96, 384, 1024}) {
      bench::add_row(c10::str("cpu/layer_norm_", rows, "x", width), [=](bench::State& state) {
        const Tensor x = at::randn({rows, width});
        const Tensor weight = at::randn({width});
        const Tensor bias = at::randn({width});
        bench::time_threads(state, [&] { return at::layer_norm(x, width, weight, bias); });
      });
    }
  }
  return bench::add_row("cpu/linear_2x49152x576", [](bench::State& state) {
    const Tensor x = at::randn({2, 576});
    const Tensor weight = at::randn({49152, 576});
    bench::time_threads(state, [&] { return at::linear(x, weight); });
  });
}

[[maybe_unused]] const bool kAdded = add_rows();

}  // namespace
