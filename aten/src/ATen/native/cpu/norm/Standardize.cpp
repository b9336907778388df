#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>
#include <ATen/native/norm/NormProblem.h>

#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

using math::Standardize;

template <class Value>
SCONCE_CPU_CLONES void apply_one(const Standardize<Value> step, const Value* values, int64_t count,
                                 Value* results) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) results[i] = step(values[i]);
}

/// The steps of an image's channels, a field to an array so that vectors can be loaded from them.
template <class Value>
struct Steps {
  std::vector<Value> means;
  std::vector<Value> scales;
  std::vector<Value> biases;
};

template <class Value>
SCONCE_CPU_CLONES void apply_each(const Steps<Value>& steps, int64_t first, const Value* values,
                                  int64_t count, Value* results) {
  const Value* const means = steps.means.data() + first;
  const Value* const scales = steps.scales.data() + first;
  const Value* const biases = steps.biases.data() + first;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    results[i] = Standardize<Value>::apply(values[i], means[i], scales[i], biases[i]);
  }
}

template <class T>
Standardize<math::opmath_t<T>> step_of(const StandardizeProblem& problem, int64_t image,
                                       int64_t channel) {
  using Value = math::opmath_t<T>;
  const math::ChannelParameters& parameters = problem.parameters;
  if (problem.statistic_type == problem.type) return parameters.of<Value, T, T>(image, channel);
  const auto with = [&]<class Statistic>(Statistic /*tag*/) {
    return problem.parameter_type == problem.type
               ? parameters.of<Value, Statistic, T>(image, channel)
               : parameters.of<Value, Statistic, Value>(image, channel);
  };
  if (problem.statistic_type == kDouble) return with(double{});
  TORCH_INTERNAL_ASSERT(problem.statistic_type == kFloat, "no statistics in ",
                        problem.statistic_type);
  return with(float{});
}

/// A row is the pixels of one channel or, with the channels last, the channels of one pixel.
template <class T>
void standardize(const StandardizeProblem& problem) {
  using Value = math::opmath_t<T>;
  const int64_t length = problem.channels_last ? problem.channels : problem.pixels;
  const int64_t rows_per_image = problem.channels_last ? problem.pixels : problem.channels;
  const Reader<Value> input(problem.input, problem.type);
  const Writer<Value> output(problem.result, problem.type);

  parallel_for(0, problem.images * rows_per_image, internal::GRAIN_SIZE / length + 1,
               [&](int64_t first, int64_t last) {
                 std::array<Value, kRunLength> buffer;
                 Steps<Value> steps;
                 for (int64_t row = first; row < last; ++row) {
                   const int64_t image = row / rows_per_image;
                   if (problem.channels_last && (row == first || row == image * rows_per_image)) {
                     steps = {};
                     for (int64_t channel = 0; channel < length; ++channel) {
                       const auto [mean, scale, bias] = step_of<T>(problem, image, channel);
                       steps.means.push_back(mean);
                       steps.scales.push_back(scale);
                       steps.biases.push_back(bias);
                     }
                   }
                   for (int64_t i = 0; i < length; i += kRunLength) {
                     const int64_t count = std::min(kRunLength, length - i);
                     const int64_t offset = row * length + i;
                     const Value* const values = input.read(offset, 1, count, buffer.data());
                     Value* const results = output.stage(offset, buffer.data());
                     if (problem.channels_last) {
                       apply_each(steps, i, values, count, results);
                     } else {
                       apply_one(step_of<T>(problem, image, row % rows_per_image), values, count,
                                 results);
                     }
                     output.write(offset, count, results);
                   }
                 }
               });
}

}  // namespace

void run(const StandardizeProblem& problem) {
  c10::detail::visit_dtype(problem.type, [&]<class T>() {
    if constexpr (math::is_floating<T>) return standardize<T>(problem);
    TORCH_INTERNAL_ASSERT(false, "no norm of ", problem.type);
  });
}

}  // namespace at::inline sconce::native::cpu
