#pragma once

#include <ATen/native/conv/ConvProblem.h>

namespace at::inline sconce::native::cpu {

/// A forward pass in float32 in which each output channel reads one input channel. For any other
/// problem it does nothing, and returns false.
bool try_depthwise(const ConvProblem& problem);

}  // namespace at::inline sconce::native::cpu
