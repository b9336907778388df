#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>
#include <ATen/native/reduce/ReductionProblem.h>

namespace at::inline sconce::native::cpu {
namespace {

template <class Reducer>
void scan(const ScanProblem& problem) {
  using Value = typename Reducer::Value;
  const math::Lines& lines = problem.lines;
  const Reader<Value> input(problem.input, problem.input_type);
  const Writer<Value> output(problem.result, problem.result_type);

  const auto along_row = [&](int64_t start, Value* buffer) {
    Value total = Reducer::identity();
    for (int64_t offset = start; offset < start + lines.length; offset += kRunLength) {
      const int64_t count = std::min(kRunLength, start + lines.length - offset);
      const Value* const values = input.read(offset, 1, count, buffer);
      Value* const results = output.stage(offset, buffer);
      for (int64_t i = 0; i < count; ++i) results[i] = total = Reducer::merge(total, values[i]);
      output.write(offset, count, results);
    }
  };
  const auto down_columns = [&](int64_t start, int64_t width, Value* buffer) {
    std::array<Value, kRunLength> totals;
    std::fill_n(totals.begin(), width, Reducer::identity());
    for (int64_t row = 0; row < lines.length; ++row) {
      const Value* const values = input.read(start + row * lines.inner, 1, width, buffer);
      accumulate_rows<Reducer>(totals.data(), &values, 1, width, row);
      output.write(start + row * lines.inner, width, totals.data());
    }
  };

  const int64_t columns = std::min(lines.inner, kRunLength / 4);
  const int64_t tiles = ceil_div(lines.inner, columns);
  const int64_t grain = internal::GRAIN_SIZE / (lines.length * columns) + 1;
  parallel_for(0, lines.outer * tiles, grain, [&](int64_t first, int64_t last) {
    std::array<Value, kRunLength> buffer;
    for (int64_t tile = first; tile < last; ++tile) {
      const int64_t column = tile % tiles * columns;
      const int64_t start = tile / tiles * lines.length * lines.inner + column;
      if (lines.inner == 1) {
        along_row(start, buffer.data());
      } else {
        down_columns(start, std::min(columns, lines.inner - column), buffer.data());
      }
    }
  });
}

template <class Value>
void scan_in(const ScanProblem& problem) {
  if (problem.op == ReduceOp::Sum) return scan<math::Sum<Value>>(problem);
  if (problem.op == ReduceOp::Product) return scan<math::Product<Value>>(problem);
  if (problem.op == ReduceOp::Largest) return scan<math::Largest<Value>>(problem);
  TORCH_INTERNAL_ASSERT(problem.op == ReduceOp::Smallest, "no running ", info_of(problem.op).name);
  scan<math::Smallest<Value>>(problem);
}

}  // namespace

void run(const ScanProblem& problem) {
  if (problem.op == ReduceOp::LogAdd) return scan<math::LogAdd<double>>(problem);
  // A running sum cannot be a tree, so even floats are summed in double.
  if (isFloatingType(problem.result_type)) return scan_in<double>(problem);
  TORCH_INTERNAL_ASSERT(isIntegralType(problem.result_type, true), "no running total in ",
                        problem.result_type);
  scan_in<int64_t>(problem);
}

}  // namespace at::inline sconce::native::cpu
