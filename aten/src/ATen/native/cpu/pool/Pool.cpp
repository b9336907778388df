#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>
#include <ATen/native/pool/PoolProblem.h>

#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

using Window = math::Window<int64_t>;

/// Makes a row of results from `merged`, the merge of the input rows under it.
template <class Pool, class Value>
SCONCE_CPU_CLONES void pool_across(const math::PoolShape& shape, Value layers, Window rows,
                                   const Window* windows, const Value* merged, Value* results) {
  using Reducer = typename Pool::Reducer;
  const int64_t channels = shape.channels;
  for (int64_t x = 0; x < shape.width.output; ++x, results += channels) {
    const Window columns = windows[x].clipped(shape.width.input);
    const Value divisor = Pool::divisor(shape, rows, windows[x], layers);
    if (channels == 1) {
      Value state = Reducer::identity();
      for (int64_t i = columns.first; i < columns.end; i += columns.step)
        state = Reducer::merge(state, merged[i]);
      *results = Pool::result(shape, state, divisor);
      continue;
    }
    std::fill_n(results, channels, Reducer::identity());
    for (int64_t i = columns.first; i < columns.end; i += columns.step) {
      const Value* const pixel = merged + i * channels;
      merge_rows<Reducer, 1>(results, &pixel, channels, 0);
    }
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) results[c] = Pool::result(shape, results[c], divisor);
  }
}

/// The windows of a row of results, in depth and in height.
template <class Pool>
struct RowWindows {
  RowWindows(const PoolProblem& problem, int64_t row)
      : image(row / problem.shape.height.output / problem.depth.output),
        layers(
            Pool::window(problem.depth, row / problem.shape.height.output % problem.depth.output)),
        rows(Pool::window(problem.shape.height, row % problem.shape.height.output)),
        deep(layers.clipped(problem.depth.input)),
        down(rows.clipped(problem.shape.height.input)) {}

  int64_t image;
  Window layers;
  Window rows;
  Window deep;  ///< `layers` without the padding
  Window down;  ///< `rows` without the padding
};

template <class Pool>
std::vector<Window> windows_along(const math::PoolAxis& axis) {
  std::vector<Window> windows(axis.output);
  for (int64_t x = 0; x < axis.output; ++x) windows[x] = Pool::window(axis, x);
  return windows;
}

template <class Body>
void for_rows_of_results(const PoolProblem& problem, const Body& body) {
  const math::PoolShape& shape = problem.shape;
  const int64_t row_work = (shape.width.input + shape.width.output) * shape.channels;
  parallel_for(0, shape.images * problem.depth.output * shape.height.output,
               internal::GRAIN_SIZE / 4 / row_work + 1, body);
}

/// Down first and then across, so that the larger half of the work is vectorised in any layout.
template <class Pool>
void pool(const PoolProblem& problem) {
  using Reducer = typename Pool::Reducer;
  using Value = typename Reducer::Value;
  const math::PoolShape& shape = problem.shape;
  const int64_t input_row = shape.width.input * shape.channels;
  const int64_t output_row = shape.width.output * shape.channels;
  const Reader<Value> input(problem.input, problem.type);
  const Writer<Value> output(problem.result, problem.type);
  const std::vector<Window> windows = windows_along<Pool>(shape.width);

  for_rows_of_results(problem, [&](int64_t first, int64_t last) {
    std::vector<Value> merged(input_row);
    std::vector<Value> buffer(std::max(input_row, output_row));
    for (int64_t row = first; row < last; ++row) {
      const auto [image, layers, rows, deep, down] = RowWindows<Pool>(problem, row);
      std::fill(merged.begin(), merged.end(), Reducer::identity());
      for (int64_t z = deep.first; z < deep.end; z += deep.step) {
        const int64_t top = (image * problem.depth.input + z) * shape.height.input;
        for (int64_t y = down.first; y < down.end; y += down.step) {
          const Value* const values =
              input.read((top + y) * input_row, 1, input_row, buffer.data());
          accumulate_rows<Reducer>(merged.data(), &values, 1, input_row, y);
        }
      }
      Value* const results = output.stage(row * output_row, buffer.data());
      pool_across<Pool>(shape, Pool::extent(shape, problem.depth, layers), rows, windows.data(),
                        merged.data(), results);
      output.write(row * output_row, output_row, results);
    }
  });
}

