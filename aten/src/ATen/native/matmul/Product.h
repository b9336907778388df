#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/math/Expression.h>

namespace at::inline sconce::native {

/// A batch of matrices within a tensor. Unlike a view, it costs no allocation.
struct MatrixView {
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
  };

  /// The last three dimensions of `tensor`, which has no more. A vector is a row.
  static MatrixView of(const Tensor& tensor);

  MatrixView transposed() const { return {tensor, batch, columns, rows}; }
  Tensor as_tensor() const;

  const Tensor* tensor = nullptr;
  Axis batch{}, rows{}, columns{};
};

/// activation(alpha * a * b + beta * addend + residual). The last two are optional, and a
/// residual needs a beta of 1 and a new result. Sizes have been checked: theirs, and the batches of
/// `a` and `b`, broadcast to the result's.
struct Product {
  MatrixView a, b;
  MatrixView addend{};
  Scalar alpha = 1, beta = 1;
  const Expression* activation = nullptr;
  MatrixView residual{};

  /// Computes into `out`, which may have any strides, copying only what BLAS cannot address.
  void store(MatrixView out) const;
};

/// Checks that the tensors, null ones aside, share a device and a dtype that can be multiplied.
void check_factors(const Tensor& first, std::initializer_list<const Tensor*> others);

}  // namespace at::inline sconce::native
