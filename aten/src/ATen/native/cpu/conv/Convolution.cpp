// Convolution on GEMM: the windows of a run of output pixels are unfolded into a matrix.

#include <ATen/ceil_div.h>
#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cpu/conv/Depthwise.h>
#include <ATen/native/cpu/conv/Unfold.h>
#include <ATen/native/cpu/matmul/Activate.h>
#include <ATen/native/cpu/matmul/Gemm.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

// The windows of one run stay in the L2, but BLAS repacks the weights for each run, which takes
// about as long as multiplying 30 pixels.
constexpr int64_t kRunElements = 1 << 17;
constexpr int64_t kFewestRunPixels = 96;
constexpr int64_t kCopyGrain = 1 << 14;

template <class T>
class Convolution {
 public:
  explicit Convolution(const ConvProblem& problem)
      : problem_(problem), shape_(problem.shape), columns_(shape_.in_channels * shape_.taps()) {}

  void run() const {
    if (try_depthwise(problem_)) return;
    if (problem_.pass == ConvPass::Forward) return forward();
    if (problem_.pass == ConvPass::InputGradient) return input_gradient();
    weight_gradient();
  }

 private:
  struct Run {
    int64_t image, group;
    Span pixels;
  };

  void forward() const {
    const int64_t planes = shape_.batch * shape_.groups;
    const int64_t threads = get_num_threads();
    const int64_t shared_out = std::max(kFewestRunPixels, planes * shape_.out_pixels() / threads);
    int64_t runs = runs_of(std::min(longest_run(), shared_out));
    if (planes * runs >= threads) {
      runs = std::min(round_up(planes * runs, threads) / planes, shape_.out_pixels());
    } else {
      runs = 1;  // Too few to go round: the threads will share each product instead.
    }
    for_each_task(planes * runs, runs, [&](int64_t task, T* buffer) {
      const Run run = run_at(task / runs, task % runs, runs);
      const bool shifted = problem_.bias != nullptr || problem_.residual != nullptr;
      if (shifted) start_from_shift(run);
      product(output(run), windows(run).unfold(buffer), weight(run.group).transposed(),
              {run.pixels.count, shape_.out_channels, columns_}, shifted, problem_.activation);
    });
  }

  // Runs overlap in the image, so each plane belongs to one task.
  void input_gradient() const {
    const ConvStrides strides = shape_.input_strides();
    const int64_t runs = runs_of(longest_run());
    for_each_task(shape_.batch * shape_.groups, runs, [&](int64_t plane, T* buffer) {
      const Run whole = run_at(plane, 0, 1);
      const T* bias = bias_of(whole.group * shape_.in_channels);
      T* const image = input(whole);
      for_each_element(shape_.in_pixels(), shape_.in_channels, strides,
                       [&](int64_t offset, int64_t channel) {
                         image[offset] = bias != nullptr ? bias[channel] : T(0);
                       });
      for (int64_t i = 0; i < runs; ++i) {
        const Run run = run_at(plane, i, runs);
        product(windows(run).matrix(buffer), output(run), weight(run.group),
                {run.pixels.count, columns_, shape_.out_channels}, false);
        windows(run).fold(buffer);
      }
    });
  }

  void weight_gradient() const {
    const int64_t runs = runs_of(longest_run());
    for_each_task(shape_.groups, runs, [&](int64_t group, T* buffer) {
      for (int64_t i = 0; i < shape_.batch * runs; ++i) {
        const Run run = run_at(i / runs * shape_.groups + group, i % runs, runs);
        product(weight(group), output(run).transposed(), windows(run).unfold(buffer),
                {shape_.out_channels, columns_, run.pixels.count}, i > 0);
      }
    });
  }

  int64_t longest_run() const { return std::max(2 * kFewestRunPixels, kRunElements / columns_); }
  int64_t runs_of(int64_t pixels) const { return ceil_div(shape_.out_pixels(), pixels); }

  Run run_at(int64_t plane, int64_t index, int64_t runs) const {
    const int64_t pixels = shape_.out_pixels() / runs;
    const int64_t longer = shape_.out_pixels() % runs;
    return {plane / shape_.groups,
            plane % shape_.groups,
            {index * pixels + std::min(index, longer), pixels + (index < longer ? 1 : 0)}};
  }

  // With fewer tasks than threads, they run in turn and their steps are parallel.
  template <class Task>
  void for_each_task(int64_t tasks, int64_t runs, Task task) const {
    const auto work = [&](int64_t begin, int64_t end) {
      const auto buffer =
          std::make_unique_for_overwrite<T[]>((shape_.out_pixels() / runs + 1) * columns_);
      for (int64_t i = begin; i < end; ++i) task(i, buffer.get());
    };
    if (tasks < get_num_threads()) return work(0, tasks);
    parallel_for(0, tasks,
                 1 + kCopyGrain / (shape_.out_pixels() / runs * columns_ * shape_.out_channels),
                 work);
  }