/// Shows a row of the input, which starts at `place` in its image, to a row of peaks.
template <class Value>
void see_row(const math::PoolShape& shape, const Window* windows, const Value* values,
             int64_t place, math::Peak<Value, int64_t>* peaks) {
  const int64_t channels = shape.channels;
  for (int64_t x = 0; x < shape.width.output; ++x, peaks += channels) {
    for (int64_t i = windows[x].first; i < windows[x].end; i += windows[x].step) {
      for (int64_t c = 0; c < channels; ++c) peaks[c].see(values[i * channels + c], place + i);
    }
  }
}

template <class Pool>
void pool_with_indices(const PoolProblem& problem) {
  using Value = typename Pool::Reducer::Value;
  using Peak = math::Peak<Value, int64_t>;
  const math::PoolShape& shape = problem.shape;
  const int64_t height = shape.height.input;
  const int64_t width = shape.width.input;
  const int64_t input_row = width * shape.channels;
  const int64_t output_row = shape.width.output * shape.channels;
  const Reader<Value> input(problem.input, problem.type);
  const Writer<Value> output(problem.result, problem.type);
  std::vector<Window> windows = windows_along<Pool>(shape.width);
  for (Window& window : windows) window = window.clipped(width);

  for_rows_of_results(problem, [&](int64_t first, int64_t last) {
    std::vector<Peak> peaks(output_row);
    std::vector<Value> buffer(std::max(input_row, output_row));
    for (int64_t row = first; row < last; ++row) {
      const auto [image, layers, rows, deep, down] = RowWindows<Pool>(problem, row);
      const int64_t corner = (deep.first * height + down.first) * width;
      for (int64_t x = 0; x < shape.width.output; ++x) {
        std::fill_n(&peaks[x * shape.channels], shape.channels,
                    Peak{Pool::Reducer::identity(), corner + windows[x].first});
      }
      const int64_t top = image * problem.depth.input * height;
      for (int64_t z = deep.first; z < deep.end; z += deep.step) {
        for (int64_t y = down.first; y < down.end; y += down.step) {
          const int64_t line = z * height + y;
          see_row(shape, windows.data(),
                  input.read((top + line) * input_row, 1, input_row, buffer.data()), line * width,
                  peaks.data());
        }
      }
      Value* const results = output.stage(row * output_row, buffer.data());
      for (int64_t i = 0; i < output_row; ++i) {
        results[i] = Pool::result(shape, peaks[i].value, 1);
        problem.indices[row * output_row + i] = peaks[i].place;
      }
      output.write(row * output_row, output_row, results);
    }
  });
}

template <class Pool>
void pool_as_asked(const PoolProblem& problem) {
  if constexpr (Pool::kLocates) {
    if (problem.indices != nullptr) return pool_with_indices<Pool>(problem);
  }
  pool<Pool>(problem);
}

}  // namespace

void run(const PoolProblem& problem) {
  visit_value_type(widened(problem.type), [&]<class Value>() {
#define SCONCE_TRY_POOL(Name)                                                               \
  if constexpr (math::Name##Pool<Value>::kIsUsed) {                                         \
    if (problem.op == PoolOp::Name) return pool_as_asked<math::Name##Pool<Value>>(problem); \
  }
    SCONCE_FOR_EACH_POOL(SCONCE_TRY_POOL)
#undef SCONCE_TRY_POOL
    TORCH_INTERNAL_ASSERT(false, "no such pooling of ", problem.type);
  });
}

}  // namespace at::inline sconce::native::cpu
