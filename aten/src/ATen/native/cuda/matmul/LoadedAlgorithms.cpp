#include <ATen/native/cuda/matmul/LoadedAlgorithms.h>

#include <ATen/native/cuda/matmul/Routes.h>
#include <c10/util/internal/BoundedCache.h>

#include <bit>
#include <mutex>

namespace at::inline sconce::native::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A call that loads nothing takes a tenth of this.
constexpr auto kShortestLoad = 500us;
/// Longer than a request takes the host, so that each waits for one load at most.
constexpr auto kPauseAfterLoad = 10ms;

struct LoadedAlgorithms {
  std::mutex mutex;
  c10::detail::BoundedCache<PlanKey, cublasLtMatmulAlgo_t, 1024, PlanKey::Hash> by_octave;
  Clock::time_point next_load{};
};

LoadedAlgorithms& loaded_algorithms() {
  static auto* const algorithms = new LoadedAlgorithms;
  return *algorithms;
}

int64_t octave_of(const GemmProblem& p) { return std::bit_width(static_cast<uint64_t>(p.m)); }

PlanKey key_with_octave(GemmProblem p, bool tf32, int64_t octave) {
  p.m = octave;
  if (p.batch == 1) p.a.batch_stride = p.out.batch_stride = p.addend.batch_stride = 0;
  return Planner<GemmProblem>::key_of(p, {.tf32 = tf32});
}

}  // namespace

void note_first_call(const GemmProblem& p, bool tf32, const cublasLtMatmulAlgo_t& algorithm,
                     std::chrono::nanoseconds took) {
  const PlanKey key = key_with_octave(p, tf32, octave_of(p));
  LoadedAlgorithms& loaded = loaded_algorithms();
  const std::scoped_lock lock(loaded.mutex);
  if (loaded.by_octave.find_and_renew(key) == nullptr) loaded.by_octave.add(key, algorithm);
  if (took >= kShortestLoad) loaded.next_load = Clock::now() + kPauseAfterLoad;
}

std::optional<cublasLtMatmulAlgo_t> algorithm_to_borrow(const GemmProblem& p, bool tf32) {
  LoadedAlgorithms& loaded = loaded_algorithms();
  const std::scoped_lock lock(loaded.mutex);
  if (Clock::now() >= loaded.next_load) return std::nullopt;
  // One for more rows can take no longer than it did for them.
  for (const int64_t step : {0, 1, -1, 2, -2, 3, -3, 4, 5, 6}) {
    if (const auto* found = loaded.by_octave.find(key_with_octave(p, tf32, octave_of(p) + step)))
      return *found;
  }
  return std::nullopt;
}

}  // namespace at::inline sconce::native::cuda
