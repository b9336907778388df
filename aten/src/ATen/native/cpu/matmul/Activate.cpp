#include <ATen/native/cpu/matmul/Activate.h>

#include <ATen/native/cpu/common/Convert.h>
#include <ATen/native/cpu/elementwise/FunctorLoops.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {
namespace {

// Shorter rows would not fill a vector, so their columns are gathered, this many rows at a time.
constexpr int64_t kShortestActivatedRow = 8;
constexpr int64_t kGatheredRows = 256;

}  // namespace

void activate(const Expression& activation, void* values, int64_t rows, int64_t columns,
              int64_t stride) {
  for (const Expression::Step& step : activation.steps) {
    const FunctorLoop& loop = functor_loop(step.computation.functor, step.computation.compute);
    const size_t itemsize = elementSize(loop.result);
    const auto run = [&](void* data, int64_t count) { loop.run(data, &data, count); };
    const auto address = [&](int64_t row, int64_t column) {
      return static_cast<std::byte*>(values) + (row * stride + column) * itemsize;
    };
    if (rows == 1 || stride == columns) {
      run(values, rows * columns);
    } else if (columns >= kShortestActivatedRow) {
      for (int64_t row = 0; row < rows; ++row) run(address(row, 0), columns);
    } else {
      alignas(64) std::byte gathered[kGatheredRows * sizeof(int64_t)];
      for (int64_t row = 0; row < rows; row += kGatheredRows) {
        const int64_t count = std::min(kGatheredRows, rows - row);
        for (int64_t column = 0; column < columns; ++column) {
          copy_strided(gathered, 1, address(row, column), stride, count, itemsize);
          run(gathered, count);
          copy_strided(address(row, column), stride, gathered, 1, count, itemsize);
        }
      }
    }
  }
}

}  // namespace at::inline sconce::native::cpu
