#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/elementwise/ElementwiseProblem.h>

namespace at::inline sconce::native {

/// An input of an elementwise op. It refers to its tensor, which must outlive it.
struct Operand {
  Operand(const Tensor& tensor) : tensor(&tensor), source(Source::Memory) {}
  Operand(const Scalar& number) : number(number), source(Source::Number) {}

  ScalarType dtype() const { return tensor != nullptr ? tensor->scalar_type() : number.type(); }
  bool is_scalar() const { return source == Source::Number || (tensor && tensor->dim() == 0); }

  const Tensor* tensor = nullptr;
  Scalar number;
  Source source;
  bool promoted = true;
  uint64_t dims =
      0;  ///< A bit for each dimension that is reversed, or that a position counts along
};

/// An input that takes no part in type promotion.
inline Operand parameter(Operand operand) {
  operand.promoted = false;
  return operand;
}

/// Each element's coordinate along `dim`, or its row-major index if `dim` is not given.
inline Operand position(std::optional<int64_t> dim = std::nullopt) {
  Operand operand = parameter(Scalar());
  operand.source = Source::Position;
  operand.dims = dim ? uint64_t{1} << *dim : ~uint64_t{0};
  return operand;
}

inline Operand reversed(const Tensor& tensor, uint64_t dims) {
  Operand operand(tensor);
  operand.dims = dims;
  return operand;
}

/// Where a result goes: by default, to a new tensor.
struct Destination {
  const Tensor* tensor = nullptr;
  bool resizable = false;
};

inline Destination into(const Tensor& out) { return {&out, true}; }
inline Destination in_place(const Tensor& self) { return {&self, false}; }

/// PyTorch's promotion: tensors outrank those of no dimensions, which outrank numbers, unless the
/// lower rank brings a higher category (bool, integer, float).
ScalarType promoted_type(ArrayRef<Operand> operands);

}  // namespace at::inline sconce::native
