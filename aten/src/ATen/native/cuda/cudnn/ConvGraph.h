#pragma once

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/cudnn/Descriptor.h>

#include <vector>

namespace at::inline sconce::native::cudnn {

/// A problem as cuDNN's operations: the convolution, then the residual, the bias and the
/// activation, which is the order that its precompiled engines match. Needs no GPU.
class ConvGraph {
 public:
  static bool takes(const Expression* activation);

  explicit ConvGraph(const ConvProblem& problem);

  ArrayRef<Descriptor> operations() const { return operations_; }

  /// The addresses for one execution.
  static Descriptor variant_pack(const ConvProblem& problem, void* workspace);

 private:
  std::vector<Descriptor> parts_;  // What the operations refer to.
  std::vector<Descriptor> operations_;
};

}  // namespace at::inline sconce::native::cudnn
