#include <ATen/native/cuda/norm/NormPolicy.h>
#include <ATen/native/cuda/pool/PoolPolicy.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>
#include <ATen/native/cuda/sort/SortPolicy.h>
#include <ATen/native/reduce/ReductionShape.h>
#include <c10/core/MemoryFormat.h>

#include <support/CompileKernel.h>

#include <random>

namespace {

using namespace at::native;
using namespace at::native::cuda;
using at::kBFloat16;
using at::kBool;
using at::kDouble;
using at::kFloat;
using at::kHalf;
using at::kInt;
using at::kLong;
using at::ScalarType;
using sconce_test::compiles_everywhere;

constexpr Card kHopper{132, true};
constexpr Card kAmpere{108, false};

void* address(int64_t offset = 0) {
  alignas(16) static std::array<char, 32> bytes;
  return &bytes.at(offset);
}

ReductionProblem reduction(at::IntArrayRef sizes, DimMask dims, ScalarType type = kBFloat16,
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

NormalizeProblem softmax(at::math::Lines lines, ScalarType type = kBFloat16) {
  return {NormalizeOp::Softmax, type, type, type, address(), address(), lines};
}

void expect_launchable(const LaunchConfig& config, int64_t most_threads = 1024) {
  const auto [x, y, z] = config.block;
  EXPECT_LE(x * y * z, most_threads);
  EXPECT_EQ(x * y * z % 32, 0);
  EXPECT_LE(z, 64);
  EXPECT_GT(int64_t{config.grid.x} * config.grid.y * config.grid.z, 0);
  EXPECT_LE(std::max(config.grid.y, config.grid.z), 65535);
  EXPECT_LE(config.shared_bytes, 48 << 10);
}

void expect_covers(const ReducePlan& plan) {
  const auto& [grid, block, shared, cluster, dependent, text, withheld] = plan.config;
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

/// Sizes spread evenly over their logarithm, half of them powers of two.
class RandomSizes {
 public:
  int64_t operator()(int most_bits) {
    const int64_t power = int64_t{1} << (engine_() % (most_bits + 1));
    return power + static_cast<int64_t>(engine_() % 2 * (engine_() % power));
  }

 private:
  std::mt19937 engine_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases on every run
};

TEST(ReducePolicy, EveryPlanCanBeLaunchedAndCoversItsResults) {
  RandomSizes size;
  for (int i = 0; i < 20'000 && !HasFailure(); ++i) {
    const std::array sizes = {size(4), size(12), size(12), size(i % 2 * 3)};
    const ScalarType type = std::array{kBool, kHalf, kFloat, kDouble}.at(i / 16 % 4);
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
      EXPECT_EQ(plan_reduction(reduction({side, side}, dims, kFloat), kHopper).partials_per_result,
                0);
    }
  }
}

TEST(ReducePolicy, LargeSumsFillTheCardWithWholeVectorsAtAnySize) {
  for (const DimMask dims : {1, 2, 3}) {
    for (const auto [rows, columns] :
         {std::array<int64_t, 2>{8192, 8192}, {8191, 8193}, {600, 100'001}}) {
      const ReducePlan plan = plan_reduction(reduction({rows, columns}, dims), kHopper);
      const auto& [grid, block, shared, cluster, dependent, text, withheld] = plan.config;
      EXPECT_EQ(plan.variant.width, 8);
      EXPECT_GE(int64_t{grid.x} * grid.y * block.x * block.y, kHopper.multiprocessors * 512);
    }
  }
}

TEST(NormalizePolicy, EveryRowFitsTheThreadsThatHoldIt) {
  RandomSizes size;
  for (int i = 0; i < 20'000 && !HasFailure(); ++i) {
    const at::math::Lines lines{size(10), size(20), i % 4 == 0 ? size(8) : 1};
    const ScalarType type = std::array{kHalf, kFloat, kDouble}.at(i % 3);
    const Card card = i % 5 == 0 ? kAmpere : kHopper;
    const auto [variant, config] = plan_normalization(softmax(lines, type), card);
    SCOPED_TRACE(i);
    expect_launchable(config);
    if (variant.skeleton != NormalizeSkeleton::HeldRows) continue;
    // The elements around the whole vectors are held apart from them.
    EXPECT_GE(config.block.x * config.cluster.y * variant.vectors, lines.length / variant.width);
    EXPECT_GE(config.grid.x * config.block.y, lines.outer);
    EXPECT_TRUE(variant.aligned || config.block.x >= 2U * (variant.width - 1));
    EXPECT_TRUE(card.has_clusters || !variant.clustered);
  }
}

TEST(NormalizePolicy, ReadsShortOddAndLongRowsOnce) {
  for (const int64_t length : {100, 1001, 8192, 50257, 100'000}) {
    const NormalizeVariant variant =
        plan_normalization(softmax({1000, length, 1}), kHopper).variant;
    EXPECT_EQ(variant.skeleton, NormalizeSkeleton::HeldRows);
    EXPECT_GE(variant.width, 4);
  }
}

TEST(ScanPolicy, ChunksCoverEachLine) {
  RandomSizes size;
  for (int i = 0; i < 5000 && !HasFailure(); ++i) {
    const at::math::Lines lines{size(8), size(20), size(8)};
    const auto [variant, config, chunk] =
        plan_scan({kFloat, kFloat, address(), address(), lines}, kHopper);
    expect_launchable(config, kScanThreads);
    EXPECT_GE(chunk * config.grid.y, lines.length);
    EXPECT_LT(chunk * (config.grid.y - 1), lines.length);
    EXPECT_GE(config.grid.x * config.block.x * config.block.z, lines.count());
  }
}

TEST(PoolPolicy, IndexesWidelyOnlyWhenItMust) {
  const at::math::PoolAxis axis{.input = 112, .output = 56, .kernel = 3, .stride = 2, .padding = 1};
  const auto variant_for = [&](int64_t images) {
    return plan_pooling({PoolOp::Max, kHalf, address(), address(), {images, axis, axis, 64}},
                        kHopper)
        .variant;
  };
  EXPECT_FALSE(variant_for(2000).wide_index);
  EXPECT_TRUE(variant_for(3000).wide_index);
}

template <class Variant>
void expect_compiles(std::initializer_list<Variant> variants) {
  for (const Variant& variant : variants) EXPECT_TRUE(compiles_everywhere(kernel_source(variant)));
}

TEST(ReduceKernels, Compile) {
  expect_compiles<ReduceVariant>({
      {ReduceOp::Sum, kBFloat16, kFloat, kBFloat16, 8, true, false, 32},
      {ReduceOp::Product, kInt, kLong, kLong, 4, false},
      {ReduceOp::Any, kBool, kInt, kBool, 16, true, false, 4},
      {ReduceOp::ArgMin, kDouble, kDouble, kDouble, 1, true, true, 1},
      {ReduceOp::Moments, kBFloat16, kDouble, kBFloat16, 8, true, false, 32},
      {ReduceOp::WideMoments, kDouble, kDouble, kDouble, 2, false},
      {ReduceOp::Moments, ScalarType::Undefined, kFloat, kHalf, 1, false},
  });
}

TEST(NormalizeKernels, Compile) {
  using enum NormalizeSkeleton;
  expect_compiles<NormalizeVariant>({
      {NormalizeOp::Softmax, HeldRows, kBFloat16, kFloat, kFloat, 4, 4, 32, true, false},
      {NormalizeOp::LayerNorm, HeldRows, kHalf, kHalf, kFloat, 8, 4, 16, false, false, true, true},
      {NormalizeOp::RmsNorm, LongRows, kDouble, kDouble, kDouble, 2, 0, 0, false, false, true},
      {NormalizeOp::LogSoftmax, Columns, kFloat, kFloat, kFloat, 4},
  });
  const NormalizeVariant clustered = plan_normalization(softmax({8, 100'000, 1}), kHopper).variant;
  EXPECT_TRUE(clustered.clustered && compiles_everywhere(kernel_source(clustered), 90));
  expect_compiles<StandardizeVariant>({{kHalf, kFloat, kHalf, 8, true},
                                       {kFloat, kDouble, kFloat, 1, false},
                                       {kDouble, kDouble, kDouble, 2, false}});
}

TEST(PoolScanAndSortKernels, Compile) {
  expect_compiles<PoolVariant>({
      {PoolOp::Max, kHalf, 8, 3, false},
      {PoolOp::Average, kLong, 1, 0, true},
      {PoolOp::AdaptiveAverage, kFloat, 4, 0, false},
  });
  expect_compiles<ScanVariant>({{kBool, kLong, kLong, 2}});
  expect_compiles<SortVariant>(
      {{kHalf, false, false}, {kBool, false, false}, {kDouble, true, true}});
}

}  // namespace
