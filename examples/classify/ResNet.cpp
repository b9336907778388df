#include "ResNet.h"

#include <utility>

namespace classify {
namespace {

constexpr double kEpsilon = 1e-5;

const at::Tensor& find(const Weights& weights, const std::string& name, int64_t dims) {
  const auto found = weights.find(name);
  TORCH_CHECK(found != weights.end(), "there is no tensor named ", name, ", which a ResNet needs");
  TORCH_CHECK(found->second.dim() == dims, name, " should have ", dims,
              " dimensions, but has sizes ", found->second.sizes());
  return found->second;
}

}  // namespace

ConvLayer::ConvLayer(const Weights& weights, const std::string& name, const std::string& norm_name,
                     int64_t stride, at::ScalarType dtype, Form form)
    : weight_(find(weights, name + ".weight", 4)),
      stride_{stride, stride},
      padding_{weight_.size(2) / 2, weight_.size(3) / 2} {
  const auto statistic = [&](const char* part) {
    const at::Tensor& values = find(weights, norm_name + part, 1);
    TORCH_CHECK(values.size(0) == weight_.size(0), norm_name, part, " has sizes ", values.sizes(),
                ", but ", name, ".weight has ", weight_.sizes());
    return values.to(form == Form::Fused ? at::kFloat : dtype);
  };
  const Norm norm{statistic(".weight"), statistic(".bias"), statistic(".running_mean"),
                  statistic(".running_var")};
  if (form == Form::Fused) {
    const at::Tensor scale = norm.weight / (norm.variance + kEpsilon).sqrt();
    weight_ = weight_ * scale.view({-1, 1, 1, 1});
    bias_ = (norm.bias - norm.mean * scale).to(dtype);
  } else {
    norm_ = norm;
  }
  weight_ = weight_.to(dtype).contiguous(at::MemoryFormat::ChannelsLast);
}

at::Tensor ConvLayer::operator()(const at::Tensor& x) const {
  at::Tensor y = at::conv2d(x, weight_, bias_, stride_, padding_);
  if (!norm_) return y;
  return at::batch_norm(y, norm_->weight, norm_->bias, norm_->mean, norm_->variance,
                        /*training=*/false, /*momentum=*/0, kEpsilon, /*cudnn_enabled=*/true);
}

at::Tensor ConvLayer::activated(const at::Tensor& x, const at::Tensor& residual) const {
  if (norm_) {
    at::Tensor y = (*this)(x);
    if (residual.defined()) y += residual;
    return y.relu_();
  }
#ifdef SCONCE_WITH_CUDA  // Sconce defines it, as 0 or 1. libtorch's fused ops are for CUDA only.
  return at::fused_convolution(x, weight_, bias_, residual, stride_, padding_, {1, 1}, 1, "relu");
#else
  if (!residual.defined())
    return at::cudnn_convolution_relu(x, weight_, bias_, stride_, padding_, {1, 1}, 1);
  return at::cudnn_convolution_add_relu(x, weight_, residual, 1, bias_, stride_, padding_, {1, 1},
                                        1);
#endif
}

ResNet::ResNet(const Weights& weights, at::ScalarType dtype, Form form)
    : stem_(weights, "conv1", "bn1", 2, dtype, form),
      head_weight_(find(weights, "fc.weight", 2).to(dtype)),
      head_bias_(find(weights, "fc.bias", 1).to(dtype)) {
  const auto has_any = [&](const std::string& prefix) {
    const auto next = weights.lower_bound(prefix);
    return next != weights.end() && next->first.starts_with(prefix);
  };
  const bool bottleneck = has_any("layer1.0.bn3.");
  for (int stage = 1; stage <= 4; ++stage) {
    for (int index = 0;; ++index) {
      const std::string prefix =
          "layer" + std::to_string(stage) + "." + std::to_string(index) + ".";
      if (index > 0 && !has_any(prefix)) break;
      const int64_t stride = stage > 1 && index == 0 ? 2 : 1;
      Block block;
      for (int i = 1; i <= (bottleneck ? 3 : 2); ++i) {
        const bool first_3x3 = i == (bottleneck ? 2 : 1);
        block.layers.emplace_back(weights, prefix + "conv" + std::to_string(i),
                                  prefix + "bn" + std::to_string(i), first_3x3 ? stride : 1, dtype,
                                  form);
      }
      if (index == 0 && (bottleneck || stride > 1)) {
        block.downsample.emplace(weights, prefix + "downsample.0", prefix + "downsample.1", stride,
                                 dtype, form);
      }
      blocks_.push_back(std::move(block));
    }
  }
}

at::Tensor ResNet::operator()(const at::Tensor& images) const {
  at::Tensor x = at::max_pool2d(stem_.activated(images), {3, 3}, {2, 2}, {1, 1});
  for (const Block& block : blocks_) {
    at::Tensor y = x;
    for (size_t i = 0; i + 1 < block.layers.size(); ++i) y = block.layers[i].activated(y);
    if (block.downsample) x = (*block.downsample)(x);
    x = block.layers.back().activated(y, x);
  }
  return at::linear(at::adaptive_avg_pool2d(x, {1, 1}).flatten(1), head_weight_, head_bias_);
}

}  // namespace classify
