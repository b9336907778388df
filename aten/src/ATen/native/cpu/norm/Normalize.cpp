#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>
#include <ATen/native/norm/NormProblem.h>
#include <c10/core/Allocator.h>

#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

/// How many neighbouring lines are taken together when lines are not contiguous.
constexpr int64_t kColumns = 256;

int64_t grain_for(int64_t elements_each) { return internal::GRAIN_SIZE / 4 / elements_each + 1; }

/// One number that stands for a whole array of them.
template <class Value>
struct Same {
  Value value;
  SCONCE_INLINE Value operator[](int64_t /*index*/) const { return value; }
};

template <class Norm, class Value, class Centers>
SCONCE_CPU_CLONES void keep_each(const Value* values, Value pivot, Centers centers, int64_t count,
                                 Value* kept, Value* terms) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const Value value = Norm::keep((Norm::kPivoted ? values[i] - pivot : values[i]) - centers[i]);
    kept[i] = value;
    terms[i] = Norm::term(value);
  }
}

template <class Norm, class Value, class Centers>
void keep_run(const Value* values, Value pivot, Centers centers, int64_t count, Value* kept,
              Value* terms) {
  constexpr int64_t kLanes = kMostLanes<Value>;
  const int64_t whole = Norm::kAffine ? count : count / kLanes * kLanes;
  keep_each<Norm>(values, pivot, centers, whole, kept, terms);
  if (whole == count) return;
  std::array<Value, kLanes> last_kept{};
  std::array<Value, kLanes> last_terms;
  for (int64_t i = whole; i < count; ++i) last_kept[i - whole] = values[i] - centers[i];
  keep_each<Norm>(last_kept.data(), pivot, Same<Value>{0}, kLanes, last_kept.data(),
                  last_terms.data());
  std::copy_n(last_kept.begin(), count - whole, kept + whole);
  std::copy_n(last_terms.begin(), count - whole, terms + whole);
}

template <class Norm, class Value, class Scales>
SCONCE_CPU_CLONES void apply_run(Value* kept, Scales scales, int64_t count, const Value* weights,
                                 const Value* biases) {
  if (Norm::kAffine && weights != nullptr && biases != nullptr) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i)
      kept[i] = Norm::apply(kept[i], scales[i]) * weights[i] + biases[i];
    return;
  }
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) kept[i] = Norm::apply(kept[i], scales[i]);
  if (Norm::kAffine && weights != nullptr) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) kept[i] *= weights[i];
  }
  if (Norm::kAffine && biases != nullptr) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) kept[i] += biases[i];
  }
}

