#pragma once

#include <ATen/math/Expression.h>
#include <c10/core/Scalar.h>

namespace at::inline sconce::native {

/// A batch of matrices as BLAS takes them: the elements of each line, a row or a column, are
/// adjacent, and the lines do not overlap.
struct Matrix {
  void* data = nullptr;
  int64_t line_stride = 0;
  int64_t batch_stride = 0;  ///< May be 0.
  bool column_major = false;

  int64_t row_stride() const { return column_major ? 1 : line_stride; }
  int64_t column_stride() const { return column_major ? line_stride : 1; }
  Matrix transposed() const { return {data, line_stride, batch_stride, !column_major}; }

  /// How many elements lie from the first to the last.
  int64_t extent(int64_t batch, int64_t rows, int64_t columns) const {
    return (batch - 1) * batch_stride + (rows - 1) * row_stride() +
           (columns - 1) * column_stride() + 1;
  }

  /// The part that starts at this element. Null stays null.
  Matrix from(int64_t batch, int64_t row, int64_t column, ScalarType dtype) const {
    const int64_t offset = batch * batch_stride + row * row_stride() + column * column_stride();
    Matrix part = *this;
    if (data != nullptr) part.data = static_cast<char*>(data) + offset * elementSize(dtype);
    return part;
  }
};

/// Half-open, along one dimension of a problem.
struct Span {
  int64_t first, count;
};

/// out[m, n] = activation(alpha * a[m, k] * b[k, n] + beta * addend[m, n] + bias[n]), `batch`
/// times. No size is 0.
struct GemmProblem {
  ScalarType dtype = kFloat;
  int64_t batch = 1, m = 0, n = 0, k = 0;
  Matrix a{}, b{};
  Matrix out{};     ///< Row-major.
  Matrix addend{};  ///< Row-major, or null. May be `out`.
  void* bias = nullptr;
  Scalar alpha = 1, beta = 1;
  const Expression* activation = nullptr;  ///< As Activation.h describes.

  /// The problem for a block of the result.
  GemmProblem block(Span batches, Span rows, Span columns) const {
    GemmProblem part = *this;
    part.batch = batches.count;
    part.m = rows.count;
    part.n = columns.count;
    part.a = a.from(batches.first, rows.first, 0, dtype);
    part.b = b.from(batches.first, 0, columns.first, dtype);
    part.out = out.from(batches.first, rows.first, columns.first, dtype);
    part.addend = addend.from(batches.first, rows.first, columns.first, dtype);
    part.bias = Matrix{bias}.from(0, 0, columns.first, dtype).data;
    return part;
  }
};

namespace cpu {
void run(const GemmProblem& problem);
}
namespace cuda {
void run(const GemmProblem& problem);
}

}  // namespace at::inline sconce::native
