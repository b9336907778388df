#pragma once

#include <ATen/native/cuda/elementwise/ElementwiseSource.h>
#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native::cuda {

/// Equal bodies share an id, and so their kernels, however often they are made anew.
uint32_t id_of_body(std::string text);

/// A body that is not one built-in functor: a fused chain, or a user's source.
class CustomElementwise {
 public:
  explicit CustomElementwise(ElementwiseBody body);

  /// Broadcasts the inputs, of which one must be on CUDA, into a new tensor of each type.
  SmallVector<Tensor, 1> operator()(ArrayRef<Operand> inputs,
                                    ArrayRef<ScalarType> result_types) const;

 private:
  ElementwiseBody body_;
  uint32_t id_;
};

}  // namespace at::inline sconce::native::cuda
