#pragma once

#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native {

/// A number, or a CPU tensor of no dimensions, as a kernel takes it.
ElementwiseOperand by_value(const Operand& input);

/// Broadcasts an elementwise op's inputs, makes or checks its outputs, and works out how to walk
/// them all. It writes nothing, so whatever it refuses is left as it was.
class Binding {
 public:
  /// There is an output for each of `result_types`; only a single one may have a destination.
  Binding(ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types,
          Destination destination = {});

  Device device() const { return device_; }
  const Traversal& traversal() const { return traversal_; }
  /// The outputs that were allocated.
  SmallVector<Tensor, 1>& results() { return results_; }

 private:
  void choose_device(ArrayRef<Operand> inputs, const Tensor* out);
  const Tensor* shared_layout(ArrayRef<Operand> inputs, const Tensor* out) const;
  void bind_flat(ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types, const Tensor& model,
                 const Tensor* out);
  void bind_strided(ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types,
                    Destination destination);
  const Tensor& safe_to_read(const Tensor& input, const Tensor* out);
  bool is_passed_by_value(const Operand& input) const;
  void add_tensor(const Tensor& tensor);
  void add_input(const Operand& input, const Tensor* tensor);

  Device device_ = kCPU;
  Traversal traversal_;
  SmallVector<Tensor, 1> results_;
  SmallVector<Tensor, 1> copies_;
};

}  // namespace at::inline sconce::native
