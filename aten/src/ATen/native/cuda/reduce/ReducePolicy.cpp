#include <ATen/native/cuda/reduce/ReducePolicy.h>

#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {
namespace {

using namespace sizing;
using c10::detail::cpp_name;

constexpr int64_t kBlock = 256;
constexpr int64_t kLargestBlock = 1024;
/// With this many threads on each multiprocessor, enough loads are in flight to fill the bus.
constexpr int64_t kBusyThreads = 1024;
/// A second launch costs about as much as this many round trips to memory.
constexpr int64_t kTripsPerLaunch = 4;
/// The narrowest strip of columns that a block reads: one cache line.
constexpr int64_t kStripBytes = 128;
/// The registers that a thread may spend on the states of its columns.
constexpr int64_t kMaxColumnStateBytes = 128;

int64_t element_bytes(const ReduceVariant& variant) {
  return variant.input == ScalarType::Undefined ? state_bytes(variant)
                                                : static_cast<int64_t>(elementSize(variant.input));
}

int64_t loads_of(const ReduceVariant& variant) {
  return loads_in_flight(static_cast<int>(element_bytes(variant) * variant.width));
}

/// Shares each result out over several blocks, along y by `length_shares` at most and then along z.
void share_out(ReducePlan& plan, const Card& card, int64_t length_shares, int64_t segment_shares) {
  const int64_t blocks = plan.config.grid.x;
  const int64_t wanted =
      std::max<int64_t>(card.multiprocessors * kBusyThreads / kBlock / blocks, 1);
  const int64_t y = std::clamp<int64_t>(length_shares, 1, wanted);
  const int64_t z = std::clamp<int64_t>(segment_shares, 1, wanted / y);
  plan.config.grid = dim3_of(blocks, y, z);
  plan.partials_per_result = y * z > 1 ? y * z : 0;
}

/// Rows of any alignment are read as 16-byte vectors between scalar edges. A short row does better
/// with a narrower vector that leaves no edges.
int64_t row_width(const ReductionProblem& problem, int64_t bytes) {
  const math::ReductionShape& shape = problem.shape;
  const int64_t widest = aligned_width(nullptr, bytes, 0);
  if (shape.length.stride != 1) return 1;
  if (shape.length.size >= kWarp * widest) return widest;
  const int64_t exact = aligned_width(
      problem.input, bytes,
      shape.length.size | shape.segments.stride | shape.inner.stride | shape.outer.stride);
  return exact * bytes >= 8 || shape.length.size < 4 * widest ? exact : widest;
}

void plan_rows(ReducePlan& plan, const Card& card) {
  const math::ReductionShape& shape = plan.shape;
  const int64_t results = shape.results();
  const int64_t trips = groups_of(shape.length.size, plan.variant.width * loads_of(plan.variant));
  const int64_t all_trips = trips * shape.segments.size;
  const int64_t busy = card.multiprocessors * kBusyThreads;

  const bool few = results * kBlock < busy;
  const bool shared =
      2 * results * kLargestBlock < busy && all_trips > kTripsPerLaunch * kLargestBlock;
  // Merging a large state across a block costs more than a thread's share of the row.
  const bool stays_in_warp = state_bytes(plan.variant) > 8 && results * kWarp >= busy;
  const int64_t most = stays_in_warp ? kWarp : few && !shared ? kLargestBlock : kBlock;
  const int64_t length_lanes = std::clamp(power_at_least(trips), card.general ? kWarp : 1, most);
  const int64_t lanes = std::min(length_lanes * power_at_least(shape.segments.size), most);
  const int64_t rows = std::max(std::min(kBlock >> log2_of(lanes), power_at_least(results)),
                                groups_of(kWarp, lanes));
  plan.variant.group = std::min(lanes, kWarp);
  plan.length_lanes_log2 = log2_of(length_lanes);
  plan.config.block = dim3_of(lanes, rows);
  plan.config.grid = dim3_of(groups_of(results, rows));
  if (shared) {
    share_out(plan, card, groups_of(trips, length_lanes),
              groups_of(shape.segments.size, lanes / length_lanes));
  }
}

void plan_columns(ReducePlan& plan, const Card& card, bool may_share) {
  const math::ReductionShape& shape = plan.shape;
  const int64_t width = plan.variant.width;
  const int64_t columns = groups_of(shape.results(), width);
  const int64_t trips = groups_of(shape.length.size, loads_of(plan.variant));
  const int64_t state = state_bytes(plan.variant) * width;
  const int64_t most = max_column_threads(static_cast<int>(state));
  const int64_t neighbours = power_at_least(groups_of(shape.inner.size, width));

  // As many threads down each column as it takes to fill the card, or for a warp to read on end.
  const int64_t to_fill = power_at_most(card.multiprocessors * kBusyThreads / columns);
  const int64_t wanted =
      std::min(std::max(to_fill, groups_of(kWarp, neighbours)), power_at_least(trips));
  const int64_t strip = std::min(
      {neighbours, kWarp, power_at_most(kStripBytes / (element_bytes(plan.variant) * width))});
  int64_t y = std::min(wanted, most / strip);
  const bool shared =
      may_share && y < to_fill && groups_of(trips, y) * shape.segments.size > kTripsPerLaunch;
  if (shared) y = std::min(y, kBlock / std::min(neighbours, kWarp));
  const int64_t x = std::max(
      {std::min(kBlock >> log2_of(y), power_at_least(columns)), strip, groups_of(kWarp, y)});

  plan.config.block = dim3_of(x, y);
  plan.config.grid = dim3_of(groups_of(columns, x));
  plan.config.shared_bytes = column_shared_bytes(x, y, state);
  if (shared) share_out(plan, card, groups_of(trips, y), shape.segments.size);
}

int64_t column_width(const ReductionProblem& problem, int64_t bytes) {
  const math::ReductionShape& shape = problem.shape;
  if (shape.inner.stride != 1) return 1;
  return aligned_width(
      problem.input, bytes,
      shape.inner.size | shape.outer.stride | shape.length.stride | shape.segments.stride);
}

/// A tall, dense matrix whose rows are not whole vectors is read as one with several rows side by
/// side. The second launch merges the copies of each column.
bool can_fold(const ReductionProblem& problem) {
  const math::ReductionShape& shape = problem.shape;
  constexpr int64_t kSmallest = int64_t{1} << 20;
  const bool dense = shape.outer.size == 1 && shape.segments.size == 1 && shape.inner.stride == 1 &&
                     shape.length.stride == shape.inner.size;
  const bool tall = shape.length.size >= 512 && shape.length.size * shape.inner.size >= kSmallest;
  return dense && tall && !info_of(problem.op).needs_index;
}

}  // namespace

