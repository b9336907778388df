// A row is read for its mean, its variance and its results, and nothing is stored before the last.

#include <ATen/native/cpu/norm/AffineNorm.h>

#include <ATen/native/cpu/norm/NormRows.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>

#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

template <class Value>
struct RowScaling {
  Value pivot = 0, center = 0, scale = 1;

  SCONCE_INLINE Value operator()(Value x) const {
    return math::LayerNorm<Value>::apply(x - pivot - center, scale);
  }
};

template <bool kSquares, class Value>
Value sum_of(const Value* values, int64_t length, RowScaling<Value> from) {
  return reduce_pairwise<math::Sum<Value>>(0, length, kRunLength, [&](int64_t i, int64_t n) {
    return sum_deviations<kSquares>(values + i, n, from.pivot, from.center);
  });
}

template <class Value>
SCONCE_CPU_CLONES void scale_by_element(const Value* values, RowScaling<Value> scaling,
                                        const Value* weights, const Value* biases, int64_t count,
                                        Value* results) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) results[i] = scaling(values[i]) * weights[i] + biases[i];
}

template <class Value>
SCONCE_CPU_CLONES void scale_by_channel(const Value* values, RowScaling<Value> scaling,
                                        const Value* weights, const Value* biases,
                                        math::ChannelGroups groups, Value* results) {
  for (int64_t channel = 0; channel < groups.size; ++channel) {
    const Value weight = weights[channel];
    const Value bias = biases[channel];
#pragma omp simd
    for (int64_t i = channel * groups.pixels; i < (channel + 1) * groups.pixels; ++i)
      results[i] = scaling(values[i]) * weight + bias;
  }
}

template <class Value>
void store_statistics(const NormalizeProblem& problem, int64_t line, Value mean,
                      Value inverse_deviation) {
  if (problem.means == nullptr) return;
  Writer<Value>(problem.means, problem.statistic_type).write(line, 1, &mean);
  Writer<Value>(problem.inverse_deviations, problem.statistic_type)
      .write(line, 1, &inverse_deviation);
}

}  // namespace

template <class Norm>
void normalize_affine(const NormalizeProblem& problem) {
  using Value = typename Norm::Value;
  const int64_t length = problem.lines.length;
  const auto count = static_cast<Value>(length);
  const auto epsilon = static_cast<Value>(problem.epsilon);
  const bool by_channel = problem.op == NormalizeOp::GroupNorm;
  const int64_t parameters = by_channel ? problem.groups.count * problem.groups.size : length;
  const auto read_parameters = [&](const void* data, Value neutral, std::vector<Value>& buffer) {
    buffer.assign(parameters, neutral);
    const Reader<Value> reader(data, problem.parameter_type);
    return data != nullptr ? reader.read(0, 1, parameters, buffer.data()) : buffer.data();
  };
  std::vector<Value> weight_buffer;
  std::vector<Value> bias_buffer;
  const Value* const weights = read_parameters(problem.weight, 1, weight_buffer);
  // Of the two zeros, only the negative one leaves both as they are.
  const Value* const biases = read_parameters(problem.bias, -0.0, bias_buffer);

  for_each_row<Value>(problem, [&](int64_t row, const Value* values, Value* results) {
    RowScaling<Value> scaling{math::pivot<Norm>(values, length)};
    if constexpr (Norm::kCentered)
      scaling.center = Norm::center(sum_of<false>(values, length, scaling), count);
    const Value squares = sum_of<true>(values, length, scaling);
    if (math::overflowed<Norm>(squares, epsilon)) {
      const math::LargeLine<Norm> line(values, length, epsilon);
      for (int64_t i = 0; i < length; ++i) results[i] = line.keep(values[i]);
      values = results;
      scaling = {.scale = line.scale()};
      store_statistics(problem, row, line.mean(), line.inverse_deviation());
    } else {
      scaling.scale = Norm::scale(squares, count, epsilon);
      store_statistics(problem, row, scaling.pivot + scaling.center, scaling.scale);
    }
    if (!by_channel) return scale_by_element(values, scaling, weights, biases, length, results);
    const int64_t first = problem.groups.first_channel(row);
    scale_by_channel(values, scaling, weights + first, biases + first, problem.groups, results);
  });
}

template void normalize_affine<math::LayerNorm<float>>(const NormalizeProblem&);
template void normalize_affine<math::LayerNorm<double>>(const NormalizeProblem&);
template void normalize_affine<math::RmsNorm<float>>(const NormalizeProblem&);
template void normalize_affine<math::RmsNorm<double>>(const NormalizeProblem&);

}  // namespace at::inline sconce::native::cpu
