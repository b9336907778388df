#pragma once

#include <ATen/core/Tensor.h>

namespace at::cuda::inline sconce {

/// An elementwise op from CUDA C++ source, with the broadcasting, promotion and speed of the
/// built-in ones. Each variant is compiled on first use. Copies are cheap, and safe across threads.
///
/// `source` defines `template <class T> T name(T a, T b, ...)`, which gets an element of each input
/// and then the scalars. T is the promoted dtype, or float for the 16-bit floats. With `outputs`
/// given, the function returns nothing and instead ends with that many `T&` parameters.
class TORCH_API ElementwiseKernel {
 public:
  ElementwiseKernel(std::string source, const std::string& name,
                    std::optional<int> outputs = std::nullopt);

  std::vector<Tensor> operator()(TensorList inputs, ArrayRef<Scalar> scalars = {},
                                 CallSite site = std::source_location::current()) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace at::cuda::inline sconce
