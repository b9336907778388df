#include <ATen/ceil_div.h>
#include <ATen/native/cpu/norm/AffineNorm.h>
#include <ATen/native/cpu/norm/NormRows.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>

#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

/// How many neighbouring lines are taken together when lines are not contiguous.
constexpr int64_t kColumns = 256;

/// One number that stands for a whole array of them.
template <class Value>
struct Same {
  Value value;
  SCONCE_INLINE Value operator[](int64_t /*index*/) const { return value; }
};

template <class Norm, class Value, class Centers>
SCONCE_CPU_CLONES void keep_each(const Value* values, Centers centers, int64_t count, Value* kept,
                                 Value* terms) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const Value value = Norm::keep(values[i] - centers[i]);
    kept[i] = value;
    terms[i] = Norm::term(value);
  }
}

template <class Norm, class Value, class Centers>
void keep_run(const Value* values, Centers centers, int64_t count, Value* kept, Value* terms) {
  constexpr int64_t kLanes = kMostLanes<Value>;
  const int64_t whole = count / kLanes * kLanes;
  keep_each<Norm>(values, centers, whole, kept, terms);
  if (whole == count) return;
  std::array<Value, kLanes> last_kept{};
  std::array<Value, kLanes> last_terms;
  for (int64_t i = whole; i < count; ++i) last_kept[i - whole] = values[i] - centers[i];
  keep_each<Norm>(last_kept.data(), Same<Value>{0}, kLanes, last_kept.data(), last_terms.data());
  std::copy_n(last_kept.begin(), count - whole, kept + whole);
  std::copy_n(last_terms.begin(), count - whole, terms + whole);
}

template <class Norm, class Value, class Scales>
SCONCE_CPU_CLONES void apply_run(Value* kept, Scales scales, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) kept[i] = Norm::apply(kept[i], scales[i]);
}

template <class Norm>
void normalize_rows(const NormalizeProblem& problem) {
  using Value = typename Norm::Value;
  using Centering = typename Norm::Centering;
  using Sum = math::Sum<Value>;
  const int64_t length = problem.lines.length;
  const auto count = static_cast<Value>(length);
  for_each_row<Value>(problem, [&](int64_t /*row*/, const Value* values, Value* kept) {
    const auto leaf = [&](int64_t i, int64_t n) { return reduce_run<Centering>(values + i, n); };
    const Same<Value> center{
        Norm::center(reduce_pairwise<Centering>(0, length, kRunLength, leaf), count)};
    const Value sum = reduce_pairwise<Sum>(0, length, kRunLength, [&](int64_t i, int64_t n) {
      alignas(64) std::array<Value, kRunLength> terms;
      keep_run<Norm>(values + i, center, n, kept + i, terms.data());
      return reduce_run<Sum>(terms.data(), n);
    });
    apply_run<Norm>(kept, Same<Value>{Norm::scale(sum, count, 0)}, length);
  });
}

template <class Norm>
void normalize_columns(const NormalizeProblem& problem) {
  using Value = typename Norm::Value;
  using Centering = typename Norm::Centering;
  const auto [outer, length, inner] = problem.lines;
  const auto count = static_cast<Value>(length);
  const int64_t tiles = ceil_div(inner, kColumns);
  const int64_t pitch = std::min(inner, kColumns);
  const Reader<Value> input(problem.input, problem.input_type);
  const Writer<Value> output(problem.result, problem.result_type);

  const auto normalize_tile = [&](const math::Lines& lines, int64_t start, int64_t width,
                                  Value* buffer) {
    std::array<Value, kColumns> centers;
    std::array<Value, kColumns> terms;
    std::array<Value, kColumns> scales;
    std::array<double, kColumns> sums{};  // In double, because the rows come one after another.
    centers.fill(Centering::identity());
    for (int64_t row = 0; row < lines.length; ++row) {
      const Value* const values = input.read(start + row * lines.inner, 1, width, terms.data());
      accumulate_rows<Centering>(centers.data(), &values, 1, width, row);
    }
    for (Value& center : centers) center = Norm::center(center, count);
    for (int64_t row = 0; row < lines.length; ++row) {
      Value* const kept = buffer + row * pitch;
      keep_run<Norm>(input.read(start + row * lines.inner, 1, width, kept), centers.data(), width,
                     kept, terms.data());
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) sums[i] += terms[i];
    }
    for (int64_t i = 0; i < width; ++i)
      scales[i] = Norm::scale(static_cast<Value>(sums[i]), count, 0);
    for (int64_t row = 0; row < lines.length; ++row) {
      apply_run<Norm, Value>(buffer + row * pitch, scales.data(), width);
      output.write(start + row * lines.inner, width, buffer + row * pitch);
    }
  };
  parallel_for(0, outer * tiles, grain_for(length * pitch), [&](int64_t first, int64_t last) {
    const math::Lines& lines = problem.lines;
    std::vector<Value> buffer(lines.length * pitch);
    for (int64_t tile = first; tile < last; ++tile) {
      const int64_t column = tile % tiles * kColumns;
      normalize_tile(lines, tile / tiles * lines.length * lines.inner + column,
                     std::min(kColumns, lines.inner - column), buffer.data());
    }
  });
}

template <class Norm>
void normalize(const NormalizeProblem& problem) {
  if (problem.lines.inner > 1) return normalize_columns<Norm>(problem);
  normalize_rows<Norm>(problem);
}

template <class Value>
void normalize_in(const NormalizeProblem& problem) {
  switch (problem.op) {
    case NormalizeOp::Softmax:
      return normalize<math::Softmax<Value>>(problem);
    case NormalizeOp::LogSoftmax:
      return normalize<math::LogSoftmax<Value>>(problem);
    case NormalizeOp::SafeSoftmax:
      return normalize<math::SafeSoftmax<Value>>(problem);
    case NormalizeOp::LayerNorm:
    case NormalizeOp::GroupNorm:
      return normalize_affine<math::LayerNorm<Value>>(problem);
    case NormalizeOp::RmsNorm:
      return normalize_affine<math::RmsNorm<Value>>(problem);
  }
}

}  // namespace

void run(const NormalizeProblem& problem) {
  if (problem.result_type == kDouble) return normalize_in<double>(problem);
  TORCH_INTERNAL_ASSERT(widened(problem.result_type) == kFloat, "no norm of ", problem.result_type);
  normalize_in<float>(problem);
}

}  // namespace at::inline sconce::native::cpu
