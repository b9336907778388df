#pragma once

#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/norm/NormProblem.h>
#include <c10/core/Allocator.h>

namespace at::inline sconce::native::cpu {

inline int64_t grain_for(int64_t elements_each) {
  return internal::GRAIN_SIZE / 4 / elements_each + 1;
}

/// Calls normalize(row, its values, where its results go) for contiguous lines, in parallel. The
/// two may be the same memory.
template <class Value, class Normalize>
void for_each_row(const NormalizeProblem& problem, const Normalize& normalize) {
  const int64_t length = problem.lines.length;
  const Reader<Value> input(problem.input, problem.input_type);
  const Writer<Value> output(problem.result, problem.result_type);
  parallel_for(0, problem.lines.outer, grain_for(length), [&](int64_t first, int64_t last) {
    // Aligned, so that no vector straddles two cache lines.
    const DataPtr buffer = GetCPUAllocator()->allocate(
        elementSize(problem.result_type) < sizeof(Value) ? length * sizeof(Value) : 0);
    for (int64_t row = first; row < last; ++row) {
      Value* const results = output.stage(row * length, static_cast<Value*>(buffer.get()));
      normalize(row, input.read(row * length, 1, length, results), results);
      output.write(row * length, length, results);
    }
  });
}

}  // namespace at::inline sconce::native::cpu
