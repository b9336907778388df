#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce {

/// The name of the function whose arguments are being checked.
using CheckedFrom = const char*;

/// A tensor with its name and position (from 1) among a function's arguments.
struct TensorArg {
  TensorArg(const Tensor& tensor, const char* name, int position)
      : tensor(tensor), name(name), pos(position) {}
  TensorArg(Tensor&& tensor, const char* name, int position) = delete;

  const Tensor* operator->() const { return &tensor; }
  const Tensor& operator*() const { return tensor; }

  const Tensor& tensor;
  const char* name;
  int pos;
};

TORCH_API void checkAllSameType(CheckedFrom function, ArrayRef<TensorArg> arguments);
TORCH_API void checkAllSameGPU(CheckedFrom function, ArrayRef<TensorArg> arguments);
TORCH_API void checkContiguous(CheckedFrom function, const TensorArg& argument);
TORCH_API void checkDim(CheckedFrom function, const TensorArg& argument, int64_t rank);
TORCH_API void checkScalarType(CheckedFrom function, const TensorArg& argument, ScalarType dtype);

inline void checkAllContiguous(CheckedFrom function, ArrayRef<TensorArg> arguments) {
  for (const TensorArg& argument : arguments) {
    if (argument->defined()) checkContiguous(function, argument);
  }
}
inline void checkSameType(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  checkAllSameType(function, {a, b});
}
inline void checkSameGPU(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  checkAllSameGPU(function, {a, b});
}

}  // namespace at::inline sconce
