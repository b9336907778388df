#pragma once

// ResNets for inference, with the weight names of timm and torchvision. This file and ResNet.cpp
// also build against libtorch.

#include <ATen/ATen.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace classify {

using Weights = std::map<std::string, at::Tensor>;

enum class Form {
  /// As PyTorch's module runs: convolution, batch norm, add and ReLU are an op each.
  Plain,
  /// Batch norm is folded into the weights, and each convolution is one op with what follows it.
  Fused,
};

/// A convolution and its batch norm. `name` and `norm_name` prefix their weights.
class ConvLayer {
 public:
  ConvLayer(const Weights& weights, const std::string& name, const std::string& norm_name,
            int64_t stride, at::ScalarType dtype, Form form);

  /// relu(layer(x) + residual); the residual is optional.
  at::Tensor activated(const at::Tensor& x, const at::Tensor& residual = {}) const;
  at::Tensor operator()(const at::Tensor& x) const;

 private:
  struct Norm {
    at::Tensor weight, bias, mean, variance;
  };

  at::Tensor weight_;
  std::optional<at::Tensor> bias_;
  std::optional<Norm> norm_;  // Unless folded.
  std::vector<int64_t> stride_, padding_;
};

class ResNet {
 public:
  /// The weights decide the depth and the device. Throws if one is missing.
  ResNet(const Weights& weights, at::ScalarType dtype, Form form);

  /// Logits [N, classes] for images [N, 3, H, W]. Channels-last images need no copy.
  at::Tensor operator()(const at::Tensor& images) const;

 private:
  struct Block {
    std::vector<ConvLayer> layers;
    std::optional<ConvLayer> downsample;
  };

  ConvLayer stem_;
  std::vector<Block> blocks_;
  at::Tensor head_weight_, head_bias_;
};

}  // namespace classify
