#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/conv/KernelSources.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <c10/cuda/DriverAPI.h>

#include <fmt/format.h>

#include <climits>

namespace at::inline sconce::native::cuda {
namespace {

using sizing::small;

constexpr int64_t kMostDepthwiseTaps = 81;
constexpr int64_t kLongestDepthwiseSide = 11;

// Registers set the limit: one for each tap of each lane, and one for each open sum.
DepthwiseShape depthwise_shape(const ConvProblem& p) {
  const ConvShape& s = p.shape;
  const auto bytes = static_cast<int64_t>(elementSize(p.dtype));
  const int64_t most = s.taps() <= 9 ? 4 : s.taps() <= 25 ? 2 : 1;
  const int64_t aligned =
      common_alignment(s.groups * bytes, p.input, p.weight, p.output, p.bias, p.residual) / bytes;
  const int64_t lanes = s.channels_last ? std::min(most, aligned) : 1;
  const int64_t across = (s.taps() > 9 && s.taps() <= 25 ? 2 : 4) / s.width.stride;
  return {small(lanes),          small(across),          small(s.height.filter),
          small(s.width.filter), small(s.height.stride), small(s.width.stride),
          s.channels_last,       p.residual != nullptr};
}

// Each band reads some rows of the one above again, and a last wave of blocks may be nearly empty.
int64_t depthwise_band_rows(const ConvShape& s, int64_t threads_in_band,
                            const at::cuda::jit::Kernel& kernel) {
  constexpr int64_t kSetUpSteps = 4;
  int resident = 0;
  C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &resident, kernel.function, kDepthwiseThreads, 0));
  const int64_t wave =
      int64_t{resident} * c10::cuda::device_properties().multiProcessorCount * kDepthwiseThreads;
  const auto rows_of = [&](int64_t bands) { return ceil_div(s.height.out, bands); };
  const auto steps_of = [&](int64_t bands) {
    return ceil_div(bands * threads_in_band, wave) *
           (kSetUpSteps + rows_of(bands) + ceil_div(s.height.filter, s.height.stride));
  };
  int64_t best = 1;
  for (int64_t bands = 2; bands <= s.height.out && bands * threads_in_band <= 8 * wave; ++bands) {
    if (steps_of(bands) < steps_of(best)) best = bands;
  }
  return rows_of(best);
}

Runner<ConvProblem> build_depthwise(const KernelSource& source, DepthwiseShape shape,
                                    const ConvShape& s) {
  const int64_t groups = s.groups / shape.lanes;
  const int64_t strips = ceil_div(s.width.out, shape.across);
  const auto kernel = load(source);
  const int64_t band_rows = depthwise_band_rows(s, s.batch * groups * strips, *kernel);
  const int64_t bands = ceil_div(s.height.out, band_rows);
  const int64_t sharing = s.channels_last ? 1 : strips * bands;
  const DepthwiseArgs unbound{
      .input = nullptr,
      .weight = nullptr,
      .bias = nullptr,
      .residual = nullptr,
      .output = nullptr,
      .images = small(s.batch),
      .channels = small(s.groups),
      .height = small(s.height.in),
      .width = small(s.width.in),
      .out_height = small(s.height.out),
      .out_width = small(s.width.out),
      .pad_y = small(s.height.padding),
      .pad_x = small(s.width.padding),
      .band_rows = small(band_rows),
      .groups_in_block = small(std::min(groups, 1 + ceil_div(kDepthwiseThreads - 1, sharing))),
      .by_groups = Divider::by(groups),
      .by_strips = Divider::by(strips),
      .by_bands = Divider::by(bands)};
  const c10::cuda::LaunchConfig config{
      .grid = sizing::dim3_of(ceil_div(s.batch * groups * strips * bands, kDepthwiseThreads)),
      .block = {kDepthwiseThreads},
      .dependent = true};
  return [unbound, config, kernel](const ConvProblem& p) {
    DepthwiseArgs args = unbound;
    args.input = p.input;
    args.weight = p.weight;
    args.bias = p.bias;
    args.residual = p.residual;
    args.output = p.output;
    c10::cuda::launch(*kernel, config, args);
  };
}

}  // namespace

Candidates<ConvProblem> depthwise_candidates(const ConvProblem& p, PlanOptions /*options*/) {
  const ConvShape& s = p.shape;
  const auto fits = [](const ConvAxis& axis) {
    return axis.filter <= kLongestDepthwiseSide && axis.stride <= 2 && axis.dilation == 1 &&
           axis.padding <= kLongestDepthwiseSide;
  };
  const auto is_small = [](ConvProblem::Operand operand) { return operand.count <= INT_MAX / 2; };
  const bool applies = (p.dtype == kFloat || isReducedFloatingType(p.dtype)) &&
                       p.pass == ConvPass::Forward && s.groups > 1 && s.in_channels == 1 &&
                       s.out_channels == 1 && s.depth.in == 1 && s.depth.is_pointwise() &&
                       fits(s.height) && fits(s.width) && s.taps() <= kMostDepthwiseTaps &&
                       std::ranges::all_of(p.operands(), is_small);
  if (!applies) return {};
  const DepthwiseShape shape = depthwise_shape(p);
  return {{fmt::format("{} lanes", shape.lanes),
           [source = depthwise_source(p.dtype, p.activation, shape), shape, s] {
             return build_depthwise(source, shape, s);
           }}};
}

}  // namespace at::inline sconce::native::cuda
