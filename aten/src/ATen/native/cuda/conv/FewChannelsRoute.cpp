#include <ATen/cuda/jit/Kernel.h>
#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/conv/KernelSources.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <c10/cuda/CUDAFunctions.h>

#include <fmt/format.h>

#include <climits>

namespace at::inline sconce::native::cuda {
namespace {

using sizing::small;

constexpr int kLargestFilter = 11;
constexpr int kSharedPerMultiprocessor = 228 * 1024;

int64_t patches_of(const ConvShape& s, int rows) {
  return s.batch * ceil_div(s.height.out, rows) * ceil_div(s.width.out, 64);
}

Runner<ConvProblem> build_few_channels(ScalarType dtype, const Expression* activation,
                                       const ConvShape& s, int rows, bool planar) {
  const FewChannelsShape shape{small(s.in_channels),
                               small(s.height.filter),
                               small(s.width.filter),
                               small(s.height.stride),
                               small(s.width.stride),
                               rows,
                               planar};
  const FewChannelsArgs unbound{
      .out_map =
          tiled_map(s.out_channels, {{s.width.out, s.out_channels, 64},
                                     {s.batch * s.height.out, s.width.out * s.out_channels}}),
      .input = nullptr,
      .weight = nullptr,
      .bias = nullptr,
      .height = small(s.height.in),
      .width = small(s.width.in),
      .out_height = small(s.height.out),
      .out_channels = small(s.out_channels),
      .pad_y = small(s.height.padding),
      .pad_x = small(s.width.padding),
      .bands = small(ceil_div(s.height.out, rows)),
      .strips = small(ceil_div(s.width.out, 64)),
      .patches = small(patches_of(s, rows))};
  const int resident =
      std::min(4, kSharedPerMultiprocessor / (shape.shared_bytes() + kReservedSharedBytes)) *
      c10::cuda::device_properties().multiProcessorCount;
  const auto channel_blocks = static_cast<unsigned>(ceil_div(s.out_channels, 64));
  const c10::cuda::LaunchConfig config{
      .grid = {std::min<unsigned>(unbound.patches, ceil_div(resident, channel_blocks)),
               channel_blocks},
      .block = {kGroupThreads},
      .shared_bytes = static_cast<unsigned>(shape.shared_bytes()),
      .dependent = true};
  return Runner<ConvProblem>(
      [unbound, config,
       kernel = load(few_channels_source(dtype, activation, shape))](const ConvProblem& p) {
        FewChannelsArgs args = unbound;
        bind(args.out_map, p.output);
        args.input = static_cast<unsigned short*>(p.input);
        args.weight = static_cast<unsigned short*>(p.weight);
        args.bias = static_cast<unsigned short*>(p.bias);
        c10::cuda::launch(*kernel, config, args);
      });
}

Candidates<ConvProblem> few_channels_for(const ConvProblem& p, PlanOptions options, bool planar) {
  const ConvShape& s = p.shape;
  const auto fits = [](const ConvAxis& axis) {
    return axis.filter <= kLargestFilter && axis.stride <= 2 && axis.dilation == 1 &&
           axis.padding <= kLargestFilter;
  };
  const bool applies =
      isReducedFloatingType(p.dtype) && is_hopper() && p.pass == ConvPass::Forward &&
      s.channels_last && s.groups == 1 && s.depth.in == 1 && s.depth.is_pointwise() &&
      fits(s.height) && fits(s.width) && s.in_channels * s.width.stride <= 8 &&
      s.out_channels % 8 == 0 && s.out_channels <= 1024 && s.input_strides().outer <= INT_MAX &&
      s.batch * s.out_pixels() <= INT_MAX / 2 && common_alignment(p.output) == 16 &&
      p.residual == nullptr;
  // Rows of the output are computed 64 pixels at a time.
  if (!applies || !(options.timed || s.width.out >= 32)) return {};

  // Taller patches reload less of the image, if there are enough of them to go round.
  const bool plenty = patches_of(s, 4) >= 2 * c10::cuda::device_properties().multiProcessorCount;
  const int rows = plenty ? 4 : 2;
  return {
      {fmt::format("{} rows", rows), [dtype = p.dtype, activation = p.activation, s, rows, planar] {
         return build_few_channels(dtype, activation, s, rows, planar);
       }}};
}

}  // namespace

Candidates<ConvProblem> few_channels_candidates(const ConvProblem& p, PlanOptions options) {
  return few_channels_for(p, options, /*planar=*/false);
}

Candidates<PlanarInputProblem> few_planes_candidates(const PlanarInputProblem& p,
                                                     PlanOptions options) {
  return translated<PlanarInputProblem>(few_channels_for(p.rest, options, /*planar=*/true),
                                        [](const PlanarInputProblem& q) { return q.rest; });
}

}  // namespace at::inline sconce::native::cuda