  template <class Visit>
  void for_each_element(int64_t pixels, int64_t channels, ConvStrides strides, Visit visit) const {
    const int64_t lines = shape_.channels_last ? pixels : channels;
    const int64_t length = shape_.channels_last ? channels : pixels;
    parallel_for(0, lines, 1 + kCopyGrain / length, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        if (shape_.channels_last) {
          for (int64_t i = 0; i < length; ++i) visit(line * strides.pixel + i, i);
        } else {
          for (int64_t i = 0; i < length; ++i) visit(line * strides.channel + i, line);
        }
      }
    });
  }

  void start_from_shift(const Run& run) const {
    T* const out = static_cast<T*>(output(run).data);
    const T* bias = bias_of(run.group * shape_.out_channels);
    const T* residual = static_cast<const T*>(problem_.residual);
    if (residual != nullptr) residual += out - static_cast<T*>(problem_.output);
    for_each_element(run.pixels.count, shape_.out_channels, shape_.output_strides(),
                     [=](int64_t offset, int64_t channel) {
                       out[offset] = (bias != nullptr ? bias[channel] : T(0)) +
                                     (residual != nullptr ? residual[offset] : T(0));
                     });
  }

  const T* bias_of(int64_t channel) const {
    return problem_.bias != nullptr ? static_cast<const T*>(problem_.bias) + channel : nullptr;
  }

  T* input(const Run& run) const {
    const ConvStrides strides = shape_.input_strides();
    return static_cast<T*>(problem_.input) + run.image * strides.outer +
           run.group * shape_.in_channels * strides.channel;
  }

  Windows<T> windows(const Run& run) const { return {shape_, input(run), run.pixels}; }

  // [output channels, columns]
  Matrix weight(int64_t group) const {
    return {static_cast<T*>(problem_.weight) + group * shape_.out_channels * columns_, columns_};
  }

  // [pixels, output channels]
  Matrix output(const Run& run) const {
    const ConvStrides strides = shape_.output_strides();
    const Matrix images{problem_.output, shape_.channels_last ? strides.pixel : strides.channel,
                        strides.outer, !shape_.channels_last};
    return images.from(run.image, run.pixels.first, run.group * shape_.out_channels,
                       problem_.dtype);
  }

  struct Sizes {
    int64_t m, n, k;
  };

  void product(Matrix out, Matrix a, Matrix b, Sizes sizes, bool accumulate,
               const Expression* activation = nullptr) const {
    if (out.column_major) {
      return product(out.transposed(), b.transposed(), a.transposed(), {sizes.n, sizes.m, sizes.k},
                     accumulate, activation);
    }
    multiply({.dtype = problem_.dtype,
              .m = sizes.m,
              .n = sizes.n,
              .k = sizes.k,
              .a = a,
              .b = b,
              .out = out,
              .addend = accumulate ? out : Matrix{},
              .activation = activation});
  }

  const ConvProblem& problem_;
  const ConvShape& shape_;
  int64_t columns_;
};

template <class To, class From>
void convert(const From* from, To* to, int64_t count) {
  parallel_for(0, count, kCopyGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      to[i] = static_cast<To>(from[i]);  // NOLINT(bugprone-signed-char-misuse)
  });
}

// Sums of halves are kept in floats from start to end, and integers in 64 bits.
template <class T>
void run_widened(const ConvProblem& narrow) {
  using Sum = ProductSum<T>;
  ConvProblem wide = narrow;
  wide.dtype = std::is_integral_v<T> ? kLong : toOpMathType(narrow.dtype);
  if (std::is_integral_v<T>) wide.activation = nullptr;  // It must see wrapped values.

  const ConvProblem::Operand result = narrow.result();
  std::vector<std::unique_ptr<Sum[]>> buffers;
  for (const auto& [field, count] : narrow.operands()) {
    if (narrow.*field == nullptr) continue;
    Sum* const buffer = buffers.emplace_back(std::make_unique_for_overwrite<Sum[]>(count)).get();
    wide.*field = buffer;
    if (field != result.field) convert(static_cast<const T*>(narrow.*field), buffer, count);
  }
  Convolution<Sum>(wide).run();
  Sum* const sums = static_cast<Sum*>(wide.*result.field);
  if (narrow.activation != wide.activation) {
    std::transform(sums, sums + result.count, sums, wrapped<T>);
    activate(*narrow.activation, sums, result.count);
  }
  convert(sums, static_cast<T*>(narrow.*result.field), result.count);
}

}  // namespace

void run(const ConvProblem& problem) {
  const SerialBlas serial;
  c10::detail::visit_dtype(problem.dtype, [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      Convolution<T>(problem).run();
    } else if constexpr (!std::is_same_v<T, bool>) {
      run_widened<T>(problem);
    }
  });
}

}  // namespace at::inline sconce::native::cpu
