#pragma once

#include <ATen/ATen.h>

#include "Image.h"

namespace classify {

constexpr int64_t kInputSide = 224;

/// The float32 CPU tensor of sizes [3, 224, 224] that timm's ResNets expect: the shorter side
/// scaled bicubically to 235 pixels, the centre cut out, and ImageNet's mean and deviation removed.
at::Tensor preprocess(const Image& image);

}  // namespace classify
