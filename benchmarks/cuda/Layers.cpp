// Convolutions from many networks, with default plans, in f16 and with a bias.

#include <ATen/ATen.h>

#include <harness/Harness.h>

#include <string>

namespace {

struct Layer {
  int64_t batch, in, out, side, filter, stride = 1, groups = 1;
  bool channels_last = true;

  std::string name() const {
    return c10::str("layers/", groups > 1 ? "depthwise_" : "", batch, "x", in, "to", out, "_at",
                    side, "_", filter, "x", filter, "_stride", stride,
                    channels_last ? "" : "_channels_first");
  }
};

Layer depthwise(int64_t batch, int64_t channels, int64_t side, int64_t filter, int64_t stride = 1,
                bool channels_last = true) {
  return {batch, channels, channels, side, filter, stride, channels, channels_last};
}

void time_layer(bench::State& state, const Layer& layer) {
  const auto image = [&](int64_t count, int64_t channels, int64_t side) {
    const at::Tensor x =
        at::randn({count, channels, side, side}, at::device(at::kCUDA).dtype(at::kHalf));
    return layer.channels_last ? x.contiguous(at::MemoryFormat::ChannelsLast) : x;
  };
  const at::Tensor x = image(layer.batch, layer.in, layer.side);
  const at::Tensor weight = image(layer.out, layer.in / layer.groups, layer.filter);
  const at::Tensor bias = at::randn({layer.out}, x.options());
  const int64_t padding = layer.stride == layer.filter ? 0 : layer.filter / 2;
  bench::time_device(
      state, [&] { return at::conv2d(x, weight, bias, layer.stride, padding, 1, layer.groups); });
}

[[maybe_unused]] const bool kLayersAdded = [] {
  for (const Layer& layer : std::initializer_list<Layer>{
           depthwise(64, 96, 56, 7),
           depthwise(64, 384, 14, 7),
           depthwise(64, 768, 7, 7),
           depthwise(1, 96, 56, 7),
           depthwise(64, 32, 112, 3),
           depthwise(64, 96, 112, 3, 2),
           depthwise(64, 144, 56, 3),
           depthwise(64, 480, 14, 3),
           depthwise(64, 144, 56, 5, 2),
           depthwise(64, 240, 28, 5),
           depthwise(64, 1152, 7, 5),
           depthwise(64, 96, 56, 7, 1, false),
           depthwise(64, 144, 56, 3, 1, false),
           depthwise(64, 672, 14, 5, 2, false),
           {2, 1280, 1280, 16, 3},
           {2, 2560, 1280, 8, 3},
           {2, 320, 320, 64, 3},
           {1, 128, 128, 512, 3},
           {32, 512, 512, 28, 3},
           {4, 256, 256, 100, 5},
           {64, 3, 768, 224, 16, 16},
           {64, 3, 768, 224, 16, 16, 1, false},
           {32, 3, 1024, 224, 14, 14},
           {64, 3, 96, 224, 4, 4},
       }) {
    bench::add_row(layer.name(), [layer](bench::State& state) { time_layer(state, layer); });
  }
  return true;
}();

}  // namespace
