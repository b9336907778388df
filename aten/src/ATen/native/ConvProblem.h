#pragma once

#include <ATen/math/ConvShape.h>
#include <ATen/math/Epilogue.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

/// result = activation(pass(the other two tensors) + bias + residual). No size is 0.
struct ConvProblem {
  ConvPass pass = ConvPass::Forward;
  ScalarType dtype = kFloat;
  ConvShape shape{};
  void* input = nullptr;
  void* weight = nullptr;
  void* output = nullptr;
  void* bias = nullptr;      ///< Per channel of the result, or null. Not for WeightGradient.
  void* residual = nullptr;  ///< Laid out as the output is, or null. For Forward only.
  Activation activation = Activation::None;  ///< For Forward only.

  bool has_epilogue() const {
    return bias != nullptr || residual != nullptr || activation != Activation::None;
  }
};

namespace cpu {
void run(const ConvProblem& problem);
}
namespace cuda {
void run(const ConvProblem& problem);
}

}  // namespace at::inline sconce::native
