// Products and channels-last 2-D convolutions on the tiled and split kernels.

#include <ATen/cuda/jit/Kernel.h>
#include <ATen/native/cuda/matmul/HopperTuning.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <c10/cuda/CUDAFunctions.h>

#include <climits>

namespace at::inline sconce::native::cuda {
namespace {

// A product is a pointwise convolution whose operands may have gaps between their rows.
struct Layout {
  ScalarType dtype;
  ConvShape shape;
  int64_t input_stride, weight_stride, out_stride;
  bool aligned_out;
  Activation activation;

  int64_t rows() const { return shape.batch * shape.out_pixels(); }
  int64_t steps_per_tap() const { return ceil_div(shape.in_channels, kBoxWidth); }
};

struct Addresses {
  void* input;
  void* weight;
  void* bias;
  void* residual;
  void* out;
};

ImplicitGemmArgs unbound_args(const Layout& layout, TileShape tile) {
  const ConvShape& s = layout.shape;
  const int64_t rows = layout.rows();
  const auto small = [](int64_t value) { return static_cast<int>(value); };
  ImplicitGemmArgs args{};
  args.gathers = !s.is_pointwise();
  args.input_map = args.gathers
                       ? gather_map(s, tile.rows())
                       : tiled_map(s.in_channels,
                                   {rows, layout.input_stride, static_cast<unsigned>(tile.rows())},
                                   {1, layout.input_stride});
  args.weight_map =
      tiled_map(s.in_channels, {s.taps(), s.in_channels},
                {s.out_channels, layout.weight_stride, static_cast<unsigned>(tile.columns)});
  if (layout.aligned_out) {
    args.out_map = tiled_map(s.out_channels, {rows, layout.out_stride, 64}, {1, layout.out_stride});
    args.residual_map = args.out_map;
  }
  args.out_stride = layout.out_stride;
  args.rows = small(rows);
  args.columns = small(s.out_channels);
  args.steps_per_tap = small(layout.steps_per_tap());
  args.steps = small(layout.steps_per_tap() * s.taps());
  args.window = {small(s.height.out),      small(s.width.out),      small(s.height.stride),
                 small(s.width.stride),    small(s.height.padding), small(s.width.padding),
                 small(s.height.dilation), small(s.width.dilation), small(s.width.filter)};
  args.activation = layout.activation;
  return args;
}

// A kernel starts with the end of its input that was written last, which is still in the L2.
bool should_go_backwards(const Addresses& addresses) {
  static SCONCE_THREAD_LOCAL const void* written_backwards = nullptr;
  const bool backwards = addresses.input != written_backwards;
  written_backwards = backwards ? addresses.out : nullptr;
  return backwards;
}

Runner build(const Layout& layout, const HopperVariant& variant) {
  const TileShape tile = variant.tile;
  const auto down = static_cast<unsigned>(ceil_div(layout.rows(), tile.rows()));
  const auto across = static_cast<unsigned>(ceil_div(layout.shape.out_channels, tile.columns));
  const bool tiled = variant.split == 0;
  c10::cuda::LaunchConfig config{.dependent = true};
  if (tiled) {
    config.grid = {
        std::min<unsigned>(down * across, c10::cuda::device_properties().multiProcessorCount)};
    config.block = {static_cast<unsigned>(tile.threads())};
    config.shared_bytes = tile.shared_bytes();
  } else {
    config.cluster.z = variant.split;
    config.grid = {across, down, config.cluster.z};
    config.block = {kGroupThreads + 32};
    config.shared_bytes = SplitShape{tile.columns}.shared_bytes();
  }
  const auto kernel = load(tiled ? tiled_source(layout.dtype, tile, layout.aligned_out)
                                 : split_source(layout.dtype, {tile.columns}));
  const bool stores_boxes = tiled && layout.aligned_out;
  return runner<Addresses>([kernel, config, stores_boxes,
                            unbound = unbound_args(layout, tile)](const Addresses& addresses) {
    ImplicitGemmArgs args = unbound;
    bind(args.input_map, addresses.input);
    bind(args.weight_map, addresses.weight);
    if (stores_boxes) bind(args.out_map, addresses.out);
    if (stores_boxes && addresses.residual != nullptr) bind(args.residual_map, addresses.residual);
    args.bias = static_cast<unsigned short*>(addresses.bias);
    args.residual = static_cast<unsigned short*>(addresses.residual);
    args.out = static_cast<unsigned short*>(addresses.out);
    args.backwards = should_go_backwards(addresses);
    c10::cuda::launch(*kernel, config, args);
  });
}

Candidates candidates_for(const Layout& layout) {
  const ConvShape& s = layout.shape;
  constexpr int64_t kLimit = INT_MAX / 2;  // Leaves room to round up to whole tiles.
  const int64_t steps = layout.steps_per_tap() * s.taps();
  if (std::max({layout.rows(), s.out_channels, steps * kBoxWidth, layout.input_stride,
                layout.weight_stride, layout.out_stride}) > kLimit)
    return {};
  Candidates candidates;
  for (const HopperVariant& variant :
       rank_hopper_variants({layout.rows(), s.out_channels, steps, layout.aligned_out},
                            c10::cuda::device_properties().multiProcessorCount)) {
    candidates.push_back({variant.name(), [=] { return build(layout, variant); }});
  }
  return candidates;
}

bool takes(ScalarType dtype, Activation activation) {
  return isReducedFloatingType(dtype) && activation != Activation::GeluTanh && is_hopper();
}

}  // namespace

Candidates hopper_candidates(const GemmProblem& p, PlanOptions options) {
  if (!takes(p.dtype, p.activation) || p.batch != 1 || p.a.column_major || !p.b.column_major ||
      !p.alpha.equal(1) || p.k % 8 != 0 || alignment_of(p.a, p.dtype) != 16 ||
      alignment_of(p.b, p.dtype) != 16) {
    return {};
  }
  const bool aligned_out =
      p.n % 8 == 0 && alignment_of(p.out, p.dtype) == 16 && common_alignment(p.bias) == 16;
  if (p.addend.data != nullptr &&
      !(aligned_out && p.beta.equal(1) && p.addend.line_stride == p.out.line_stride &&
        alignment_of(p.addend, p.dtype) == 16)) {
    return {};
  }
  // cuBLASLt is hard to beat until a result's rows are unaligned, which takes it off wgmma.
  if (!options.timed && (aligned_out || p.m * p.n < (1 << 18))) return {};
  const ConvShape shape{.batch = p.m, .in_channels = p.k, .out_channels = p.n};
  return translated<GemmProblem>(candidates_for({p.dtype, shape, p.a.line_stride, p.b.line_stride,
                                                 p.out.line_stride, aligned_out, p.activation}),
                                 [](const GemmProblem& q) {
                                   return Addresses{q.a.data, q.b.data, q.bias, q.addend.data,
                                                    q.out.data};
                                 });
}

Candidates hopper_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  if (!takes(p.dtype, p.activation) || p.pass != ConvPass::Forward || !s.channels_last ||
      s.groups != 1 || s.depth.in != 1 || !s.depth.is_pointwise() || !can_gather(s.height) ||
      !can_gather(s.width) || s.in_channels % 8 != 0 || s.out_channels % 8 != 0 || !is_aligned(p)) {
    return {};
  }
  // Each tap's channels are padded to whole steps.
  if (!options.timed && 4 * s.in_channels < 3 * ceil_div(s.in_channels, kBoxWidth) * kBoxWidth)
    return {};
  return translated<ConvProblem>(
      candidates_for({p.dtype, s, s.in_channels, s.weight_strides().outer, s.out_channels, true,
                      p.activation}),
      [](const ConvProblem& q) {
        return Addresses{q.input, q.weight, q.bias, q.residual, q.output};
      });
}

}  // namespace at::inline sconce::native::cuda
