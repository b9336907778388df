#include <ATen/native/cpu/matmul/Gemm.h>

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/matmul/Activate.h>
#include <ATen/native/cpu/matmul/FewRows.h>
#include <ATen/native/cpu/matmul/OpenBlasLibrary.h>

#include <algorithm>
#include <climits>
#include <optional>
#include <utility>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

// Waking a thread costs about as much as this many multiply-adds.
constexpr int64_t kWorkPerThread = 1 << 16;
// The edge of the blocks that are widened, three of which fit the L2.
constexpr int64_t kWidenedEdge = 256;

// out = alpha * a * b + beta * out, where beta is 0 or 1.
template <class T>
void call_blas(const GemmProblem& p, T alpha, T beta) {
  if constexpr (std::is_same_v<T, float>) {
    if (try_few_rows(p, alpha, beta != 0)) return;
  }
  const OpenBlasLibrary& blas = openblas();
  const auto [gemm, gemv] = [&] {
    if constexpr (std::is_same_v<T, float>)
      return std::pair(blas.cblas_sgemm, blas.cblas_sgemv);
    else
      return std::pair(blas.cblas_dgemm, blas.cblas_dgemv);
  }();
  const auto data = [](const Matrix& matrix) { return static_cast<T*>(matrix.data); };
  const auto order = [](const Matrix& matrix) {
    return matrix.column_major ? CblasColMajor : CblasRowMajor;
  };
  const auto flip = [](const Matrix& matrix) {
    return matrix.column_major ? CblasTrans : CblasNoTrans;
  };
  if (p.m > 1 && p.n > 1) {
    gemm(CblasRowMajor, flip(p.a), flip(p.b), p.m, p.n, p.k, alpha, data(p.a), p.a.line_stride,
         data(p.b), p.b.line_stride, beta, data(p.out), p.out.line_stride);
    return;
  }
  // Some versions of gemv multiply the old contents by a beta of 0, which keeps a NaN.
  const int64_t step = p.m == 1 ? 1 : p.out.line_stride;
  for (int64_t i = 0; beta == 0 && i < p.m * p.n; ++i) data(p.out)[i * step] = 0;
  if (p.m == 1) {
    gemv(order(p.b), CblasTrans, p.k, p.n, alpha, data(p.b), p.b.line_stride, data(p.a),
         p.a.column_stride(), 1, data(p.out), step);
  } else {
    gemv(order(p.a), CblasNoTrans, p.m, p.k, alpha, data(p.a), p.a.line_stride, data(p.b),
         p.b.row_stride(), 1, data(p.out), step);
  }
}

void add_integer_product(const GemmProblem& p) {
  for (int64_t i = 0; i < p.m; ++i) {
    uint64_t* out = static_cast<uint64_t*>(p.out.data) + i * p.out.line_stride;
    for (int64_t l = 0; l < p.k; ++l) {
      const uint64_t left =
          static_cast<uint64_t*>(p.a.data)[i * p.a.row_stride() + l * p.a.column_stride()];
      const uint64_t* right = static_cast<uint64_t*>(p.b.data) + l * p.b.row_stride();
      for (int64_t j = 0; j < p.n; ++j) out[j] += left * right[j * p.b.column_stride()];
    }
  }
}

template <class T>
ProductSum<T> factor(const Scalar& scalar) {
  if constexpr (std::is_integral_v<T>) return scalar.toLong();
  return static_cast<ProductSum<T>>(scalar.toDouble());
}

// beta * addend + bias, for one element.
template <class T>
struct Shift {
  explicit Shift(const GemmProblem& p)
      : addend(static_cast<const T*>(p.addend.data)),
        bias(static_cast<const T*>(p.bias)),
        stride(p.addend.line_stride),
        beta(factor<T>(p.beta)) {}

  ProductSum<T> operator()(int64_t row, int64_t column) const {
    using Sum = ProductSum<T>;
    const Sum scaled =
        addend != nullptr ? beta * static_cast<Sum>(addend[row * stride + column]) : 0;
    return bias != nullptr ? scaled + static_cast<Sum>(bias[column]) : scaled;
  }

  const T* addend;
  const T* bias;
  int64_t stride;
  ProductSum<T> beta;
};

template <class T>
void multiply_in_place(const GemmProblem& p) {
  T* const out = static_cast<T*>(p.out.data);
  const bool shifted = p.addend.data != nullptr || p.bias != nullptr;
  const bool already_there = p.addend.data == out && p.bias == nullptr && p.beta.equal(1);
  if (shifted && !already_there) {
    const Shift<T> shift(p);
    for (int64_t i = 0; i < p.m; ++i) {
      T* const row = out + i * p.out.line_stride;
      for (int64_t j = 0; j < p.n; ++j) row[j] = shift(i, j);
    }
  }
  call_blas<T>(p, factor<T>(p.alpha), shifted ? 1 : 0);
  if (p.activation != nullptr) activate(*p.activation, out, p.m, p.n, p.out.line_stride);
}

