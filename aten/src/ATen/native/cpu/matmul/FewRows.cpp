#include <ATen/native/cpu/matmul/FewRows.h>

#include <ATen/native/cpu/common/Clones.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {
namespace {

// On an Ice Lake, with b from 768 x 3072 to 49152 x 576: 2.2 to 3 times OpenBLAS's speed at 2 rows,
// 1.1 to 1.3 at 12, and level at 16. At 384 x 384 and below, its kernels for small matrices win.
constexpr int64_t kMostFewRows = 12;
constexpr int64_t kFewestStreamedElements = 1 << 17;
constexpr int64_t kShortestFewRow = 128;
// Of b's lines, this many stream from memory side by side.
constexpr int64_t kLinesAtOnce = 4;

// Two rows of a with four columns of b, which lie as rows do.
SCONCE_CPU_CLONES void dot_block(const float* const* rows, const float* const* columns,
                                 int64_t depth, float* dots) {
  const float* const a = rows[0];
  const float* const b = rows[1];
  const float* const w = columns[0];
  const float* const x = columns[1];
  const float* const y = columns[2];
  const float* const z = columns[3];
  float aw = 0, ax = 0, ay = 0, az = 0, bw = 0, bx = 0, by = 0, bz = 0;
#pragma omp simd reduction(+ : aw, ax, ay, az, bw, bx, by, bz)
  for (int64_t i = 0; i < depth; ++i) {
    aw += a[i] * w[i], ax += a[i] * x[i], ay += a[i] * y[i], az += a[i] * z[i];
    bw += b[i] * w[i], bx += b[i] * x[i], by += b[i] * y[i], bz += b[i] * z[i];
  }
  std::ranges::copy(std::initializer_list<float>{aw, ax, ay, az, bw, bx, by, bz}, dots);
}

void multiply_by_dots(const GemmProblem& p, float alpha, bool accumulates) {
  // A block that overhangs repeats the last line.
  const auto line = [](const Matrix& matrix, int64_t index, int64_t count) {
    return static_cast<float*>(matrix.data) + std::min(index, count - 1) * matrix.line_stride;
  };
  for (int64_t j = 0; j < p.n; j += kLinesAtOnce) {
    const float* const columns[] = {line(p.b, j, p.n), line(p.b, j + 1, p.n), line(p.b, j + 2, p.n),
                                    line(p.b, j + 3, p.n)};
    for (int64_t i = 0; i < p.m; i += 2) {
      const float* const rows[] = {line(p.a, i, p.m), line(p.a, i + 1, p.m)};
      float dots[2 * kLinesAtOnce];
      dot_block(rows, columns, p.k, dots);
      for (int64_t row = i; row < std::min(i + 2, p.m); ++row) {
        float* const out = line(p.out, row, p.m) + j;
        for (int64_t column = 0; column < std::min(kLinesAtOnce, p.n - j); ++column)
          out[column] =
              alpha * dots[(row - i) * kLinesAtOnce + column] + (accumulates ? out[column] : 0);
      }
    }
  }
}

}  // namespace

bool try_few_rows(const GemmProblem& problem, float alpha, bool accumulates) {
  if (problem.m < 2 || problem.m > kMostFewRows || problem.k < kShortestFewRow ||
      problem.n * problem.k < kFewestStreamedElements || problem.a.column_major ||
      !problem.b.column_major)
    return false;
  multiply_by_dots(problem, alpha, accumulates);
  return true;
}

}  // namespace at::inline sconce::native::cpu
