#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/math/Quantized.h>

namespace at::inline sconce::native {

/// Checked operands, which it keeps dense.
class QuantizedOperand {
 public:
  QuantizedOperand(const Tensor& values, const Tensor& scales);

  math::QuantizedRows rows{};

 private:
  Tensor values_, scales_;
};

}  // namespace at::inline sconce::native