template <class T>
Matrix widen(const Matrix& matrix, int64_t rows, int64_t columns, ProductSum<T>* to) {
  const int64_t lines = matrix.column_major ? columns : rows;
  const int64_t length = matrix.column_major ? rows : columns;
  for (int64_t line = 0; line < lines; ++line) {
    const T* from = static_cast<const T*>(matrix.data) + line * matrix.line_stride;
    for (int64_t i = 0; i < length; ++i)
      to[line * length + i] =
          static_cast<ProductSum<T>>(from[i]);  // NOLINT(bugprone-signed-char-misuse)
  }
  return {to, length, 0, matrix.column_major};
}

// For what BLAS does not take: halves, integers, and strides or depths beyond 32 bits.
template <class T>
void multiply_widened(const GemmProblem& p) {
  using Sum = ProductSum<T>;
  const int64_t most_depth = std::min(p.k, kWidenedEdge);
  std::vector<Sum> buffer(p.m * p.n + (p.m + p.n) * most_depth);
  Sum* const sums = buffer.data();
  GemmProblem step{.m = p.m, .n = p.n, .out = {sums, p.n}};
  for (int64_t start = 0; start < p.k; start += most_depth) {
    step.k = std::min(most_depth, p.k - start);
    step.a = widen<T>(p.a.from(0, 0, start, p.dtype), p.m, step.k, sums + p.m * p.n);
    step.b = widen<T>(p.b.from(0, start, 0, p.dtype), step.k, p.n, sums + p.m * (p.n + most_depth));
    if constexpr (std::is_integral_v<T>) {
      add_integer_product(step);
    } else {
      call_blas<Sum>(step, 1, 1);
    }
  }
  const Shift<T> shift(p);
  const Sum alpha = factor<T>(p.alpha);
  for (int64_t i = 0; i < p.m; ++i) {
    Sum* const row = sums + i * p.n;
    for (int64_t j = 0; j < p.n; ++j) row[j] = wrapped<T>(alpha * row[j] + shift(i, j));
  }
  if (p.activation != nullptr) activate(*p.activation, sums, p.m * p.n);
  for (int64_t i = 0; i < p.m; ++i) {
    T* const row = static_cast<T*>(p.out.data) + i * p.out.line_stride;
    for (int64_t j = 0; j < p.n; ++j) row[j] = static_cast<T>(sums[i * p.n + j]);
  }
}

struct TileShape {
  int64_t rows, columns;
};

// BLAS repacks both operands of every tile, so take one tile per thread, as square as possible.
TileShape choose_tile(const GemmProblem& p, int64_t threads, int64_t longest_edge) {
  const int64_t parts = ceil_div(threads, p.batch);
  TileShape best{p.m, p.n};
  for (int64_t down = 1; down <= parts; ++down) {
    if (parts % down != 0) continue;
    const TileShape tile{std::min(p.m, ceil_div(p.m, down * 4) * 4),
                         std::min(p.n, ceil_div(p.n, parts / down * 16) * 16)};
    if (tile.rows + tile.columns < best.rows + best.columns) best = tile;
  }
  return {std::min(best.rows, longest_edge), std::min(best.columns, longest_edge)};
}

}  // namespace

void multiply(const GemmProblem& p) {
  const bool fits_blas =
      (p.dtype == kFloat || p.dtype == kDouble) &&
      std::max({p.k, p.a.line_stride, p.b.line_stride, p.out.line_stride}) <= INT_MAX;
  const auto multiply_tile =
      c10::detail::visit_dtype(p.dtype, [&]<class T>() -> void (*)(const GemmProblem&) {
        if constexpr (std::is_floating_point_v<T>) {
          if (fits_blas) return multiply_in_place<T>;
        }
        if constexpr (std::is_same_v<T, bool>)
          return nullptr;
        else
          return multiply_widened<T>;
      });

  const double work = static_cast<double>(p.batch * p.m * p.n) * static_cast<double>(p.k);
  const int64_t available = in_parallel_region() ? 1 : get_num_threads();
  const auto threads =
      static_cast<int64_t>(std::clamp<double>(work / kWorkPerThread, 1, available));
  const TileShape tile = choose_tile(p, threads, fits_blas ? INT_MAX : kWidenedEdge);
  const int64_t down = ceil_div(p.m, tile.rows);
  const int64_t across = ceil_div(p.n, tile.columns);
  const int64_t tiles = p.batch * down * across;
  parallel_for(0, tiles, threads == 1 ? tiles : 1, [&](int64_t begin, int64_t end) {
    std::optional<BlasSeat> seat;
    if (isFloatingType(p.dtype)) seat.emplace();
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i / across % down * tile.rows;
      const int64_t column = i % across * tile.columns;
      multiply_tile(p.block({i / across / down, 1}, {row, std::min(tile.rows, p.m - row)},
                            {column, std::min(tile.columns, p.n - column)}));
    }
  });
}

void run(const GemmProblem& problem) {
  const SerialBlas serial;
  multiply(problem);
}

}  // namespace at::inline sconce::native::cpu
