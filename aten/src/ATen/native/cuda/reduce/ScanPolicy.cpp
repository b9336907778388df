#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {

using c10::detail::cpp_name;

ScanPlan plan_scan(const ScanProblem& problem, const Card& card) {
  using namespace sizing;
  constexpr int64_t kMaxBlockDepth = 64;
  constexpr int64_t kBlocksPerMultiprocessor = 8;
  /// Below this many tiles, walking the line takes less time than two more launches.
  constexpr int64_t kTilesWorthSplitting = 8;

  const math::Lines& lines = problem.lines;
  const int64_t neighbours = std::min(power_at_least(lines.inner), kWarp);
  const int64_t y = std::min(power_at_least(groups_of(lines.length, kScanItemsPerThread)),
                             kScanThreads / neighbours);
  const int64_t z = std::min(kScanThreads / (neighbours * y), kMaxBlockDepth);
  const int64_t x = kScanThreads / (y * z);
  const int64_t blocks = groups_of(lines.count(), x * z);

  const int64_t tile = y * kScanItemsPerThread;
  const int64_t tiles = groups_of(lines.length, tile);
  const int64_t spare = card.multiprocessors * kBlocksPerMultiprocessor / blocks;
  const int64_t chunk_tiles =
      spare >= 4 && tiles > kTilesWorthSplitting ? ceil_div(tiles, spare) : tiles;
  const ScalarType value =
      isFloatingType(problem.result_type) ? widened(problem.result_type) : kLong;
  const auto width_of = [&](const void* data, ScalarType type) {
    return aligned_width(data, static_cast<int64_t>(elementSize(type)), lines.length);
  };
  const int64_t width = std::min(
      {width_of(problem.input, problem.input_type), width_of(problem.result, problem.result_type),
       int64_t{lines.inner == 1 && !card.general ? kScanItemsPerThread : 1}});
  return {{problem.input_type, value, problem.result_type, static_cast<uint8_t>(width), problem.op},
          {.grid = dim3_of(blocks, ceil_div(tiles, chunk_tiles)),
           .block = dim3_of(x, y, z),
           .dependent = card.has_clusters},
          chunk_tiles * tile};
}

// The chunks' totals are scanned too.
std::vector<ScanVariant> companions(const ScanVariant& general) {
  return {{general.value, general.value, general.value, 1, general.op}};
}

KernelSource kernel_source(const ScanVariant& variant) {
  return at::cuda::jit::instantiate(
      "reduce/kernels/Scan.cuh", "scan_lines",
      {fmt::format("at::math::{}<{}>", info_of(variant.op).name, cpp_name(variant.value)),
       stored_name(variant.input), cpp_name(variant.result), std::to_string(variant.width)});
}

}  // namespace at::inline sconce::native::cuda
