#pragma once

// example::lookup(table, index, scale) is table[index] * scale, for a vector of floating-point
// values.

#include <ATen/core/Tensor.h>

namespace example {

// Checks the arguments and makes the result. This is the whole of the Meta kernel.
at::Tensor lookup_result(const at::Tensor& table, const at::Tensor& index, double scale);

}  // namespace example