/// As apply_run, with a weight and a bias for each of a group's channels.
template <class Norm, class Value>
SCONCE_CPU_CLONES void apply_by_channel(Value* kept, Value scale, math::ChannelGroups groups,
                                        int64_t line, const Value* weights, const Value* biases) {
  const int64_t first = groups.first_channel(line);
  for (int64_t channel = first; channel < first + groups.size; ++channel, kept += groups.pixels) {
    const Value weight = weights != nullptr ? weights[channel] : 1;
    const Value bias = biases != nullptr ? biases[channel] : 0;
#pragma omp simd
    for (int64_t i = 0; i < groups.pixels; ++i)
      kept[i] = Norm::apply(kept[i], scale) * weight + bias;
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

template <class Norm>
void normalize_rows(const NormalizeProblem& problem) {
  using Value = typename Norm::Value;
  using Sum = math::Sum<Value>;
  const int64_t length = problem.lines.length;
  const auto count = static_cast<Value>(length);
  const auto epsilon = static_cast<Value>(problem.epsilon);
  const Reader<Value> input(problem.input, problem.input_type);
  const Writer<Value> output(problem.result, problem.result_type);
  const bool by_channel = problem.op == NormalizeOp::GroupNorm;
  const int64_t parameters = by_channel ? problem.groups.count * problem.groups.size : length;
  const auto read_parameters = [&](const void* data, std::vector<Value>& buffer) -> const Value* {
    if (data == nullptr) return nullptr;
    buffer.resize(parameters);
    return Reader<Value>(data, problem.parameter_type).read(0, 1, parameters, buffer.data());
  };
  std::vector<Value> weight_buffer;
  std::vector<Value> bias_buffer;
  const Value* const weights = read_parameters(problem.weight, weight_buffer);
  const Value* const biases = read_parameters(problem.bias, bias_buffer);

  parallel_for(0, problem.lines.outer, grain_for(length), [&](int64_t first, int64_t last) {
    // Aligned, so that no vector straddles two cache lines.
    const DataPtr buffer = GetCPUAllocator()->allocate(
        elementSize(problem.result_type) < sizeof(Value) ? length * sizeof(Value) : 0);
    alignas(64) std::array<Value, kRunLength> terms;
    for (int64_t row = first; row < last; ++row) {
      const int64_t offset = row * length;
      Value* const kept = output.stage(offset, static_cast<Value*>(buffer.get()));
      const Value* const values = input.read(offset, 1, length, kept);
      const Value pivot = math::pivot<Norm>(values, length);
      Same<Value> center{0};
      if constexpr (Norm::kCentered) {
        using Centering = typename Norm::Centering;
        const auto leaf = [&](int64_t i, int64_t n) {
          return Norm::kPivoted ? sum_deviations<false>(values + i, n, pivot)
                                : reduce_run<Centering>(values + i, n);
        };
        center.value = Norm::center(reduce_pairwise<Centering>(0, length, kRunLength, leaf), count);
      }
      const Value sum = reduce_pairwise<Sum>(0, length, kRunLength, [&](int64_t i, int64_t n) {
        keep_run<Norm>(values + i, pivot, center, n, kept + i, terms.data());
        return reduce_run<Sum>(terms.data(), n);
      });
      Same<Value> scale{Norm::scale(sum, count, epsilon)};
      if (math::overflowed<Norm>(sum, epsilon)) {
        const Value* const again = input.read(offset, 1, length, kept);
        const math::LargeLine<Norm> line(again, length, epsilon);
        for (int64_t i = 0; i < length; ++i) kept[i] = line.keep(again[i]);
        scale.value = line.scale();
        store_statistics(problem, row, line.mean(), line.inverse_deviation());
      } else {
        store_statistics(problem, row, pivot + center.value, scale.value);
      }
      if (by_channel) {
        apply_by_channel<math::GroupNorm<Value>>(kept, scale.value, problem.groups, row, weights,
                                                 biases);
      } else {
        apply_run<Norm>(kept, scale, length, weights, biases);
      }
      output.write(offset, length, kept);
    }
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
      keep_run<Norm>(input.read(start + row * lines.inner, 1, width, kept), Value{0},
                     centers.data(), width, kept, terms.data());
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) sums[i] += terms[i];
    }
    for (int64_t i = 0; i < width; ++i)
      scales[i] = Norm::scale(static_cast<Value>(sums[i]), count, 0);
    for (int64_t row = 0; row < lines.length; ++row) {
      apply_run<Norm, Value>(buffer + row * pitch, scales.data(), width, nullptr, nullptr);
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
  if constexpr (!Norm::kAffine) {
    if (problem.lines.inner > 1) return normalize_columns<Norm>(problem);
  }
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
      return normalize<math::LayerNorm<Value>>(problem);
    case NormalizeOp::RmsNorm:
      return normalize<math::RmsNorm<Value>>(problem);
  }
}

}  // namespace

void run(const NormalizeProblem& problem) {
  if (problem.result_type == kDouble) return normalize_in<double>(problem);
  TORCH_INTERNAL_ASSERT(widened(problem.result_type) == kFloat, "no norm of ", problem.result_type);
  normalize_in<float>(problem);
}

}  // namespace at::inline sconce::native::cpu
