#include <ATen/native/index/Nonzero.h>

#include <ATen/Parallel.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {

void run(const NonzeroProblem& problem) {
  constexpr int64_t kTile = NonzeroProblem::kTile;
  const uint8_t* const mask = problem.mask;
  parallel_for(0, problem.tiles(), internal::GRAIN_SIZE / kTile, [&](int64_t first, int64_t last) {
    for (int64_t tile = first; tile < last; ++tile) {
      const int64_t begin = tile * kTile;
      const int64_t end = std::min(begin + kTile, problem.size);
      if (problem.positions == nullptr) {
        problem.counts[tile] = end - begin - std::count(mask + begin, mask + end, 0);
        continue;
      }
      // Writes every position and keeps the true ones, since a branch here is unpredictable.
      int64_t next = tile == 0 ? 0 : problem.counts[tile - 1];
      for (int64_t i = begin; i < end && next < problem.counts[tile]; ++i) {
        problem.positions[next] = i;
        next += mask[i] != 0 ? 1 : 0;
      }
    }
  });
}

}  // namespace at::inline sconce::native::cpu
