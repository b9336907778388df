#include <ATen/native/cuda/matmul/ImplicitGemm.h>

#include <ATen/cuda/jit/Kernel.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/matmul/HopperTuning.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <ATen/native/cuda/matmul/kernels/ThinGemmArgs.h>
#include <c10/cuda/CUDAFunctions.h>

#include <climits>

namespace at::inline sconce::native::cuda {
namespace {

using sizing::small;

// Timing a variant means compiling it, so those estimated this much slower than the best are
// dropped.
constexpr double kWorthTiming = 1.4;

Factors unbound_factors(const ConvShape& s, int64_t input_stride, int64_t weight_stride,
                        TileShape tile) {
  // Zeros arrive slower than data, and what a stage has in their place reaches no result.
  const auto rows = static_cast<unsigned>(std::min<int64_t>(tile.rows(), s.batch * s.out_pixels()));
  const auto columns = static_cast<unsigned>(tile.columns / tile.blocks);
  Factors factors{};
  factors.gathers = !s.is_pointwise();
  factors.input_map =
      factors.gathers ? gather_map(s, rows)
                      : tiled_map(s.in_channels, {{s.batch * s.out_pixels(), input_stride, rows},
                                                  {1, input_stride}});
  factors.weight_map = tiled_map(
      s.in_channels, {{s.taps(), s.in_channels}, {s.out_channels, weight_stride, columns}});
  factors.steps_per_tap = small(ceil_div(s.in_channels, kBoxWidth));
  factors.steps = small(steps_of(s));
  factors.step_bytes = small((rows + tile.columns) * kBoxRowBytes);
  factors.window = {small(s.height.out),      small(s.width.out),      small(s.height.stride),
                    small(s.width.stride),    small(s.height.padding), small(s.width.padding),
                    small(s.height.dilation), small(s.width.dilation), small(s.width.filter)};
  return factors;
}

ImplicitGemmArgs unbound_args(const ImplicitGemmLayout& layout, TileShape tile) {
  ImplicitGemmArgs args{};
  args.products[0] = unbound_factors(layout.shape, layout.input_stride, layout.weight_stride, tile);
  if (const auto& second = layout.projection)
    args.products[1] =
        unbound_factors(*second, second->in_channels, second->weight_strides().outer, tile);
  if (layout.aligned_out) {
    args.out_map = tiled_map(layout.shape.out_channels,
                             {{layout.rows(), layout.out_stride, 64}, {1, layout.out_stride}});
    args.residual_map = args.out_map;
  }
  args.out_stride = layout.out_stride;
  args.rows = small(layout.rows());
  args.columns = small(layout.shape.out_channels);
  args.steps = args.products[0].steps + args.products[1].steps;
  return args;
}

// A kernel starts with the end of its input that was written last, which is still in the L2.
bool should_go_backwards(const ImplicitGemmAddresses& addresses) {
  static SCONCE_THREAD_LOCAL const void* written_backwards = nullptr;
  const bool backwards = addresses.input != written_backwards;
  written_backwards = backwards ? addresses.out : nullptr;
  return backwards;
}

Runner<ImplicitGemmAddresses> build_thin(const ImplicitGemmLayout& layout) {
  const ConvShape& s = layout.shape;
  const int chunks = small(ceil_div(s.in_channels, kThinSide));
  const int64_t slabs = ceil_div(s.out_channels, kThinSide);
  // A few waves of warps, each with enough rows to repay its weights.
  const int64_t warps = int64_t{c10::cuda::device_properties().multiProcessorCount} * 64;
  const int64_t rows_each =
      round_up(ceil_div(layout.rows() * slabs, warps), 16 * thin_tiles(chunks));
  const int64_t blocks = ceil_div(ceil_div(layout.rows(), rows_each) * slabs, kThinWarps);
  const c10::cuda::LaunchConfig config{
      .grid = {static_cast<unsigned>(blocks)}, .block = {32, kThinWarps}, .dependent = true};
  const ThinGemmArgs unbound{.input = nullptr,
                             .weight = nullptr,
                             .bias = nullptr,
                             .residual = nullptr,
                             .out = nullptr,
                             .input_stride = layout.input_stride,
                             .weight_stride = layout.weight_stride,
                             .out_stride = layout.out_stride,
                             .rows = small(layout.rows()),
                             .columns = small(s.out_channels),
                             .depth = small(s.in_channels),
                             .rows_each = small(rows_each),
                             .by_slabs = Divider::by(slabs)};
  const auto kernel =
      load(thin_source(layout.dtype, layout.activation, chunks, layout.adds_residual));
  return [kernel, config, unbound](const ImplicitGemmAddresses& addresses) {
    ThinGemmArgs args = unbound;
    args.input = static_cast<unsigned short*>(addresses.input);
    args.weight = static_cast<unsigned short*>(addresses.weight);
    args.bias = static_cast<unsigned short*>(addresses.bias);
    args.residual = static_cast<unsigned short*>(addresses.residual);
    args.out = static_cast<unsigned short*>(addresses.out);
    c10::cuda::launch(*kernel, config, args);
  };
}

Runner<ImplicitGemmAddresses> build_variant(const ImplicitGemmLayout& layout,
                                            const HopperVariant& variant) {
  if (variant.cost.model == CostModel::Thin) return build_thin(layout);
  const TileShape tile = variant.tile;
  const auto down = static_cast<unsigned>(ceil_div(layout.rows(), tile.rows() * tile.blocks));
  const auto across = static_cast<unsigned>(ceil_div(layout.shape.out_channels, tile.columns));
  const bool tiled = variant.split == 0;
  c10::cuda::LaunchConfig config{.dependent = true};
  config.cluster.x = tile.blocks;
  if (tiled) {
    const unsigned resident = c10::cuda::device_properties().multiProcessorCount / tile.blocks;
    config.grid = {std::min(down * across, resident) * config.cluster.x};
    config.block = {static_cast<unsigned>(tile.threads())};
    config.shared_bytes = tile.shared_bytes();
  } else {
    config.cluster.z = variant.split;
    config.grid = {down * config.cluster.x, across, config.cluster.z};
    config.block = {kGroupThreads + 32};
    config.shared_bytes = SplitShape{tile.columns}.shared_bytes();
  }
  const auto kernel =
      load(tiled ? tiled_source(layout.dtype, layout.activation, tile, layout.aligned_out)
                 : split_source(layout.dtype, layout.activation, {tile.columns, tile.blocks}));
  const bool stores_boxes = tiled && layout.aligned_out;
  return Runner<ImplicitGemmAddresses>(
      [kernel, config, stores_boxes,
       unbound = unbound_args(layout, tile)](const ImplicitGemmAddresses& addresses) {
        ImplicitGemmArgs args = unbound;
        bind(args.products[0].input_map, addresses.input);
        bind(args.products[0].weight_map, addresses.weight);
        if (args.products[1].steps != 0) {
          bind(args.products[1].input_map, addresses.projected_input);
          bind(args.products[1].weight_map, addresses.projection);
        }
        if (stores_boxes) bind(args.out_map, addresses.out);
        if (stores_boxes && addresses.residual != nullptr)
          bind(args.residual_map, addresses.residual);
        args.bias = static_cast<unsigned short*>(addresses.bias);
        args.residual = static_cast<unsigned short*>(addresses.residual);
        args.out = static_cast<unsigned short*>(addresses.out);
        args.backwards = should_go_backwards(addresses);
        c10::cuda::launch(*kernel, config, args);
      });
}

}  // namespace

bool should_beat_library(const ImplicitGemmLayout& layout) {
  const int multiprocessors = c10::cuda::device_properties().multiProcessorCount;
  double library = library_cost(layout.shape, layout.activation, multiprocessors).microseconds();
  if (layout.projection)
    library += library_cost(*layout.projection, nullptr, multiprocessors).microseconds();
  return kEstimateMargin * rank_hopper_variants(layout, multiprocessors)[0].cost.microseconds() <
         library;
}

Candidates<ImplicitGemmAddresses> implicit_gemm_candidates(const ImplicitGemmLayout& layout,
                                                           PlanOptions options) {
  const ConvShape& s = layout.shape;
  constexpr int64_t kLimit = INT_MAX / 2;  // Leaves room to round up to whole tiles.
  const int64_t steps = steps_of(s) + (layout.projection ? steps_of(*layout.projection) : 0);
  if (std::max({layout.rows(), s.out_channels, steps * kBoxWidth, layout.input_stride,
                layout.weight_stride, layout.out_stride}) > kLimit)
    return {};
  Candidates<ImplicitGemmAddresses> candidates;
  const std::vector<HopperVariant> variants =
      rank_hopper_variants(layout, c10::cuda::device_properties().multiProcessorCount);
  for (const HopperVariant& variant : variants) {
    if (!options.exhaustive &&
        variant.cost.microseconds() > kWorthTiming * variants[0].cost.microseconds())
      break;
    candidates.push_back({variant.name(), [=] { return build_variant(layout, variant); }});
  }
  return candidates;
}

}  // namespace at::inline sconce::native::cuda
