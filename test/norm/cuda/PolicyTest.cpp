#include <ATen/native/cuda/norm/NormPolicy.h>

#include <support/numeric/Policies.h>

namespace numeric_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

NormalizeProblem softmax(at::math::Lines lines, at::ScalarType type = at::kBFloat16) {
  return {NormalizeOp::Softmax, type, type, type, address(), address(), lines};
}

TEST(NormalizePolicy, EveryRowFitsTheThreadsThatHoldIt) {
  RandomSizes size;
  for (int i = 0; i < 20'000 && !HasFailure(); ++i) {
    const at::math::Lines lines{size(10), size(20), i % 4 == 0 ? size(8) : 1};
    const at::ScalarType type = std::array{at::kHalf, at::kFloat, at::kDouble}.at(i % 3);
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

TEST(NormalizeKernels, Compile) {
  using enum NormalizeSkeleton;
  expect_compiles<NormalizeVariant>({
      {NormalizeOp::Softmax, HeldRows, at::kBFloat16, at::kFloat, at::kFloat, 4, 4, 32, true,
       false},
      {NormalizeOp::LayerNorm, HeldRows, at::kHalf, at::kHalf, at::kFloat, 8, 4, 16, false, false,
       true, true},
      {NormalizeOp::RmsNorm, LongRows, at::kDouble, at::kDouble, at::kDouble, 2, 0, 0, false, false,
       true},
      {NormalizeOp::LogSoftmax, Columns, at::kFloat, at::kFloat, at::kFloat, 4},
      {NormalizeOp::SafeSoftmax, HeldRows, at::kHalf, at::kHalf, at::kHalf, 8, 4, 32, true},
      {NormalizeOp::GroupNorm, HeldRows, at::kHalf, at::kHalf, at::kHalf, 8, 4, 32, false, false,
       true, true, at::kHalf},
  });
  const NormalizeVariant clustered = plan_normalization(softmax({8, 100'000, 1}), kHopper).variant;
  EXPECT_TRUE(clustered.clustered && compiles_everywhere(kernel_source(clustered), 90));
  expect_compiles<StandardizeVariant>({{at::kHalf, at::kFloat, at::kHalf, 8, true},
                                       {at::kFloat, at::kDouble, at::kFloat, 1, false},
                                       {at::kDouble, at::kDouble, at::kDouble, 2, false}});
}

}  // namespace
}  // namespace numeric_test
