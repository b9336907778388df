#pragma once

#include <ATen/math/Padding.h>

#include <array>
#include <cstddef>

namespace at::inline sconce::native {

/// Neither tensor is empty.
struct PadProblem {
  math::PadMode mode;
  math::PadShape shape;
  const void* input;
  void* result;
  int64_t itemsize;
  alignas(8) std::array<std::byte, 16> constant;  ///< Over and over

  int64_t count() const {
    int64_t product = 1;
    for (int axis = 0; axis < shape.rank; ++axis) product *= shape.axes[axis].output;
    return product;
  }
};

namespace cpu {
void run(const PadProblem& problem);
}
namespace cuda {
void run(const PadProblem& problem);
}

}  // namespace at::inline sconce::native
