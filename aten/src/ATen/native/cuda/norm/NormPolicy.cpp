#include <ATen/native/cuda/norm/NormPolicy.h>

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {
namespace {

using namespace sizing;
using c10::detail::cpp_name;

constexpr int64_t kSmallestBlock = 128;
/// Past this, too few blocks fit on a multiprocessor for one to load while another computes.
constexpr int64_t kComfortableBlock = 256;

int64_t bytes_of(ScalarType type) { return static_cast<int64_t>(elementSize(type)); }

/// The widest vector that suits both operands at offsets that are multiples of `step`.
int64_t common_width(const NormalizeProblem& problem, int64_t step) {
  return std::min(aligned_width(problem.input, bytes_of(problem.input_type), step),
                  aligned_width(problem.result, bytes_of(problem.result_type), step));
}

/// A power of two up to a warp, or whole warps.
int64_t round_lanes(int64_t lanes) {
  return lanes <= kWarp ? power_at_least(lanes) : groups_of(lanes, kWarp) * kWarp;
}

void choose_row_width(NormalizeVariant& variant, const NormalizeProblem& problem) {
  const int64_t length = problem.lines.length;
  // An aligned vector lies in one channel, whose weight and bias are loaded singly.
  const bool by_channel = problem.op == NormalizeOp::GroupNorm;
  const int64_t exact = common_width(problem, by_channel ? problem.groups.pixels : length);
  int64_t width = common_width(problem, 0);
  // Each edge element needs a thread of its own.
  while (width > exact && round_lanes(length / width / 4) < 2 * width) width /= 2;
  variant.width = width;

  const auto suits = [&](const void* parameters) {
    const int64_t vector_bytes = width * bytes_of(problem.parameter_type);
    return (reinterpret_cast<intptr_t>(parameters) & (vector_bytes - 1)) == 0;
  };
  variant.aligned =
      width == exact && (by_channel || (suits(problem.weight) && suits(problem.bias)));
}

/// Returns false if the row is too long to hold.
bool plan_held_rows(NormalizePlan& plan, const math::Lines& lines, const Card& card) {
  NormalizeVariant& variant = plan.variant;
  const int64_t vectors = std::max<int64_t>(lines.length >> log2_of(variant.width), 1);
  const int64_t most_blocks = card.has_clusters ? kLargestCluster : 1;
  const int64_t value_bytes = bytes_of(widened(variant.result)) * variant.width;

  for (const int64_t held : {4, 8}) {
    const int64_t threads = ceil_div(vectors, held);
    const int64_t blocks =
        threads <= 2 * kComfortableBlock
            ? 1
            : std::min(power_at_least(groups_of(threads, kComfortableBlock)), most_blocks);
    const int64_t lanes = round_lanes(ceil_div(threads, blocks));
    if (lanes > max_row_threads(static_cast<int>(value_bytes * held))) continue;

    const int64_t rows = blocks == 1 && lanes < kSmallestBlock
                             ? groups_of(kSmallestBlock, power_at_least(lanes))
                             : 1;
    variant.vectors = held;
    variant.group = std::min(lanes, kWarp);
    variant.clustered = blocks > 1;
    plan.config.block = dim3_of(lanes, rows);
    plan.config.grid = dim3_of(groups_of(lines.outer, rows), blocks);
    plan.config.cluster = dim3_of(1, blocks);
    return true;
  }
  return false;
}

void plan_columns(NormalizePlan& plan, const NormalizeProblem& problem, const Card& card) {
  const math::Lines& lines = problem.lines;
  const int64_t width = card.general ? 1 : common_width(problem, lines.inner);
  const int64_t state = bytes_of(widened(problem.result_type)) * width;
  const int64_t most = max_column_threads(static_cast<int>(2 * state));
  const int64_t columns = groups_of(lines.count(), width);
  const int64_t strip = std::min(power_at_least(groups_of(lines.inner, width)), kWarp / 4);
  const int64_t y =
      std::min({power_at_least(groups_of(lines.length, 4)), most / strip,
                std::max<int64_t>(power_at_most(card.multiprocessors * 1024 / columns), 8)});
  const int64_t x = std::max(strip, groups_of(kComfortableBlock, y));
  plan.variant.skeleton = NormalizeSkeleton::Columns;
  plan.variant.width = width;
  plan.config.block = dim3_of(x, y);
  plan.config.grid = dim3_of(groups_of(columns, x));
  plan.config.shared_bytes = column_shared_bytes(x, y, state);
}

std::string normalizer_of(const NormalizeVariant& variant) {
  const char* const value = cpp_name(widened(variant.result));
  const bool coarse = isReducedFloatingType(variant.result);
  const char* const statistic =
      variant.statistic == ScalarType::Undefined ? "void" : cpp_name(variant.statistic);
  switch (variant.op) {
    case NormalizeOp::Softmax:
      return fmt::format("Softmax<{}, {}>", value, coarse);
    case NormalizeOp::LogSoftmax:
      return fmt::format("LogSoftmax<{}, {}>", value, coarse);
    case NormalizeOp::SafeSoftmax:
      return fmt::format("SafeSoftmax<{}, {}>", value, coarse);
    case NormalizeOp::LayerNorm:
      return fmt::format("LayerNorm<{}, {}>", value, statistic);
    case NormalizeOp::GroupNorm:
      return fmt::format("GroupNorm<{}, {}>", value, statistic);
    case NormalizeOp::RmsNorm:
      return fmt::format("RmsNorm<{}>", value);
  }
  TORCH_INTERNAL_ASSERT(false, "no such normalisation");
}

}  // namespace

NormalizePlan plan_normalization(const NormalizeProblem& problem, const Card& card) {
  NormalizePlan plan{.variant = {problem.op, NormalizeSkeleton::HeldRows, problem.input_type,
                                 problem.result_type, problem.parameter_type, 1},
                     .config = {.dependent = card.has_clusters}};
  if (problem.lines.inner > 1) {
    plan_columns(plan, problem, card);
    return plan;
  }
  plan.variant.weighted = problem.weight != nullptr;
  plan.variant.biased = problem.bias != nullptr;
  plan.variant.statistic = problem.statistic_type;
  if (!card.general || problem.lines.outer > INT32_MAX) {
    choose_row_width(plan.variant, problem);
    if (plan_held_rows(plan, problem.lines, card)) return plan;
  }
  plan.variant.skeleton = NormalizeSkeleton::LongRows;
  plan.variant.aligned = false;
  const int64_t warps = groups_of(problem.lines.length, kWarp * loads_in_flight(1));
  plan.config.block = dim3_of(std::clamp<int64_t>(warps, 1, 32) * kWarp);
  plan.config.grid = dim3_of(problem.lines.outer);
  return plan;
}

// A softmax's columns become rows when the sizes after its dimension are all 1.
std::vector<NormalizeVariant> companions(const NormalizeVariant& general) {
  if (general.skeleton != NormalizeSkeleton::Columns) return {};
  NormalizeVariant rows = general;
  rows.skeleton = NormalizeSkeleton::LongRows;
  return {rows};
}

KernelSource kernel_source(const NormalizeVariant& variant) {
  return kernel_source(variant, {cpp_name(variant.input), cpp_name(variant.result)});
}

KernelSource kernel_source(const NormalizeVariant& variant, EndTypes ends) {
  using at::cuda::jit::instantiate;
  const std::string types =
      fmt::format("at::math::{}, {}, {}", normalizer_of(variant), ends.input, ends.result);
  const std::string width = std::to_string(variant.width);
  if (variant.skeleton == NormalizeSkeleton::Columns) {
    return instantiate("norm/kernels/Normalize.cuh", "normalize_columns", {types, width});
  }
  const std::string parameter =
      fmt::format("{}, {}, {}", cpp_name(variant.parameter), variant.weighted, variant.biased);
  if (variant.skeleton == NormalizeSkeleton::LongRows) {
    return instantiate("norm/kernels/Normalize.cuh", "normalize_long_rows",
                       {types, parameter, width});
  }
  return instantiate(
      "norm/kernels/Normalize.cuh", "normalize_held_rows",
      {types, parameter, width, std::to_string(variant.vectors), std::to_string(variant.group),
       fmt::to_string(variant.aligned), fmt::to_string(variant.clustered)});
}

StandardizePlan plan_standardization(const StandardizeProblem& problem, const Card& card) {
  const int64_t run = problem.channels_last ? problem.channels : problem.pixels;
  const int64_t width =
      card.general ? 1 : aligned_width(problem.input, bytes_of(problem.type), run);
  const int64_t pieces =
      groups_of(problem.pixels, kStandardizeVectors * (problem.channels_last ? 1 : width));
  const int64_t threads =
      problem.images * pieces * groups_of(problem.channels, problem.channels_last ? width : 1);
  return {{problem.type, problem.statistic_type, problem.parameter_type,
           static_cast<uint8_t>(width), problem.channels_last},
          {.grid = dim3_of(groups_of(threads, kSmallestBlock)),
           .block = dim3_of(kSmallestBlock),
           .dependent = card.has_clusters},
          pieces};
}

// An image of one pixel has its channels last.
std::vector<StandardizeVariant> companions(const StandardizeVariant& general) {
  StandardizeVariant turned = general;
  turned.channels_last = !general.channels_last;
  return {turned};
}

KernelSource kernel_source(const StandardizeVariant& variant) {
  return kernel_source(variant, {cpp_name(variant.type), cpp_name(variant.type)});
}

KernelSource kernel_source(const StandardizeVariant& variant, EndTypes ends) {
  return at::cuda::jit::instantiate(
      "norm/kernels/Standardize.cuh", "standardize",
      {cpp_name(variant.type), ends.result, cpp_name(variant.statistic),
       cpp_name(variant.parameter), std::to_string(variant.width),
       fmt::to_string(variant.channels_last)});
}

}  // namespace at::inline sconce::native::cuda
