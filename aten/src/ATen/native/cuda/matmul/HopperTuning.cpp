#include <ATen/native/cuda/matmul/HopperTuning.h>

#include <ATen/native/cuda/plan/Route.h>

#include <fmt/format.h>

#include <algorithm>

namespace at::inline sconce::native::cuda {
namespace {

// Of ten tile shapes tried on an H100, these were the fastest for some layer of ResNet-50.
constexpr TileShape kTiles[] = {{2, 1, 2, 128}, {2, 1, 2, 64},  {2, 1, 1, 128},
                                {1, 2, 1, 256}, {1, 3, 1, 128}, {1, 2, 1, 128}};
constexpr int kSplitColumns[] = {32, 64};

// A model in nanoseconds, fitted to the same measurements at batch sizes 1 and 64.
constexpr double kProductRate = 3600;  // Multiply-adds, per multiprocessor.
constexpr double kL2Rate = 12000;      // Bytes, for the whole card.
constexpr double kEpilogueRate = 20;   // Results, per multiprocessor.
constexpr double kTiledStart = 2200;
constexpr double kSplitStart = 1900;
constexpr double kSplitStep = 165;  // Bound by latency, whatever the tile's width.
constexpr double kSplitPerColumn = 12;
constexpr double kClusterStart = 200;
constexpr double kPerClusteredBlock = 8;

// Timing a variant means compiling it, so those estimated this much slower than the best are
// dropped.
constexpr double kWorthTiming = 1.4;

int64_t tiles_of(ProductExtent extent, TileShape tile) {
  return ceil_div(extent.rows, tile.rows()) * ceil_div(extent.columns, tile.columns);
}

double estimate_tiled(ProductExtent extent, TileShape tile, int64_t multiprocessors) {
  const int64_t tiles = tiles_of(extent, tile);
  const double step = std::max(tile.rows() * tile.columns * kBoxWidth / kProductRate,
                               tile.stage_bytes() * std::min(tiles, multiprocessors) / kL2Rate);
  const double products = extent.steps * step;
  const double epilogue = tile.rows() * tile.columns / kEpilogueRate;
  const double waves = ceil_div(tiles, multiprocessors);
  if (tile.teams == 1) return kTiledStart + waves * (products + epilogue);
  return kTiledStart + waves * std::max(products, epilogue / 2) + epilogue;
}

double estimate_split(ProductExtent extent, TileShape tile, int split, int64_t multiprocessors) {
  const int64_t blocks = tiles_of(extent, tile) * split;
  const double block = ceil_div(extent.steps, split) * kSplitStep + tile.columns * kSplitPerColumn;
  // Clusters do not pack the card evenly: some blocks share a multiprocessor well before it is
  // full.
  const int64_t places = split > 1 ? multiprocessors * 5 / 6 + 1 : multiprocessors;
  return kSplitStart + ceil_div(blocks, places) * block +
         (split > 1 ? kClusterStart + blocks * kPerClusteredBlock : 0);
}

}  // namespace

std::string HopperVariant::name() const {
  const std::string size = fmt::format("{}x{}", tile.rows(), tile.columns);
  if (split != 0) return fmt::format("{} split {}", size, split);
  return size + (tile.teams == 2 ? " alternating" : " together");
}

std::vector<HopperVariant> rank_hopper_variants(ProductExtent extent, int multiprocessors) {
  std::vector<HopperVariant> variants;
  for (const TileShape tile : kTiles) {
    // Unaligned rows are slow to store, so the other team must keep the tensor cores busy
    // meanwhile.
    if (!extent.aligned_out && tile.teams == 1) continue;
    variants.push_back({tile, 0, estimate_tiled(extent, tile, multiprocessors)});
  }
  for (const int columns : kSplitColumns) {
    const TileShape tile{1, 1, 1, columns};
    for (int split = 1; extent.aligned_out && split <= 8 && split <= extent.steps; split *= 2) {
      if (tiles_of(extent, tile) * split > 2 * multiprocessors) break;
      variants.push_back({tile, split, estimate_split(extent, tile, split, multiprocessors)});
    }
  }
  std::ranges::stable_sort(variants, {}, &HopperVariant::nanoseconds);
  const double limit = kWorthTiming * variants.front().nanoseconds;
  std::erase_if(variants,
                [&](const HopperVariant& variant) { return variant.nanoseconds > limit; });
  return variants;
}

}  // namespace at::inline sconce::native::cuda
