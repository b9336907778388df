#pragma once

#include <ATen/native/cuda/ElementwiseSource.h>
#include <c10/core/Device.h>

namespace at::inline sconce::native::cuda {

/// A body that is not one built-in functor: a fused chain, or a user's source.
class CustomElementwise {
 public:
  explicit CustomElementwise(ElementwiseBody body);

  /// On `device`'s current stream.
  void launch(Device device, const Traversal& traversal) const;
  const ElementwiseBody& body() const { return body_; }

 private:
  ElementwiseBody body_;
  uint32_t id_;
};

}  // namespace at::inline sconce::native::cuda
