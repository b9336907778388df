#pragma once

#include <ATen/Functions.h>

namespace c10::inline sconce {

/// A tensor of no dimensions, in the number's own dtype.
inline at::Tensor scalar_to_tensor(const Scalar& number, Device device = kCPU,
                                   CallSite site = std::source_location::current()) {
  return at::scalar_tensor(number, TensorOptions(device).dtype(number.type()), site);
}

}  // namespace c10::inline sconce