int64_t state_bytes(const ReduceVariant& variant) {
  return info_of(variant.op).state_bytes.at(elementSize(variant.value) / 4 - 1);
}

ReducePlan plan_reduction(const ReductionProblem& problem, const Card& card) {
  ReducePlan plan{.variant = {problem.op, problem.input_type, problem.value_type,
                              problem.result_type, 1, problem.shape.along_rows()},
                  .config = {.dependent = card.has_clusters},
                  .shape = problem.shape};
  plan.variant.term = problem.term;
  const int64_t bytes = element_bytes(plan.variant);
  if (plan.variant.along_rows) {
    plan.variant.width = card.general ? 1 : row_width(problem, bytes);
    // Half the range of an int leaves room for a stride past the end.
    plan.variant.wide_index = card.general || problem.shape.count() > INT32_MAX / 2;
    plan_rows(plan, card);
    return plan;
  }
  const int64_t widest = std::min(card.general ? 1 : aligned_width(problem.input, bytes, 0),
                                  kMaxColumnStateBytes / power_at_least(state_bytes(plan.variant)));
  const int64_t width = std::min(column_width(problem, bytes), widest);
  const int64_t fold = can_fold(problem) ? widest / width : 1;
  plan.variant.width = width * fold;
  if (fold > 1) {
    math::ReductionShape& shape = plan.shape;
    plan.extra_columns = shape.length.size % fold * shape.inner.size;
    shape.inner.size *= fold;
    shape.length = {shape.length.size / fold, shape.inner.size};
  }
  plan_columns(plan, card, true);
  if (fold > 1) plan.partials_per_result = std::max<int64_t>(plan.partials_per_result, 1) * fold;
  return plan;
}

ReducePlan plan_merge(const ReductionProblem& problem, const ReducePlan& first, const Card& card) {
  ReducePlan plan{.variant = {problem.op, ScalarType::Undefined, problem.value_type,
                              problem.result_type, 1, false},
                  .config = {.dependent = card.has_clusters},
                  .shape = problem.shape};
  plan.variant.term = problem.term;
  plan.shape.outer.stride = plan.shape.inner.size;
  plan.shape.inner.stride = 1;
  plan.shape.segments = {};
  plan.shape.length = {first.partials_per_result, plan.shape.results()};
  plan_columns(plan, card, false);
  return plan;
}

// A size of 1 turns rows into columns, and few results need a second launch.
std::vector<ReduceVariant> companions(const ReduceVariant& general) {
  ReduceVariant turned = general;
  turned.wide_index = turned.along_rows = !general.along_rows;
  turned.group = turned.along_rows ? kWarp : 0;
  ReduceVariant merge = general.along_rows ? turned : general;
  merge.input = ScalarType::Undefined;
  return {turned, merge};
}

KernelSource kernel_source(const ReduceVariant& variant) {
  const bool merges = variant.input == ScalarType::Undefined;
  return kernel_source(variant, {merges ? "at::native::cuda::Partials" : stored_name(variant.input),
                                 cpp_name(variant.result)});
}

KernelSource kernel_source(const ReduceVariant& variant, EndTypes ends) {
  const std::string index =
      fmt::format(", int{}_t, {}", variant.wide_index ? 64 : 32, variant.group);
  return at::cuda::jit::instantiate(
      "reduce/kernels/Reduce.cuh", variant.along_rows ? "reduce_rows" : "reduce_columns",
      {fmt::format("at::math::{}<{}>", info_of(variant.op).name, cpp_name(variant.value)),
       ends.input, cpp_name(variant.result),
       fmt::format("{}{}", variant.width, variant.along_rows ? index : ""),
       fmt::format("at::math::Term::{}", name_of(variant.term))});
}

}  // namespace at::inline sconce::native::cuda
