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
SCONCE_CPU_CLONES void pool_across(const math::PoolShape& shape, Window rows, const Window* windows,
                                   const Value* merged, Value* results) {
  using Reducer = typename Pool::Reducer;
  const int64_t channels = shape.channels;
  for (int64_t x = 0; x < shape.width.output; ++x, results += channels) {
    const Window columns = windows[x].clipped(shape.width.input);
    const Value divisor = Pool::divisor(shape, rows, windows[x]);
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
  std::vector<Window> windows(shape.width.output);
  for (int64_t x = 0; x < shape.width.output; ++x) windows[x] = Pool::window(shape.width, x);

  const int64_t grain = internal::GRAIN_SIZE / 4 / (input_row + output_row) + 1;
  parallel_for(0, shape.images * shape.height.output, grain, [&](int64_t first, int64_t last) {
    std::vector<Value> merged(input_row);
    std::vector<Value> buffer(std::max(input_row, output_row));
    for (int64_t row = first; row < last; ++row) {
      const int64_t top = row / shape.height.output * shape.height.input;
      const Window rows = Pool::window(shape.height, row % shape.height.output);
      const Window down = rows.clipped(shape.height.input);
      std::fill(merged.begin(), merged.end(), Reducer::identity());
      for (int64_t y = down.first; y < down.end; y += down.step) {
        const Value* const values = input.read((top + y) * input_row, 1, input_row, buffer.data());
        accumulate_rows<Reducer>(merged.data(), &values, 1, input_row, y);
      }
      Value* const results = output.stage(row * output_row, buffer.data());
      pool_across<Pool>(shape, rows, windows.data(), merged.data(), results);
      output.write(row * output_row, output_row, results);
    }
  });
}

}  // namespace

void run(const PoolProblem& problem) {
  visit_value_type(widened(problem.type), [&]<class Value>() {
#define SCONCE_TRY_POOL(Name)                                                      \
  if constexpr (math::Name##Pool<Value>::kIsUsed) {                                \
    if (problem.op == PoolOp::Name) return pool<math::Name##Pool<Value>>(problem); \
  }
    SCONCE_FOR_EACH_POOL(SCONCE_TRY_POOL)
#undef SCONCE_TRY_POOL
    TORCH_INTERNAL_ASSERT(false, "no such pooling of ", problem.type);
  });
}

}  // namespace at::inline sconce::native::cpu
