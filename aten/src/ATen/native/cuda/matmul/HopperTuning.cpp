#include <ATen/native/cuda/matmul/HopperTuning.h>

#include <ATen/native/cuda/matmul/CostWeights.h>
#include <ATen/native/cuda/matmul/kernels/ThinGemmArgs.h>
#include <ATen/native/matmul/Activation.h>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace at::inline sconce::native::cuda {
namespace {

// Of some twenty tiles tried on an H100 or an H200, these were the fastest for some layer. Pairs
// take 13% off the best time of 366 layers.
constexpr TileShape kTiles[] = {
    {2, 1, 2, 128},    {2, 1, 2, 64},     {2, 1, 1, 128},    {1, 3, 1, 128},    {1, 2, 1, 128},
    {2, 1, 2, 128, 2}, {2, 1, 2, 64, 2},  {1, 2, 1, 256, 2}, {1, 3, 1, 128, 2}, {1, 2, 1, 128, 2},
    {1, 2, 1, 192, 2}, {1, 3, 1, 192, 2}, {2, 1, 1, 256, 2}, {2, 1, 2, 192, 2}};
constexpr TileShape kSplitTiles[] = {
    {1, 1, 1, 32}, {1, 1, 1, 64}, {1, 1, 1, 32, 2}, {1, 1, 1, 64, 2}};

double groups_in(double count, double size) { return std::ceil(count / size); }

struct ProductExtent {
  ProductExtent(const ConvShape& s, const Expression* activation, int card_multiprocessors)
      : rows(static_cast<double>(s.batch * s.out_pixels())),
        columns(static_cast<double>(s.out_channels)),
        channels(static_cast<double>(s.in_channels)),
        taps(static_cast<double>(s.taps())),
        steps(groups_in(channels, kBoxWidth) * taps),
        elements(static_cast<double>(s.batch * s.in_pixels()) * channels +
                 columns * (channels * taps + rows)),
        gathers(s.is_pointwise() ? 0 : 1),
        ragged_in(s.in_channels % kBoxWidth != 0 ? 1 : 0),
        ragged_out(s.out_channels % kBoxWidth != 0 ? 1 : 0),
        curved(activation != nullptr && !is_only(activation, FunctorId::Relu) ? 1 : 0),
        multiprocessors(card_multiprocessors) {}

  double tiles(double height, double width) const {
    return groups_in(rows, height) * groups_in(columns, width);
  }

  double rows, columns, channels, taps, steps;
  double elements;  // Of all three tensors.
  // 0 or 1. The copy engine is slower on rows that straddle its 128 bytes.
  double gathers, ragged_in, ragged_out;
  double curved;  // 1 for an activation that takes many instructions.
  double multiprocessors;
};

Cost tiled_cost(const ProductExtent& e, TileShape tile) {
  const double height = tile.rows();
  const double width = tile.columns;
  const double tiles = e.tiles(height * tile.blocks, width) * tile.blocks;
  const double waves = groups_in(tiles, e.multiprocessors);
  const double steps = waves * e.steps;
  const double results = waves * height * width;
  return {CostModel::Tiled,
          {1, waves, steps * height * width, steps * (height + width),
           tiles * e.steps * (height + width / tile.blocks),
           steps * height * e.ragged_in * e.gathers, steps * width * e.ragged_in,
           results * (2 - tile.teams), results * (tile.teams - 1), results * e.ragged_out,
           height * width, e.elements, e.curved * (tile.teams == 1 ? results : height * width),
           e.curved * results * (tile.teams - 1)}};
}

Cost split_cost(const ProductExtent& e, TileShape tile, double split) {
  const double blocks = e.tiles(tile.rows() * tile.blocks, tile.columns) * tile.blocks * split;
  // Clusters do not pack the card evenly: some blocks share a multiprocessor well before it is
  // full.
  const double waves =
      groups_in(blocks, split > 1 ? e.multiprocessors * 5 / 6 + 1 : e.multiprocessors);
  const double steps = groups_in(e.steps, split);
  const double loads = blocks * steps * (tile.rows() + 1.0 * tile.columns / tile.blocks);
  return {CostModel::Split,
          {1, split > 1 ? 1.0 : 0.0, split, steps, waves * steps, waves * tile.columns, loads,
           loads * e.ragged_in, e.elements, e.curved * waves * tile.columns / split}};
}

Cost thin_cost(const ProductExtent& e) {
  const double chunks = groups_in(e.channels, kThinSide);
  const double slab_rows = e.rows * groups_in(e.columns, kThinSide);
  return {CostModel::Thin,
          {1, chunks, e.rows * e.channels, e.rows * e.columns, slab_rows, slab_rows * chunks,
           std::sqrt(slab_rows) * chunks, e.curved, e.curved * slab_rows}};
}

}  // namespace

double Cost::microseconds() const {
  return std::inner_product(terms.begin(), terms.end(),
                            kCostWeights.at(static_cast<size_t>(model)).begin(), 0.0);
}

std::string HopperVariant::name() const {
  if (cost.model == CostModel::Thin) return "thin";
  const std::string size = fmt::format("{}x{}", tile.rows(), tile.columns);
  const char* const pairs = tile.blocks == 2 ? " in pairs" : "";
  if (split != 0) return fmt::format("{} split {}{}", size, split, pairs);
  return size + (tile.teams == 2 ? " alternating" : " together") + pairs;
}

std::vector<HopperVariant> rank_hopper_variants(const ImplicitGemmLayout& layout,
                                                int multiprocessors) {
  const ConvShape& shape = layout.shape;
  const bool aligned_out = layout.aligned_out;
  ProductExtent extent(shape, layout.activation, multiprocessors);
  if (layout.projection) {
    const ProductExtent second(*layout.projection, nullptr, multiprocessors);
    extent.steps += second.steps;
    extent.elements += (second.rows + second.columns) * second.channels;
  }
  std::vector<HopperVariant> variants;
  for (const TileShape tile : kTiles) {
    // Unaligned rows are slow to store, so the other team must keep the tensor cores busy
    // meanwhile.
    if (aligned_out || tile.teams == 2) variants.push_back({tile, 0, tiled_cost(extent, tile)});
  }
  for (const TileShape tile : kSplitTiles) {
    for (int split = 1; aligned_out && split * tile.blocks <= 8 && split <= extent.steps;
         split *= 2) {
      if (extent.tiles(tile.rows(), tile.columns) * split > 2 * multiprocessors) break;
      variants.push_back({tile, split, split_cost(extent, tile, split)});
    }
  }
  if (aligned_out && !layout.projection && shape.is_pointwise() &&
      shape.in_channels <= kMostThinChunks * kThinSide)
    variants.push_back({{}, 0, thin_cost(extent)});
  const auto time = [](const HopperVariant& variant) { return variant.cost.microseconds(); };
  std::ranges::stable_sort(variants, {}, time);
  return variants;
}

Cost library_cost(const ConvShape& shape, const Expression* activation, int multiprocessors) {
  const ProductExtent e(shape, activation, multiprocessors);
  const double half_steps = groups_in(e.channels, 32) * e.taps;
  const double padded = e.tiles(128, 64) * half_steps;
  return {shape.is_pointwise() ? CostModel::LibraryProduct : CostModel::LibraryConvolution,
          {1, e.rows * e.columns * e.channels * e.taps, padded, padded * e.ragged_in,
           std::sqrt(padded), e.rows * half_steps, e.rows * e.columns, e.elements, e.steps,
           groups_in(e.tiles(128, 128), e.multiprocessors) * e.steps, e.curved,
           e.curved * e.rows * e.columns}};
}

}  // namespace at::inline sconce::native::cuda
