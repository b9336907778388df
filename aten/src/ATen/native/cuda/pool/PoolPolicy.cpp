#include <ATen/native/cuda/pool/PoolPolicy.h>

#include <ATen/native/cuda/common/Sizing.h>

#include <fmt/format.h>

#include <array>

namespace at::inline sconce::native::cuda {
namespace {

using namespace sizing;
using c10::detail::cpp_name;

constexpr int64_t kPoolBlock = 256;
constexpr int64_t kLargestUnrolledSide = 3;

struct PoolInfo {
  const char* name;
  bool slides;
};

const PoolInfo& info_of(PoolOp op) {
#define SCONCE_INFO(Name) PoolInfo{#Name "Pool", math::Name##Pool<float>::kSlides},
  static constexpr std::array kPools = {SCONCE_FOR_EACH_POOL(SCONCE_INFO)};
#undef SCONCE_INFO
  return kPools.at(static_cast<size_t>(op));
}

/// No window reaches past this.
int64_t reach(const math::PoolAxis& axis) {
  return axis.input + axis.padding + axis.stride + axis.kernel * axis.dilation;
}

std::string pool_name(PoolOp op, ScalarType type) {
  return fmt::format("at::math::{}<{}>", info_of(op).name, cpp_name(widened(type)));
}

/// How many threads share a window's columns: enough to coalesce the loads of planes, and to fill
/// the card when there are few windows.
int64_t team_size(const PoolProblem& problem, int64_t windows, const Card& card) {
  const math::PoolAxis& width = problem.shape.width;
  const int64_t columns =
      info_of(problem.op).slides ? std::min(width.kernel, width.input) : width.input / width.output;
  const bool fills_card = windows >= card.multiprocessors * kBusyThreads;
  const bool windows_lie_close = problem.shape.channels > 1 || width.input / width.output < 8;
  if (columns < 4 || (fills_card && windows_lie_close)) return 1;
  return std::min(power_at_most(columns), kWarp);
}

}  // namespace

PoolPlan plan_pooling(const PoolProblem& problem, const Card& card) {
  const math::PoolShape& shape = problem.shape;
  const math::PoolAxis& height = shape.height;
  const int64_t width =
      card.general ? 1
                   : aligned_width(problem.input, static_cast<int64_t>(elementSize(problem.type)),
                                   shape.channels);
  const int64_t rows = height.output % 4 == 0 || height.output > 24 ? 4 : 2 - height.output % 2;
  const int64_t row_groups = groups_of(height.output, rows);
  const int64_t threads =
      shape.images * row_groups * shape.width.output * groups_of(shape.channels, width);

  const bool unrolled =
      !card.general && info_of(problem.op).slides && height.kernel == shape.width.kernel &&
      height.kernel <= kLargestUnrolledSide && height.dilation == 1 && shape.width.dilation == 1;
  const int64_t pixels =
      std::max(height.input * shape.width.input, height.output * shape.width.output);
  const int64_t largest = std::max(
      {shape.images * pixels * shape.channels + kPoolBlock, reach(height), reach(shape.width)});
  return {{problem.op, problem.type, static_cast<uint8_t>(width),
           static_cast<uint8_t>(unrolled ? height.kernel : 0), largest > INT32_MAX},
          {.grid = dim3_of(groups_of(threads, kPoolBlock / rows)),
           .block = dim3_of(kPoolBlock / rows, rows),
           .dependent = card.has_clusters},
          row_groups};
}

KernelSource kernel_source(const PoolVariant& variant) {
  return at::cuda::jit::instantiate(
      "pool/kernels/Pool.cuh", "pool",
      {pool_name(variant.op, variant.type), cpp_name(variant.type), std::to_string(variant.width),
       std::to_string(variant.unrolled_side), index_name(variant.wide_index)});
}

VolumePoolPlan plan_volume_pooling(const PoolProblem& problem, const Card& card) {
  const math::PoolShape& shape = problem.shape;
  const Lanes lanes = Lanes::of(problem.input, problem.type, shape.channels, shape.images, card);
  const int64_t input_pixels = problem.depth.input * shape.height.input * shape.width.input;
  const int64_t output_pixels = problem.depth.output * shape.height.output * shape.width.output;
  const int64_t windows =
      lanes.image_groups(shape.images) * output_pixels * lanes.channel_groups(shape.channels);
  const int64_t team = team_size(problem, windows, card);

  bool wide_index = is_wide(shape.images * std::max(input_pixels, output_pixels) * shape.channels);
  for (const math::PoolAxis& axis : {problem.depth, shape.height, shape.width}) {
    // The index of a window that is all padding lies up to a dilation past the input.
    wide_index = wide_index || is_wide(reach(axis) + team * axis.dilation) ||
                 axis.dilation - 1 > INT32_MAX / 8 / input_pixels;
  }
  return {{problem.op, problem.type, lanes, problem.indices != nullptr, wide_index},
          {.grid = dim3_of(groups_of(windows, kPoolBlock / team)),
           .block = dim3_of(team, kPoolBlock / team),
           .dependent = card.has_clusters}};
}

KernelSource kernel_source(const VolumePoolVariant& variant) {
  return at::cuda::jit::instantiate(
      "pool/kernels/VolumePool.cuh", "pool_volumes",
      {pool_name(variant.op, variant.type), cpp_name(variant.type), variant.lanes.name(),
       variant.locates ? "true" : "false", index_name(variant.wide_index)});
}

}  // namespace at::inline sconce::native::cuda
