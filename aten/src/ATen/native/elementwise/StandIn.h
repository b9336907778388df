#pragma once

// A stand-in answers as a tensor would, about its device too, but has no memory.

#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native {

Storage stand_in_for(const Storage& storage);

/// `storage` stands in for that of `tensor`.
Tensor stand_in_for(const Tensor& tensor, Storage storage);
Tensor stand_in_for(const Tensor& tensor, Device device);

/// For the new result of an elementwise op.
Tensor stand_in_for_result(ArrayRef<Operand> inputs, ScalarType dtype);

}  // namespace at::inline sconce::native
