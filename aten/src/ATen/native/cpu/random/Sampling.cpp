#include <ATen/native/random/Sampling.h>

#include <ATen/Parallel.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cpu/common/Elements.h>

#include <bit>

namespace at::inline sconce::native::cpu {

void run(const ChancesProblem& problem) {
  constexpr int64_t kPiece = 512;
  const math::Chances kind = problem.kind;
  const Tensor& chances = problem.chances;
  const bool are_weights = kind == math::Chances::Weights;
  const int64_t length = are_weights ? chances.size(-1) : chances.numel();
  const Reader<double> reader(raw_data(chances), chances.scalar_type());
  const auto fail = [&](double value, int64_t position) {
    AT_ERROR(problem.describe({static_cast<int64_t>(kind), std::bit_cast<int64_t>(value), position},
                              problem.notes));
  };
  double buffer[kPiece];
  for (int64_t row = 0; row < chances.numel(); row += length) {
    bool any_positive = false;
    for (int64_t start = row; start < row + length; start += kPiece) {
      const int64_t count = std::min(kPiece, row + length - start);
      const double* const values = reader.read(start, 1, count, buffer);
      for (int64_t i = 0; i < count; ++i) {
        if (C10_UNLIKELY(!math::is_valid(kind, values[i]))) fail(values[i], start + i);
        any_positive |= values[i] > 0;
      }
    }
    if (are_weights && !any_positive) fail(0, row);
  }
}

void run(const PickProblem& problem) {
  constexpr int64_t kPicksPerThread = 2048;
  parallel_for(0, problem.draws.count, kPicksPerThread, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) problem.draws.pick(problem.key.value, i);
  });
}

}  // namespace at::inline sconce::native::cpu
