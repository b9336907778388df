#include <ATen/native/cuda/resample/ResamplePolicy.h>

#include <c10/util/ceil_div.h>

#include <array>

namespace at::inline sconce::native::cuda {
namespace {

using namespace sizing;
using c10::detail::cpp_name;

constexpr int64_t kResampleBlock = 128;
/// A strip of several pixels keeps an offset and a weight in registers for each of these.
constexpr int64_t kMostStripTaps = 16;
constexpr int64_t kMostSpreadWidth = 4;
constexpr int64_t kMostChannelsInShare = 64;
constexpr int64_t kSectorBytes = 32;

const char* filter_name(ResampleFilter filter) {
#define SCONCE_NAME(Name) "at::math::" #Name "Filter",
  static constexpr std::array kNames = {SCONCE_FOR_EACH_FILTER(SCONCE_NAME)};
#undef SCONCE_NAME
  return kNames.at(static_cast<size_t>(filter));
}

int64_t taps_of(ResampleFilter filter) {
  if (filter == ResampleFilter::Nearest) return math::NearestFilter::kTaps;
  return filter == ResampleFilter::Linear ? math::LinearFilter::kTaps : math::CubicFilter::kTaps;
}

LaunchConfig config_for(int64_t threads, const Card& card) {
  return {.grid = dim3_of(groups_of(threads, kResampleBlock)),
          .block = dim3_of(kResampleBlock),
          .dependent = card.has_clusters};
}

/// How many of `pieces` of work one thread may take, up to `most`, and leave the card busy.
int64_t pieces_each(int64_t pieces, int64_t most, const Card& card) {
  return std::clamp<int64_t>(pieces / (2 * card.multiprocessors * kBusyThreads), 1, most);
}

std::pair<StripKind, int64_t> strip_for(const ResampleProblem& problem, const Card& card) {
  if (card.general) return {StripKind::Spread, 1};
  const auto bytes = static_cast<int64_t>(elementSize(problem.type));
  const int64_t row = problem.shape.width.output * problem.shape.channels;
  const int64_t most = kMostStripTaps / taps_of(problem.filter);
  const int64_t channels = aligned_width(problem.input, bytes, problem.shape.channels);
  const int64_t adjacent = std::min(aligned_width(problem.result, bytes, row), most);
  if (channels > 1 && channels * 2 >= adjacent) return {StripKind::Channels, channels};
  if (adjacent >= kMostSpreadWidth || adjacent * bytes == kVectorBytes) {
    return {StripKind::Adjacent, adjacent};
  }
  return {StripKind::Spread, std::min(power_at_most(row / 8), kMostSpreadWidth)};
}

}  // namespace

ImageLaunch<ResampleVariant, ResampleArgs> plan_resampling(const ResampleProblem& problem,
                                                           const Card& card) {
  math::ResampleShape shape = problem.shape;
  if (problem.rank == 1) {  // Signals become the rows of one image, so that they share their taps.
    shape.height = {shape.images, shape.images};
    shape.images = 1;
  }
  const auto [kind, width] = strip_for(problem, card);
  const int64_t strips = groups_of(shape.width.output * shape.channels, width);
  const int64_t layers = shape.images * shape.depth.output;
  const int64_t height = shape.height.output;
  // A strip of several pixels and taps takes longer to set up.
  const int64_t most_rows = kind == StripKind::Channels || taps_of(problem.filter) == 1 ? 16 : 32;
  const int64_t bands =
      c10::ceil_div(height, pieces_each(layers * height * strips, most_rows, card));
  const int64_t pixels =
      std::max(layers * height * shape.width.output,
               shape.images * shape.depth.input * shape.height.input * shape.width.input);
  return {{problem.filter, static_cast<uint8_t>(problem.rank), problem.type,
           static_cast<uint8_t>(width), kind, is_wide(pixels * shape.channels)},
          config_for(layers * bands * strips, card),
          {problem.input, problem.result, shape, c10::ceil_div(height, bands),
           Divider::by(shape.channels), Divider::by(strips), Divider::by(bands),
           Divider::by(shape.depth.output)}};
}

KernelSource kernel_source(const ResampleVariant& variant) {
  return at::cuda::jit::instantiate(
      "resample/kernels/Resample.cuh", "resample",
      {filter_name(variant.filter), std::to_string(variant.rank), cpp_name(variant.type),
       std::to_string(variant.width),
       fmt::format("at::native::cuda::StripKind({})", static_cast<int>(variant.kind)),
       index_name(variant.wide_index)});
}

ImageLaunch<SmoothVariant, SmoothArgs> plan_smoothing(const SmoothPass& pass, const Card& card) {
  const auto& [outer, axis, inner] = pass.shape;
  const Lanes lanes = Lanes::of(pass.input, pass.from, inner, outer, card);
  const int64_t inner_groups = lanes.channel_groups(inner);
  return {
      {pass.filter, pass.from, pass.to, lanes,
       is_wide(outer * std::max(axis.input, axis.output) * inner)},
      config_for(lanes.image_groups(outer) * axis.output * inner_groups, card),
      {pass.input, pass.output, pass.shape, Divider::by(inner_groups), Divider::by(axis.output)}};
}

// Sizes decide whether there is one pass, or two with floats between them.
std::vector<SmoothVariant> companions(const SmoothVariant& general) {
  const ScalarType type = general.from != kFloat ? general.from : general.to;
  const ScalarType wide = type == kDouble ? kDouble : kFloat;
  const auto pass = [&](ScalarType from, ScalarType to) {
    return SmoothVariant{general.filter, from, to, general.lanes, general.wide_index};
  };
  return {pass(type, type), pass(type, wide), pass(wide, type)};
}

KernelSource kernel_source(const SmoothVariant& variant) {
  return at::cuda::jit::instantiate(
      "resample/kernels/Smooth.cuh", "smooth",
      {filter_name(variant.filter), cpp_name(variant.from), cpp_name(variant.to),
       variant.lanes.name(), index_name(variant.wide_index)});
}

std::optional<ImageLaunch<SmoothRowsVariant, SmoothRowsArgs>> plan_smoothing_rows(
    const ResampleProblem& problem, const Card& card) {
  const math::ResampleShape& shape = problem.shape;
  const int64_t row = shape.width.input * shape.channels;
  const int64_t shared_bytes = row * (problem.type == kDouble ? 8 : 4);
  const int64_t rows = shape.images * shape.height.output;
  if (shape.height.output >= shape.height.input || shape.width.output > shape.width.input ||
      shared_bytes > 48 << 10 || is_wide(std::max(rows, shape.height.input)))
    return std::nullopt;
  const int64_t width = std::min<int64_t>(
      aligned_width(problem.input, static_cast<int64_t>(elementSize(problem.type)), row), 8);
  const int64_t threads = std::min(groups_of(row, width * kWarp) * kWarp, 2 * kResampleBlock);
  return {{{problem.filter, problem.type, static_cast<uint8_t>(width)},
           {.grid = dim3_of(rows),
            .block = dim3_of(threads),
            .shared_bytes = static_cast<unsigned>(shared_bytes),
            .dependent = card.has_clusters},
           {problem.input, problem.result, shape, Divider::by(shape.height.output),
            Divider::by(shape.channels)}}};
}

KernelSource kernel_source(const SmoothRowsVariant& variant) {
  return at::cuda::jit::instantiate(
      "resample/kernels/Smooth.cuh", "smooth_rows",
      {filter_name(variant.filter), cpp_name(variant.type), std::to_string(variant.width)});
}

ImageLaunch<GridSampleVariant, GridSampleArgs> plan_grid_sampling(const GridSampleProblem& problem,
                                                                  const Card& card) {
  const math::GridShape& shape = problem.shape;
  const int64_t channels = shape.channels.size;
  int64_t offsets = channels;
  int64_t input_span = (channels - 1) * shape.channels.stride;
  for (const math::GridAxis& axis : {shape.images, shape.axes[0], shape.axes[1], shape.axes[2]}) {
    offsets |= axis.stride;
    input_span += (axis.size - 1) * axis.stride;
  }
  const auto bytes = static_cast<int64_t>(elementSize(problem.type));
  const int64_t width = shape.channels.stride == 1 && !card.general
                            ? aligned_width(problem.input, bytes, offsets)
                            : 1;
  // As many threads on a pixel's channels as leave the warp enough points to store whole sectors.
  const int64_t team =
      width > 1 ? std::min(kWarp * bytes / kSectorBytes, power_at_most(channels / width)) : 1;

  const int64_t points = shape.images.size * shape.points;
  const int64_t turn = team * width;
  const int64_t share = turn * power_at_most(pieces_each(points * channels / width,
                                                         kMostChannelsInShare / width, card));
  const int64_t shares = groups_of(channels, share);
  return {{problem.filter, static_cast<uint8_t>(problem.rank), problem.type,
           static_cast<uint8_t>(width),
           is_wide(std::max(input_span, points * std::max(channels, problem.rank)))},
          {.grid = dim3_of(groups_of(points * shares, kResampleBlock / team)),
           .block = dim3_of(team, kResampleBlock / team),
           .dependent = card.has_clusters},
          {problem.input, problem.grid, problem.result, shape, share, Divider::by(shape.points),
           Divider::by(shares)}};
}

KernelSource kernel_source(const GridSampleVariant& variant) {
  return at::cuda::jit::instantiate(
      "resample/kernels/GridSample.cuh", "sample_grid",
      {filter_name(variant.filter), std::to_string(variant.rank), cpp_name(variant.type),
       std::to_string(variant.width), index_name(variant.wide_index)});
}

}  // namespace at::inline sconce::native::cuda
