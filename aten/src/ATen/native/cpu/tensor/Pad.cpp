#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Convert.h>
#include <ATen/native/tensor/PadProblem.h>

#include <algorithm>
#include <cstring>

namespace at::inline sconce::native::cpu {
namespace {

// Null for a row that is all constant.
const std::byte* source_of_row(const PadProblem& problem, int64_t row) {
  int64_t offset = 0;
  for (int i = 1; i < problem.shape.rank; ++i) {
    const math::PadAxis& axis = problem.shape.axes[i];
    const int64_t position = axis.source(problem.mode, row % axis.output);
    if (position < 0) return nullptr;
    offset += position * axis.stride;
    row /= axis.output;
  }
  return static_cast<const std::byte*>(problem.input) + offset * problem.itemsize;
}

// Writes positions [first, last) of a row. Each of its three stretches is one strided copy.
void pad_row(const PadProblem& problem, int64_t row, int64_t first, int64_t last) {
  using enum math::PadMode;
  const math::PadAxis& axis = problem.shape.axes[0];
  const int64_t itemsize = problem.itemsize;
  const std::byte* const source = source_of_row(problem, row);
  std::byte* const out = static_cast<std::byte*>(problem.result) + row * axis.output * itemsize;
  const auto write = [&](int64_t begin, int64_t end, int64_t step) {
    if (begin == end) return;
    const int64_t position = source != nullptr ? axis.source(problem.mode, begin) : -1;
    std::byte* const to = out + begin * itemsize;
    if (position < 0) {
      copy_strided(to, 1, problem.constant.data(), 0, end - begin, itemsize);
    } else if (step == 1) {
      std::memcpy(to, source + position * itemsize, (end - begin) * itemsize);
    } else {
      copy_strided(to, 1, source + position * itemsize, step, end - begin, itemsize);
    }
  };
  const int64_t edge_step = problem.mode == Reflect ? -1 : problem.mode == Circular ? 1 : 0;
  const int64_t inside = std::clamp(axis.before, first, last);
  const int64_t after = std::clamp(axis.before + axis.input, first, last);
  write(first, inside, edge_step);
  write(inside, after, 1);
  write(after, last, edge_step);
}

}  // namespace

void run(const PadProblem& problem) {
  const int64_t length = problem.shape.axes[0].output;
  parallel_for(0, problem.count(), internal::GRAIN_SIZE, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin / length; row * length < end; ++row) {
      const int64_t start = row * length;
      pad_row(problem, row, std::max<int64_t>(begin - start, 0), std::min(end - start, length));
    }
  });
}

}  // namespace at::inline sconce::native::cpu
