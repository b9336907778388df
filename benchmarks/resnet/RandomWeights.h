#pragma once

#include <ResNet.h>

#include <array>
#include <cmath>
#include <string>

namespace bench {

/// Weights for ResNet-18 or ResNet-50 that keep the activations finite and away from zero.
inline classify::Weights random_resnet(int depth, at::Device device) {
  classify::Weights weights;
  const auto add_layer = [&](const std::string& name, const std::string& norm, int64_t in,
                             int64_t out, int64_t filter) {
    weights[name + ".weight"] =
        at::randn({out, in, filter, filter}, device) / std::sqrt(in * filter * filter);
    for (const char* part : {".weight", ".running_var"})
      weights[norm + part] = at::rand({out}, device) + 0.5;
    for (const char* part : {".bias", ".running_mean"})
      weights[norm + part] = at::randn({out}, device) * 0.1;
  };
  const bool bottleneck = depth == 50;
  const std::array blocks = bottleneck ? std::array{3, 4, 6, 3} : std::array{2, 2, 2, 2};
  int64_t channels = 64;
  add_layer("conv1", "bn1", 3, channels, 7);
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = 64 << stage;
    const int64_t out = bottleneck ? 4 * width : width;
    for (int index = 0; index < blocks.at(stage); ++index, channels = out) {
      const std::string at =
          "layer" + std::to_string(stage + 1) + "." + std::to_string(index) + ".";
      add_layer(at + "conv1", at + "bn1", channels, width, bottleneck ? 1 : 3);
      add_layer(at + "conv2", at + "bn2", width, width, 3);
      if (bottleneck) add_layer(at + "conv3", at + "bn3", width, out, 1);
      if (channels != out) add_layer(at + "downsample.0", at + "downsample.1", channels, out, 1);
    }
  }
  weights["fc.weight"] = at::randn({1000, channels}, device) / std::sqrt(channels);
  weights["fc.bias"] = at::randn({1000}, device);
  return weights;
}

inline at::Tensor random_images(int64_t batch, const at::TensorOptions& options) {
  return at::randn({batch, 3, 224, 224}, options).contiguous(at::MemoryFormat::ChannelsLast);
}

}  // namespace bench
