#pragma once

#include <ATen/math/ConvShape.h>
#include <ATen/math/Expression.h>
#include <c10/core/ScalarType.h>

#include <array>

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
  const Expression* activation = nullptr;  ///< For Forward only.

  struct Operand {
    void* ConvProblem::* field;
    int64_t count;
  };
  /// The first three are in the order of the passes that write them.
  std::array<Operand, 5> operands() const {
    const int64_t outputs = shape.batch * shape.output_strides().outer;
    const int64_t biases = pass == ConvPass::Forward ? shape.out_channels : shape.in_channels;
    return {
        {{&ConvProblem::output, outputs},
         {&ConvProblem::input, shape.batch * shape.input_strides().outer},
         {&ConvProblem::weight, shape.groups * shape.out_channels * shape.weight_strides().outer},
         {&ConvProblem::bias, shape.groups * biases},
         {&ConvProblem::residual, outputs}}};
  }
  Operand result() const { return operands()[static_cast<int>(pass)]; }

  bool has_epilogue() const {
    return bias != nullptr || residual != nullptr || activation != nullptr;
  }
};

/// A forward pass that is channels-last but for its input, as a network's first often is.
struct PlanarInputProblem {
  ConvProblem rest;
};

namespace cpu {
void run(const ConvProblem& problem);
}
namespace cuda {
void run(const ConvProblem& problem);
void run(const PlanarInputProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
