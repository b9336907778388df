#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>
#include <ATen/native/reduce/ReductionShape.h>
#include <c10/core/MemoryFormat.h>

#include <support/numeric/Policies.h>

namespace numeric_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

ReductionProblem reduction(at::IntArrayRef sizes, DimMask dims, at::ScalarType type = at::kBFloat16,
                           ReduceOp op = ReduceOp::Sum, int64_t offset = 0) {
  const auto shape = fit_reduction(sizes, c10::detail::strides_for(sizes), dims, false);
  return {op,
          type,
          widened(type),
          type,
          address(offset),
          address(),
          nullptr,
          shape.value_or(at::math::ReductionShape{}),
          {}};
}

void expect_covers(const ReducePlan& plan) {
  const auto& [grid, block, shared, cluster, dependent, text, withheld, reads_failures] =
      plan.config;
  const int64_t width = plan.variant.width;
  if (plan.variant.along_rows) {
    expect_launchable(plan.config);
    EXPECT_GE(int64_t{grid.x} * block.y, plan.shape.results());
    EXPECT_GE(block.x, 1 << plan.length_lanes_log2);
  } else {
    expect_launchable(plan.config,
                      max_column_threads(static_cast<int>(state_bytes(plan.variant) * width)));
    EXPECT_GE(int64_t{grid.x} * block.x * width, plan.shape.results());
    EXPECT_EQ(plan.shape.inner.size % width, 0);
  }
  EXPECT_TRUE(std::has_single_bit(block.x));
  EXPECT_GE(std::max<int64_t>(plan.partials_per_result, 1), grid.y * grid.z);
}

TEST(ReducePolicy, EveryPlanCanBeLaunchedAndCoversItsResults) {
  RandomSizes size;
  for (int i = 0; i < 20'000 && !HasFailure(); ++i) {
    const std::array sizes = {size(4), size(12), size(12), size(i % 2 * 3)};
    const at::ScalarType type =
        std::array{at::kBool, at::kHalf, at::kFloat, at::kDouble}.at(i / 16 % 4);
    const ReduceOp op = std::array{ReduceOp::Sum, ReduceOp::ArgMax, ReduceOp::Moments}.at(i % 3);
    const auto problem = reduction(sizes, i % 15 + 1, type, op, i % 5 == 0 ? 8 : 0);
    SCOPED_TRACE(i);
    const ReducePlan plan = plan_reduction(problem, kHopper);
    expect_covers(plan);
    if (plan.partials_per_result > 0) {
      const ReducePlan merge = plan_merge(problem, plan, kHopper);
      expect_covers(merge);
      EXPECT_EQ(merge.partials_per_result, 0);
    }
  }
}

TEST(ReducePolicy, SmallSumsTakeOneLaunch) {
  for (const DimMask dims : {1, 2, 3}) {
    for (const int64_t side : {1, 32, 100, 128}) {
      EXPECT_EQ(
          plan_reduction(reduction({side, side}, dims, at::kFloat), kHopper).partials_per_result,
          0);
    }
  }
}

TEST(ReducePolicy, LargeSumsFillTheCardWithWholeVectorsAtAnySize) {
  for (const DimMask dims : {1, 2, 3}) {
    for (const auto [rows, columns] :
         {std::array<int64_t, 2>{8192, 8192}, {8191, 8193}, {600, 100'001}}) {
      const ReducePlan plan = plan_reduction(reduction({rows, columns}, dims), kHopper);
      const auto& [grid, block, shared, cluster, dependent, text, withheld, reads_failures] =
          plan.config;
      EXPECT_EQ(plan.variant.width, 8);
      EXPECT_GE(int64_t{grid.x} * grid.y * block.x * block.y, kHopper.multiprocessors * 512);
    }
  }
}

TEST(ScanPolicy, ChunksCoverEachLine) {
  RandomSizes size;
  for (int i = 0; i < 5000 && !HasFailure(); ++i) {
    const at::math::Lines lines{size(8), size(20), size(8)};
    const auto [variant, config, chunk] =
        plan_scan({at::kFloat, at::kFloat, address(), address(), lines}, kHopper);
    expect_launchable(config, kScanThreads);
    EXPECT_GE(chunk * config.grid.y, lines.length);
    EXPECT_LT(chunk * (config.grid.y - 1), lines.length);
    EXPECT_GE(config.grid.x * config.block.x * config.block.z, lines.count());
  }
}

TEST(ReduceKernels, Compile) {
  expect_compiles<ReduceVariant>({
      {ReduceOp::Sum, at::kBFloat16, at::kFloat, at::kBFloat16, 8, true, false, 32},
      {ReduceOp::Product, at::kInt, at::kLong, at::kLong, 4, false},
      {ReduceOp::Any, at::kBool, at::kInt, at::kBool, 16, true, false, 4},
      {ReduceOp::ArgMin, at::kDouble, at::kDouble, at::kDouble, 1, true, true, 1},
      {ReduceOp::Moments, at::kBFloat16, at::kDouble, at::kBFloat16, 8, true, false, 32},
      {ReduceOp::WideMoments, at::kDouble, at::kDouble, at::kDouble, 2, false},
      {ReduceOp::Moments, at::ScalarType::Undefined, at::kFloat, at::kHalf, 1, false},
      {ReduceOp::LogSumExp, at::kHalf, at::kFloat, at::kHalf, 8, true, false, 32},
      {ReduceOp::Sum, at::kFloat, at::kFloat, at::kFloat, 4, false, false, 0,
       at::math::Term::Power},
  });
  expect_compiles<ScanVariant>({{at::kBool, at::kLong, at::kLong, 2},
                                {at::kFloat, at::kFloat, at::kFloat, 4, ReduceOp::LogAdd},
                                {at::kHalf, at::kFloat, at::kHalf, 1, ReduceOp::Largest}});
}

}  // namespace
}  // namespace numeric_test
