#include <ATen/native/cuda/pool/PoolPolicy.h>

#include <support/numeric/Policies.h>

namespace numeric_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

TEST(PoolPolicy, IndexesWidelyOnlyWhenItMust) {
  const at::math::PoolAxis axis{.input = 112, .output = 56, .kernel = 3, .stride = 2, .padding = 1};
  const auto variant_for = [&](int64_t images) {
    return plan_pooling({PoolOp::Max, at::kHalf, address(), address(), {images, axis, axis, 64}},
                        kHopper)
        .variant;
  };
  EXPECT_FALSE(variant_for(2000).wide_index);
  EXPECT_TRUE(variant_for(3000).wide_index);
}

TEST(PoolKernels, Compile) {
  expect_compiles<PoolVariant>({
      {PoolOp::Max, at::kHalf, 8, 3, false},
      {PoolOp::Average, at::kLong, 1, 0, true},
      {PoolOp::AdaptiveAverage, at::kFloat, 4, 0, false},
  });
  expect_compiles<VolumePoolVariant>({
      {PoolOp::AdaptiveMax, at::kHalf, {8, true}, true, false},
      {PoolOp::Average, at::kDouble, {4, false}, false, true},
  });
}

}  // namespace
}  // namespace numeric_test
